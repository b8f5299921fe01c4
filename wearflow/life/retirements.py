"""The usual life of a type of tool, learned from what its tools had reached when they were retired.

A tool that was worn, or came out with no reason given, shows where a life ends. One that was changed on
schedule only shows that a life lasts at least so long. So does one that broke, unless most of its type do.

The usual life is no limit, so it never makes a tool `worn_out`. A retirement counts from its own time on, and
not if it was undone or its tool was of unknown age.
"""

import bisect
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

from wearflow.life.usage import Count, Interval, Left, Used
from wearflow.records.events import Reason

RECENT = 15
"""The usual life is that of so many of the latest lives that ended, with the other ones among them."""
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
    reason: Reason | None = None


@dataclass(frozen=True)
class UsualLife:
    """The median of some retirements, with the 90% interval of the next one."""

    tools: int
    """Those whose life ended."""
    life: Left
    load_growth: float | None


class UsualLives:
    """One type's usual life at each moment. A retirement bears only on what comes after it."""

    def __init__(self, retirements: Iterable[Retirement] = ()) -> None:
        self.retirements = tuple(sorted(retirements, key=lambda one: (one.time_us, one.tool)))
        self._known: dict[int, UsualLife | None] = {}

    def at(self, time_us: int) -> UsualLife | None:
        earlier = bisect.bisect_left(self.retirements, time_us, key=lambda one: one.time_us)
        if earlier and earlier not in self._known:
            self._known[earlier] = usual_life(self.retirements[:earlier])
        return self._known.get(earlier)


def ended(reasons: Sequence[Reason | None]) -> list[bool]:
    """Which of a type's retirements were the end of a life."""
    broken = reasons.count("broken")
    ends_by_breaking = broken >= TRUSTED and 2 * broken > len(reasons)
    return [reason in (None, "worn") or (reason == "broken" and ends_by_breaking) for reason in reasons]


def usual_life(retirements: Sequence[Retirement]) -> UsualLife | None:
    """Of retirements in order of time. None until a life has ended."""
    ends = ended([one.reason for one in retirements[-2 * RECENT :]])
    if not (places := [at for at, end in enumerate(ends) if end][-RECENT:]):
        return None
    first = places[0] if len(places) == RECENT else 0
    recent, ends = retirements[-2 * RECENT :][first:], ends[first:]
    life = Left(*(_interval([getattr(one, unit) for one in recent], ends) for unit in Left._fields))
    growth = usual_end([one.load_growth for one in recent], ends) or 0.0
    return UsualLife(len(places), life, growth if growth >= _LEAST_GROWTH else None)


def usual_end(reached: Sequence[float | None], ends: Sequence[bool]) -> float | None:
    """The median of what tools reach by the end of their lives, in any unit. None if none has ended."""
    shares = _shares(reached, ends)
    totals = list(accumulate(share for _, share in shares))
    middle = (bisect.bisect_left(totals, 0.5 + side) for side in (-1e-9, 1e-9))
    return sum(shares[at][0] for at in middle) / 2 if shares else None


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


def _shares(reached: Sequence[float | None], ends: Sequence[bool]) -> list[tuple[float, float]]:
    """Kaplan and Meier's estimate: each value at which lives end, rising, with its share of all lives.

    Tools that outlasted every end are taken to have ended with the longest, which errs on the short side.
    """
    known = sorted((value, not end) for value, end in zip(reached, ends, strict=True) if value is not None)
    if all(lasted for _, lasted in known):
        return []
    shares, left = [], 1.0
    for at, (value, lasted) in enumerate(known):
        if not lasted or at == len(known) - 1:
            shares.append((value, left / (len(known) - at)))
            left -= shares[-1][1]
    return shares


def _interval(given: Sequence[float | None], ends: Sequence[bool]) -> Interval | None:
    """Student's prediction interval for lives that are log-normal."""
    from scipy.special import stdtrit  # slow to import, and few shops need it

    lives = [life or None for life in given]
    if (usual := usual_end(lives, ends)) is None:
        return None
    ending, shares = zip(*_shares(lives, ends), strict=True)
    logs, n = list(map(math.log, ending)), sum(end for life, end in zip(lives, ends, strict=True) if life)
    mean = fmean(logs, shares)
    variance = _PRIOR_SPREAD**2 / n + fmean([(log - mean) ** 2 for log in logs], shares)
    factor = math.exp(float(stdtrit(n, 0.95)) * math.sqrt(variance * (1 + 1 / n)))
    return usual, usual / factor, usual * factor


def _less(life: Interval, used: float) -> Interval:
    return max(life[0] - used, 0.0), max(life[1] - used, 0.0), max(life[2] - used, 0.0)
