"""Keeps a partition's epochs in step with those of all the others.

Bytewax gives each partition its own timer. It ends an epoch at the first poll after the interval, and then
does not poll that partition until all have ended theirs. The timers drift apart, and a stall parts them at
once. An early partition then loses its lead in every epoch, down to one batch an epoch, for good.
A timer can only be held back, by not being polled. So each partition ends an epoch later by half of what it
last waited, and the early ones, which waited longest, fall back in line.
"""

from collections import deque

_HARMLESS_S = 0.1
_LEAD_S = 0.02
_MAX_STEP_S = 0.2  # a longer gap between polls is a stall or a rest, and says nothing of the next
_MAX_INTERVAL_S = 30


class EpochPacer:
    def __init__(self, now_s: float) -> None:
        self._ended_s = self._polled_s = now_s
        self._intervals_s: deque[int] = deque(maxlen=9)
        self._step_s = 0.0
        self._waited_s: float | None = 0.0
        """From the last epoch's end to the next poll; None until that poll."""
        self._starved_epochs = 0
        self._sat_out = False

    def end_epoch(self, now_s: float) -> None:
        # Bytewax does not tell a source the interval, but it is a whole number of seconds.
        self._intervals_s.append(max(1, int(now_s - self._ended_s + 0.25)))
        self._ended_s, self._waited_s = now_s, None

    def rest_s(self, now_s: float) -> float:
        """To be called at every poll. How long the next must wait."""
        if not self._intervals_s:
            return 0.0
        interval_s = min(*self._intervals_s, _MAX_INTERVAL_S)
        left_s = self._ended_s + interval_s - now_s
        if self._waited_s is None:
            self._waited_s = min(now_s - self._ended_s, interval_s)
            self._starved_epochs = self._starved_epochs + 1 if left_s <= 0 and not self._sat_out else 0
            # A whole epoch ahead, it gets no other poll before its next end, so it sits that one out.
            self._sat_out = self._starved_epochs > 1
        else:
            self._step_s = min(now_s - self._polled_s, _MAX_STEP_S)
        self._polled_s = now_s
        if self._sat_out:
            return 2.0 * interval_s
        last_poll = 0 < left_s < _LEAD_S + 1.5 * self._step_s
        return left_s + self._waited_s / 2 if last_poll and self._waited_s > _HARMLESS_S else 0.0
