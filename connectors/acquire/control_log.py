"""What a machine's control has said over time: the pocket in use, and the speeds."""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from connectors.acquire.pockets import SPINDLE, pocket_of
from connectors.instruments import ControlState
from wearflow.records.base import EARLIEST_TIME

GRACE = timedelta(seconds=30)
"""A control may name no tool for this long, as in a tool change, before the tool counts as unknown."""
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

    def hear(self, state: ControlState) -> datetime:
        """Returns the time from which it holds."""
        first = self.heard_at == EARLIEST_TIME  # the DAQ may have started a moment sooner
        time = state.time - _FIRST_ANSWER if first else state.time
        self.start, self.heard_at, before = min(self.start, time), time, self.at(time)
        number = None if state.tool_number == "0" else state.tool_number  # an empty spindle
        said = {"spindle_rpm": state.spindle_rpm, "feed_mm_per_min": state.feed_mm_per_min}
        pocket, speeds = pocket_of(number, state.tool_asset), {k: abs(v) for k, v in said.items() if v}
        if pocket != SPINDLE or before.pocket == SPINDLE:
            self._set(time, Word(before.since if pocket == before.pocket else time, pocket, number, speeds))
        else:
            deadline = time + GRACE if before.sure else self._times[-1]
            self._set(time, replace(before, speeds=speeds, sure=False))
            self._set(deadline, Word(deadline))
        return time

    def put_back_to(self, now: datetime) -> None:
        """The latest word holds from `now`, if it was dated later."""
        self.start = min(self.start, now)
        if self.heard_at > now or self._words[-1].since > now + GRACE:
            self._set(now, replace(self._words[-1], since=min(self._words[-1].since, now)))
            self.heard_at = min(self.heard_at, now)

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
