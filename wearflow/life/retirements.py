"""The usual life of a type of tool, learned from what its tools had reached when they were retired."""

import bisect
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from wearflow.life.usage import Count, Interval, Left, Used

RECENT = 15
"""The usual life is that of so many of the latest retirements."""
TRUSTED = 3
"""With fewer, a tool can be near the usual life, but is never `ok` for being far from it."""
_PRIOR_SPREAD = 0.25
"""Of the logarithm of a life. It counts as one tool."""
_LEAST_GROWTH = 0.25
"""A type whose load grows less than this in a life is not judged by its load."""


@dataclass(frozen=True, slots=True)
class Retirement:
    """What one tool had reached; None where its cuts did not say."""

    tool: str
    time_us: int
    cuts: float
    minutes: float | None
    parts: float | None
    load_growth: float | None


@dataclass(frozen=True)
class UsualLife:
    """The median of some retirements, with the 90% interval of the next one."""

    tools: int
    life: Left
    load_growth: float | None


class UsualLives:
    """One type's usual life at each moment. A retirement bears only on what comes after it."""

    def __init__(self, retirements: Iterable[Retirement] = ()) -> None:
        self.retirements = tuple(sorted(retirements, key=lambda one: (one.time_us, one.tool)))
        self._known: dict[int, UsualLife] = {}

    def at(self, time_us: int) -> UsualLife | None:
        earlier = bisect.bisect_left(self.retirements, time_us, key=lambda one: one.time_us)
        if earlier and earlier not in self._known:
            self._known[earlier] = usual_life(self.retirements[:earlier][-RECENT:])
        return self._known.get(earlier)


def usual_life(retirements: Sequence[Retirement]) -> UsualLife:
    life = Left(*(_interval([getattr(one, unit) for one in retirements]) for unit in Left._fields))
    growths = [one.load_growth for one in retirements if one.load_growth is not None]
    growth = median(growths) if growths else 0.0
    return UsualLife(len(retirements), life, growth if growth >= _LEAST_GROWTH else None)


def count(usual: UsualLife, use: Used, cuts: int, load_growth: float | None) -> Count | None:
    """A tool against the usual life, by whichever of its measures is nearest."""
    used = dict(zip(Left._fields, (cuts + use.earlier_cuts, use.minutes, use.parts), strict=True))
    lives = {unit: (life, so_far) for unit, so_far in used.items() if (life := getattr(usual.life, unit))}
    known = {unit: (life, so_far) for unit, (life, so_far) in lives.items() if so_far is not None}
    left = {unit: _less(life, so_far) for unit, (life, so_far) in known.items()}
    others = "the one such tool was" if usual.tools == 1 else f"the last {usual.tools} such tools were"
    shares = [
        (so_far / life[0], f"made {so_far:.0f} {unit}", f"{life[0]:.0f}")
        if unit != "minutes"
        else (so_far / life[0], f"cut {so_far:.1f} minutes", f"{life[0]:.1f}")
        for unit, (life, so_far) in known.items()
        if unit != "cuts" or len(known) == 1  # cuts differ in length, so they serve only alone
    ]
    if usual.load_growth and load_growth is not None:
        grown = f"a load {load_growth:.0%} above its first cuts"
        shares.append((load_growth / usual.load_growth, grown, f"{usual.load_growth:.0%}"))
    if not (cuts and shares):
        return None
    share, reached, usually = max(shares)
    return Count(share, Left(**left), f"{reached}, and {others} retired at about {usually}", usual.tools)


def _interval(given: Sequence[float | None]) -> Interval | None:
    """Student's prediction interval for lives that are log-normal."""
    from scipy.special import stdtrit  # slow to import, and few shops need it

    if not (lives := [life for life in given if life]):
        return None
    logs, n = [math.log(life) for life in lives], len(lives)
    variance = (_PRIOR_SPREAD**2 + sum((log - fmean(logs)) ** 2 for log in logs)) / n
    factor = math.exp(float(stdtrit(n, 0.95)) * math.sqrt(variance * (1 + 1 / n)))
    return median(lives), median(lives) / factor, median(lives) * factor


def _less(life: Interval, used: float) -> Interval:
    return max(life[0] - used, 0.0), max(life[1] - used, 0.0), max(life[2] - used, 0.0)
