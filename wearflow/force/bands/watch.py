"""Follows one machine's cuts: it compares each with its bands, raises alarms, and learns."""

from dataclasses import replace

import numpy as np

from wearflow.force.bands import alarms
from wearflow.force.bands.comparison import FELL
from wearflow.force.bands.early import Early, early, waiting
from wearflow.force.bands.levels import Signal, level_in_air
from wearflow.force.bands.library import Library
from wearflow.force.bands.open_comparison import ComparisonState, OpenComparison
from wearflow.force.bands.state import BandState, Recent, Standing
from wearflow.force.bands.tuning import TUNING
from wearflow.force.cuts.events import Piece
from wearflow.force.cuts.observer import CutObserver
from wearflow.force.cuts.open_cut import CutStart
from wearflow.force.cuts.stream import Labels, Stream
from wearflow.force.latest import latest
from wearflow.force.operations.tuning import TUNING as RECOGNITION
from wearflow.records.alarms import Alarm
from wearflow.records.base import to_us
from wearflow.records.events import ToolEvent
from wearflow.records.roles import roles_of
from wearflow.records.samples import MeasuredCut, Samples
from wearflow.settings.catalogue import WatchRules


class BandWatch(CutObserver):
    """It reads no clock. What it raises gathers in `alarms`, for its owner to take."""

    def __init__(self, rules: WatchRules, stream: Stream | None, state: BandState) -> None:
        self.alarms: list[Alarm] = []
        self._rules, self._stream, self._library = rules, stream, Library(state.bands)
        self._operations, self._tools, self._recent = state.operations, state.tools, state.recent
        self._waiting, self._answers = state.waiting, state.answers
        self._open = self._comparison(state.comparison) if state.comparison else None

    @property
    def state(self) -> BandState:
        comparison = self._open.state if self._open else None
        bands = dict(self._library.bands)
        return BandState(
            bands, self._operations, self._tools, self._recent, comparison, self._waiting, self._answers
        )

    def answer(self, event: ToolEvent) -> None:
        """It takes effect when a cut next begins, so that no band changes under an open cut."""
        if event not in self._answers:
            answers = [*self._answers, event]
            if len(answers) > TUNING.most_answers:  # a year's are heard again at a start, in no order of time
                answers.remove(min(answers, key=lambda answer: answer.time))
            self._answers = tuple(answers)

    def arrives(self, piece: Piece) -> None:
        if piece.previous is None:
            self.close()
            self._recent = Recent(piece.first_sample, signal=self._recent.signal, air=self._recent.air)
        self._stream = piece.stream
        if piece.labels.feed_hold:
            self._recent, self._waiting = replace(self._recent, held_until=piece.stream.next_sample), None
        if piece.missing and self._waiting and self._waiting.unless_cut_by:  # that cut may be in the gap
            self._waiting = None

    def passed(self, ended: str | None) -> None:
        """All cuts have been looked for in what has arrived. `ended` names a stream that ends there."""
        if self._waiting and self._stream:
            if self._stream.next_sample >= self._waiting.due_at:
                self._stop_waiting(raises=True)
            elif ended == self._stream.name:
                self.close()

    def close(self) -> None:
        """The stream has ended, so neither a feed hold nor a cut is to come."""
        self._stop_waiting(raises=bool(self._waiting and not self._waiting.unless_cut_by))

    def begins(self, stream: Stream, start: CutStart, air: Samples | None) -> None:
        self._open = None
        if start.provisional:
            return
        labels, recent = start.labels, self._recent
        self._stop_waiting(
            raises=bool(self._waiting and start.first_sample >= (self._waiting.unless_cut_by or 0))
        )
        self._apply_answers(to_us(start.time))
        if recent.taught:
            self._library.note_pause(recent.taught, (start.first_sample - recent.cut_until) / stream.rate_hz)
        roles = tuple(roles_of(stream.channels, labels.roles).values())
        signal = Signal(stream.channels, roles, stream.rate_hz, labels.zeroed or start.zero is not None)
        level = None if air is None else level_in_air(signal, start.zero, air)
        level = recent.air if level is None and recent.signal == signal else level
        self._recent = replace(recent, taught=None, signal=signal, air=level)

        as_due = self._standing(labels.tool).as_due
        resumes = recent.held_until > recent.cut_from and not as_due
        may_have_begun = start.truncated or (start.first_sample == recent.first_sample and not labels.cut)
        if resumes or may_have_begun:  # its place in the band is not known
            return
        keys, bands = self._operations.expected(labels, self._library.bands), self._library.bands
        ready = [key for key in keys if key in bands and bands[key].is_ready and bands[key].signal == signal]
        compared = tuple(ready[: TUNING.most_rivals]) if ready[:1] == keys[:1] else ()
        level = np.zeros(len(roles)) if level is None else level
        due = keys[0] if keys else None
        self._open = self._comparison(ComparisonState(start, signal, level, due, compared, as_due))

    def goes_on(self, first_sample: int, samples: Samples, labels: Labels) -> None:
        if not (self._open and (seen := self._open.add(first_sample, samples, labels)) and self._stream):
            return
        key, standing = self._open.began.keys[seen.left.band], self._standing(labels.tool)
        if standing.is_news(seen.left.kind, key):
            band, name = self._library.bands[key], self._operations.name(key)
            self.alarms.append(alarms.of_departure(self._stream, self._open, band, name, seen))
        self._stand(labels.tool, replace(standing, kind=seen.left.kind, key=key))

    def ends(self, cut: MeasuredCut, air: Samples | None) -> MeasuredCut:
        comparison, self._open, standing = self._open, None, self._standing(cut.tool)
        until = round(cut.end_s * (cut.sample_rate_hz or 0))
        self._recent = replace(self._recent, cut_from=cut.first_sample, cut_until=until)
        operations, key = self._operations.after(cut)
        if not (comparison and comparison.points and self._stream):
            self._operations = operations
            self._stand(cut.tool, standing.after(None, None))
            return operations.named(cut, key)
        alone = None if cut.truncated else comparison.as_band()
        short = self._early(comparison, alone.length, air, key) if alone and air is not None else None
        in_band, left = _outcome(comparison, short, standing)
        cut = cut.model_copy(update={"in_band": in_band})
        if left:  # it looks like no operation, so the recogniser is told which it was
            cut = cut.model_copy(update={"operation": cut.operation or self._operations.name(left)})
            operations, key = self._operations.after(cut)
        self._operations = operations

        bands, due = self._library.bands, self._library.bands.get(comparison.began.due or "")
        as_due = not short and due.has_length(alone.length) if due and alone and not left else None
        self._stand(cut.tool, standing.after(as_due, in_band))
        if short:
            band = bands[comparison.began.keys[short.band]]
            self._waiting = waiting(self._stream, comparison, band, operations.name(key), short)
        elif left and comparison.left:
            self._library.note_departure(left, comparison.departure(bands[left], comparison.left))
        elif alone and not (left or comparison.held or cut.missing_samples):
            self._library.learn(key, alone)
            self._recent = replace(self._recent, taught=key)
        return operations.named(cut, key)

    def _comparison(self, state: ComparisonState) -> OpenComparison:
        margin = self._rules.margin(state.start.labels.tool_type)
        return OpenComparison(state, [self._library.limits(key, margin) for key in state.keys])

    def _standing(self, tool: str) -> Standing:
        return self._tools.get(tool) or Standing()

    def _stand(self, tool: str, standing: Standing) -> None:
        self._tools = latest(self._tools, tool, standing, RECOGNITION.most_tools)

    def _apply_answers(self, time_us: int) -> None:
        """By their times, so that a backlog gives what live data gave."""
        later = []
        for event in self._answers:
            since = event.alert_time if event.kind == "false_alert" else None
            if to_us(since or event.time) > time_us:
                later.append(event)
            else:
                self._library.answer(event, self._operations)
        self._answers = tuple(later)

    def _early(
        self, comparison: OpenComparison, length: float, air: Samples, recognised: str
    ) -> Early | None:
        """Only a cut that was in step with a regular program can be too short."""
        began, bands = comparison.began, self._library.bands
        labels, standing = began.start.labels, self._standing(began.start.labels.tool)
        in_step = standing.as_due if labels.tool in self._tools else labels.tool_type is not None
        held = self._recent.held_until > began.start.first_sample
        if held or comparison.left or not (comparison.entered and in_step):
            return None
        if standing.regular < TUNING.regular_share:
            return None
        margin = self._rules.margin(labels.tool_type)
        found = early(comparison, [bands[key] for key in began.keys], length, air, margin)
        other = None if recognised in began.keys else bands.get(recognised)
        is_other = other and other.is_ready and other.has_length(length)  # one far off in a long program
        return replace(found, far=False) if found and is_other else found

    def _stop_waiting(self, raises: bool) -> None:
        waited, self._waiting = self._waiting, None
        if waited and raises:
            self.alarms.append(waited.alarm)
            self._library.note_departure(waited.key, waited.departure)
            self._stand(waited.alarm.tool, replace(self._standing(waited.alarm.tool), kind=FELL, key=""))


def _outcome(
    comparison: OpenComparison, short: Early | None, standing: Standing
) -> tuple[bool | None, str | None]:
    """A finished cut's `in_band`, and the key of the band that it left."""
    keys = comparison.began.keys
    if comparison.left:
        return False, keys[comparison.left.band]
    if short and short.far:
        return False, keys[short.band]
    if keys and not comparison.entered and standing.kind:  # the tool is still gone
        return False, keys[0]
    return (True if comparison.entered and not (short or comparison.held) else None), None
