"""What a machine's control has said over time: the pocket in use, the speeds and the program's place."""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from connectors.acquire.pockets import SPINDLE
from connectors.control.program import Place
from connectors.control.tool_ids import number_of
from connectors.instruments import ControlState
from wearflow.records.base import EARLIEST_TIME

GRACE = timedelta(seconds=30)
"""A control may name no tool for this long, as in a tool change, before the tool counts as unknown."""
REPORT_LAG = timedelta(seconds=1.1)
"""Adapters poll their controls about once a second, so a stop may have begun this long before its stamp."""
_FIRST_ANSWER = timedelta(seconds=2)
_REMEMBERED = 20_000


@dataclass(frozen=True)
class Word:
    """The control's word at one time."""

    since: datetime
    """When this pocket came into use."""
    pocket: str = SPINDLE
    tool_number: str | None = None
    speeds: Mapping[str, float] = field(default_factory=dict)
    place: Place | None = None
    sure: bool = True
    """False while the last known pocket is only assumed to be in use."""


class ControlLog:
    def __init__(self, start: datetime) -> None:
        self.start = start
        """Nothing is known of the time before."""
        self.heard_at = EARLIEST_TIME
        self._times, self._words = [EARLIEST_TIME], [Word(start)]

    def at(self, time: datetime) -> Word:
        return self._words[max(bisect.bisect_right(self._times, time) - 1, 0)]

    def changes(self, start: datetime, end: datetime) -> list[datetime]:
        return self._times[bisect.bisect_right(self._times, start) : bisect.bisect_left(self._times, end)]

    def hear(self, state: ControlState, pocket: str, place: Place | None) -> datetime:
        """Returns the time from which it holds."""
        first = self.heard_at == EARLIEST_TIME  # the DAQ may have started a moment sooner
        time = state.time - _FIRST_ANSWER if first else state.time
        self.start, self.heard_at, before = min(self.start, time), time, self.at(time)
        said = {"spindle_rpm": state.spindle_rpm, "feed_mm_per_min": state.feed_mm_per_min}
        speeds = {k: abs(v) for k, v in said.items() if v}
        if place and not place.running and before.place and before.place.running:
            self._hold_from(time - REPORT_LAG)
        if pocket != SPINDLE or before.pocket == SPINDLE:
            since = before.since if pocket == before.pocket else time
            self._set(time, Word(since, pocket, number_of(state), speeds, place))
        else:
            deadline = time + GRACE if before.sure else self._times[-1]
            self._set(time, replace(before, speeds=speeds, place=place, sure=False))
            self._set(deadline, Word(deadline, place=place))
        return time

    def rename(self, pocket: str, to: str) -> None:
        self._words = [replace(word, pocket=to) if word.pocket == pocket else word for word in self._words]

    def put_back_to(self, now: datetime) -> None:
        """The latest word holds from `now`, if it was dated later."""
        self.start = min(self.start, now)
        if self.heard_at > now or self._words[-1].since > now + GRACE:
            self._set(now, replace(self._words[-1], since=min(self._words[-1].since, now)))
            self.heard_at = min(self.heard_at, now)

    def _hold_from(self, time: datetime) -> None:
        """So that the air after a stop is not taken for a broken tool."""
        first = bisect.bisect_right(self._times, time)
        if first:
            self._times.insert(first, time)
            self._words.insert(first, self._words[first - 1])
        for at, word in enumerate(self._words[first:], first):
            if word.place and word.place.operation:
                self._words[at] = replace(word, place=word.place._replace(feed_hold=True))

    def _set(self, time: datetime, word: Word) -> None:
        kept = bisect.bisect_left(self._times, time)
        del self._times[kept:], self._words[kept:]
        if not self._words or word != self._words[-1]:
            self._times.append(time)
            self._words.append(word)
        if len(self._times) > _REMEMBERED:  # what is forgotten becomes unknown
            self.start = self._times[_REMEMBERED // 2]
            self._times[: _REMEMBERED // 2] = [EARLIEST_TIME]
            self._words[: _REMEMBERED // 2] = [Word(self.start)]
