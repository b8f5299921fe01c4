"""An agent's timestamps on our clock."""

from collections.abc import Sequence
from datetime import datetime, timedelta

_JUMP = timedelta(seconds=1)
"""A stamp this much too early is a clock that is behind, and not a slow adapter."""


class Clock:
    """An observation arose between the last poll that found nothing more and the poll that brought it.

    The skew is corrected whenever a stamp falls outside that span. The header's time is no help: it is the
    agent's, and the stamps are usually the adapter's.
    """

    def __init__(self, now: datetime) -> None:
        self.known_until = now
        self._skew = timedelta()

    def follow_back(self, now: datetime) -> None:
        """Our clock may have been set back. Times that stayed ahead of it would hide every tool change."""
        self.known_until = min(self.known_until, now)

    def advance(self, time: datetime) -> datetime:
        self.known_until = max(self.known_until, time)
        return self.known_until

    def place(self, stamps: Sequence[datetime | None], now: datetime) -> list[datetime]:
        """Times for one answer's stamps: never after `now`, and never decreasing unless it does."""
        self.follow_back(now)
        if stamps and stamps[-1]:
            self._skew = min(self._skew, now - stamps[-1])
        return [self._place(stamp, now) for stamp in stamps]

    def _place(self, stamp: datetime | None, now: datetime) -> datetime:
        if stamp is None:
            return self.known_until
        # Spans, not dates, so that a stamp in the year 1 or 9999 cannot overflow.
        span = stamp - self.known_until + self._skew
        if span < -_JUMP:
            self._skew = self.known_until - stamp
        return self.advance(self.known_until + max(timedelta(), min(span, now - self.known_until)))
