"""How long a partition's oldest unprocessed message has waited."""

from collections import deque

_MAX_MARKS = 1000


class Backlog:
    """Timed by when each end offset was first seen, as the clocks of those who write may be off."""

    def __init__(self) -> None:
        self._marks: deque[tuple[int, float]] = deque()
        self._first_end: int | None = None

    def waited_s(self, done: int, end: int, now_s: float, stamp_age_s: float) -> float:
        """`done` and `end` are offsets. `stamp_age_s` is the age of the message at hand by its own
        timestamp, which is all there is to go by for messages from before the first call."""
        self._first_end = end if self._first_end is None else min(self._first_end, end)
        seen_s = self._marks.pop()[1] if len(self._marks) == _MAX_MARKS else now_s
        self._marks.append((end, seen_s))
        while self._marks and min(self._marks[0][0], end) <= done:
            self._marks.popleft()
        waited_s = now_s - self._marks[0][1] if self._marks else 0.0
        return max(waited_s, stamp_age_s) if done < self._first_end else waited_s
