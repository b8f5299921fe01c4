"""Finds cuts by comparing blocks of signal with the noise floor of air. See docs/methods.md.

Each decision reads a fixed range of blocks, and waits until they have all come, so chunking cannot change it.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from wearflow.force.cuts.events import Air, Begin, End, Event
from wearflow.force.cuts.finding.blocks import FEWEST_BLOCKS, MEAN, Durations
from wearflow.force.cuts.finding.changes import Verdict, is_mild, is_settling, judge_first_change
from wearflow.force.cuts.finding.engagement import Engagement
from wearflow.force.cuts.finding.noise_floor import ALL, Channels, NoiseFloor
from wearflow.force.cuts.finding.state import FinderState
from wearflow.force.cuts.tooth_lines import shows_teeth
from wearflow.records.samples import Samples

_HISTORY = 30  # blocks that are looked back on
_CLEAR_LOAD = 4.0


class CutFinder:
    """Follows one unbroken stretch of signal.

    Its start may be air or a cut. That is measured as a provisional cut until a change shows which it was.
    """

    def __init__(self, state: FinderState) -> None:
        self._rate_hz, self._forces, self._after_gap = state.rate_hz, state.forces, state.after_gap
        self._buffer, self._tooth_hz = state.buffer, state.tooth_hz
        self._mode, self._cursor, self._given = state.mode, state.cursor, state.given
        self._floor, self._air_from, self._next_update = state.floor, state.air_from, state.next_update
        self._last_zero, self._engagement = state.last_zero, state.engagement
        self._blocks = Durations.at(state.rate_hz)
        self._events: list[Event] = []

    @property
    def state(self) -> FinderState:
        return FinderState(
            rate_hz=self._rate_hz,
            forces=self._forces,
            buffer=self._buffer,
            after_gap=self._after_gap,
            tooth_hz=self._tooth_hz,
            mode=self._mode,
            cursor=self._cursor,
            given=self._given,
            floor=self._floor,
            air_from=self._air_from,
            next_update=self._next_update,
            last_zero=self._last_zero,
            engagement=self._engagement,
        )

    def push(self, first_sample: int, samples: Samples, tooth_hz: float | None) -> list[Event]:
        self._buffer, self._tooth_hz = self._buffer.extended(first_sample, samples), tooth_hz
        self._advance(final=False)
        if self._mode == "undecided":
            self._give(self._cursor - _HISTORY)
        # Samples are most of the state, so each mode keeps only those that it may look back on.
        oldest, in_air = self._cursor - _HISTORY - self._blocks.shown, self._cursor - self._blocks.zero - 1
        samples_from = {"air": in_air, "cut": min(in_air, self._given)}.get(self._mode, oldest)
        self._buffer = self._buffer.trimmed(oldest, samples_from)
        events, self._events = self._events, []
        return events

    def finish(self, flagged: bool) -> list[Event]:
        """Decides with what there is; `flagged` if the sender says that a cut ends here."""
        self._advance(final=True)
        end = self._buffer.end_block
        if self._mode == "starting" and self._buffer.received:
            self._begin(0, None)
        if self._mode == "cut" and self._engagement:
            self._give(end + 1 if self._engagement.stop == end else self._engagement.stop)
            self._end()
        elif self._mode != "air" and (flagged or self.is_milling()):
            self._give(end + 1)
            self._end()
        return self._events

    def is_milling(self) -> bool:
        """Whether the latest samples show teeth."""
        end = self._buffer.end_block
        return self._shows_teeth(end - _HISTORY, end + 1)

    def latest_air(self) -> Air | None:
        """The air up to now, unless a cut is open."""
        if self._floor is None or self._mode not in ("undecided", "air"):
            return None
        return self._air_before(self._floor, self._cursor)

    @property
    def _look_ahead(self) -> int:
        """A first change is judged by the later half of these blocks, which must be clear of the change."""
        return max(self._blocks.pause, 2 * FEWEST_BLOCKS - 1 if self._mode == "undecided" else 0)

    @property
    def _witnesses(self) -> Channels:
        """The channels that say whether the tool is milling: the forces, where there are any."""
        return self._forces if self._forces.any() else ALL

    def _advance(self, final: bool) -> None:
        if self._mode == "starting":
            self._start(final)
        while self._floor and self._mode != "starting" and self._cursor < self._buffer.end_block:
            if self._mode == "cut" and self._engagement:
                self._follow_cut(self._floor, self._engagement)
            elif not self._follow_air(self._floor, final):
                return

    def _start(self, final: bool) -> None:
        if self._buffer.end_block < (FEWEST_BLOCKS if final else self._blocks.update):
            return
        blocks, floor = self._buffer.between(0, self._blocks.update), self._floor
        if not (floor and self._engagement):
            self._begin(0, None)
            self._watch("undecided", NoiseFloor.of(blocks, self._buffer.size), 0, blocks.shape[1])
            return
        # The level may have drifted in the break, which is no reason to open a cut.
        first = blocks[:, :FEWEST_BLOCKS]
        loaded = (floor.load(first) > self._engagement.threshold) | (floor.loudness(first).max(axis=1) > 1)
        self._watch("air", floor if loaded.any() else floor.settled(first), 0, 0)

    def _watch(
        self, mode: Literal["undecided", "air"], floor: NoiseFloor, air_from: int, cursor: int
    ) -> None:
        self._mode, self._floor, self._air_from, self._cursor = mode, floor, air_from, cursor
        self._next_update = cursor + self._blocks.update

    def _follow_air(self, floor: NoiseFloor, final: bool) -> bool:
        """Goes on to the next update or departure. False if it must wait for more samples."""
        if self._cursor < self._next_update:
            loaded = floor.load(self._buffer.between(self._cursor, self._next_update)) > self._least_load(
                floor
            )
            first = int(loaded.argmax())
            self._cursor += first if loaded[first] else len(loaded)
            if loaded[first]:
                if self._buffer.end_block < self._cursor + self._look_ahead and not final:
                    return False
                self._judge_departure(floor)
        if self._mode != "cut" and self._cursor >= self._next_update:
            self._update_floor(self._floor or floor)
        return True

    def _least_load(self, floor: NoiseFloor) -> float:
        """A cut must stand out more in air that a heavy cut has stirred, and in a start that wanders."""
        if self._engagement:
            return min(max(self._engagement.threshold, 1.0), _CLEAR_LOAD)
        return _CLEAR_LOAD if floor.wanders else 1.0

    def _update_floor(self, floor: NoiseFloor) -> None:
        cursor, undecided = self._cursor, self._mode == "undecided"
        self._next_update = cursor + self._blocks.update
        recent = max(cursor - self._blocks.pause, self._air_from)
        is_quieter = undecided and floor.is_quieter(self._buffer.between(recent, cursor)).any()
        if is_quieter and self._judge_first_change(floor, recent, cursor) != "cut":
            return
        blocks = self._buffer.between(max(cursor - _HISTORY, self._air_from), cursor)
        if floor.load(blocks[:, -1:])[0] <= self._least_load(floor):
            # The first estimate rests on few blocks, so it is not held to.
            is_early = undecided and cursor <= 3 * self._blocks.update
            self._floor = floor.widened(blocks) if is_early else floor.following(blocks)

    def _judge_departure(self, floor: NoiseFloor) -> None:
        """The block at the cursor is not air: a spike, a cut, or a change of the air itself?"""
        start, shortest = self._cursor, self._blocks.shortest
        blocks = self._buffer.between(start, start + self._look_ahead)
        self._cursor += 1
        if (floor.load(blocks) > self._least_load(floor)).sum() < shortest:
            return
        if self._mode == "undecided":
            if self._judge_first_change(floor, start, start + blocks.shape[1]) != "cut":
                return
        elif is_settling(floor, blocks, self._last_zero, shortest):
            self._watch("air", floor.settled(blocks[:, blocks.shape[1] // 2 :]), start, start + 1)
            return
        engagement, entry = Engagement.entering(floor, blocks, start, shortest)
        felt = (floor.load(blocks, self._witnesses) > 1).sum() >= shortest
        air = self._air_before(floor, start)
        self._mode, self._floor, self._engagement = "cut", replace(floor, level=air.level), engagement
        self._cursor, self._last_zero = engagement.stop, air.level
        self._begin(entry, air, bool(felt))

    def _judge_first_change(self, floor: NoiseFloor, start: int, stop: int) -> Verdict:
        """Acts on every verdict but "cut"."""
        blocks = self._buffer.between(start, stop)
        if (
            is_mild(floor, blocks, self._witnesses)
            and self._shows_teeth(stop - _HISTORY - 1, start)
            and self._shows_teeth(start, stop)
        ):  # milling goes on, whatever else has changed
            self._watch("undecided", floor.widened(blocks), start, stop)
            return "wait"
        verdict = judge_first_change(floor, blocks)
        if verdict == "air":
            # Seen from the new air, what came before is a cut: it ends where any other would.
            back = max(stop - _HISTORY, 0)
            later = NoiseFloor.of(blocks[:, blocks.shape[1] // 2 :], floor.size)
            later = replace(later, wander=np.minimum(later.wander, later.spread))
            self._engagement = Engagement.left(later, floor, self._buffer.between(back, stop), back)
            self._give(self._engagement.stop)
            self._end(stop, truncated=True)
            self._last_zero = np.zeros_like(floor.level)
            self._watch("air", later, max(self._engagement.stop, start), stop)
        return verdict

    def _follow_cut(self, floor: NoiseFloor, engagement: Engagement) -> None:
        pause = self._blocks.pause
        blocks = self._buffer.between(self._cursor - 1, self._cursor + 8 * _HISTORY)
        engagement, self._cursor, ended = engagement.followed(floor, blocks, self._cursor, pause)
        self._engagement = engagement
        self._give(engagement.stop)
        if ended:
            self._end(self._cursor, in_air=True)
            settled_from = self._cursor - max(2 * pause // 3, 2)
            after = self._buffer.between(settled_from, self._cursor)
            load = floor.load(after)
            after = after[:, load <= max(engagement.threshold, np.median(load))]
            self._watch("air", floor.settled(after), settled_from, self._cursor)

    def _air_before(self, floor: NoiseFloor, start: int) -> Air:
        """It stops short of the block in which the tool may already touch."""
        first = max(start - 1 - self._blocks.zero, self._air_from)
        stop = max(start - 1, first)
        blocks = self._buffer.between(first, stop)
        means = blocks[MEAN, floor.load(blocks) <= 1]
        return Air(means.mean(axis=0) if len(means) else floor.level, self._buffer.samples(first, stop))

    def _shows_teeth(self, start: int, stop: int) -> bool:
        return shows_teeth(self._buffer.samples(start, stop)[self._witnesses], self._rate_hz, self._tooth_hz)

    def _begin(self, block: int, air: Air | None, felt: bool = True) -> None:
        self._given = block
        first_sample = self._buffer.runs(block, block + 1)[0].first_sample
        shown = self._buffer.runs(block - self._blocks.shown, block)
        truncated = block == 0 and self._after_gap
        self._events.append(Begin(first_sample, air, shown, truncated, provisional=air is None, felt=felt))

    def _give(self, stop: int) -> None:
        if stop > self._given:
            self._events += self._buffer.runs(self._given, stop)
            self._given = stop

    def _end(self, seen: int | None = None, truncated: bool = False, in_air: bool = False) -> None:
        stop = self._given + self._blocks.shown
        self._events.append(End(truncated, self._buffer.runs(self._given, min(stop, seen or stop)), in_air))
