"""One operation's cutting time, and its loads where speed and feed were steady.

The highest loads come from speeding up and braking, so those are left out. The axes' loads are mostly weight
and friction, so they are judged only where there is no spindle load.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from connectors.control.program import execution_of, rpm_of
from connectors.control.tuning import TUNING
from connectors.instruments import ControlState

SPINDLE_LOAD = "spindle_load"
_RPM, _FEED = "spindle_rpm", "feed_mm_per_min"


class Moments(NamedTuple):
    """Sums over time of one value."""

    seconds: float = 0.0
    total: float = 0.0
    squares: float = 0.0

    def plus(self, other: "Moments") -> "Moments":
        return Moments(self.seconds + other.seconds, self.total + other.total, self.squares + other.squares)

    @property
    def mean(self) -> float:
        return round(self.total / self.seconds, 4)

    @property
    def std(self) -> float:
        return round(math.sqrt(max(self.squares / self.seconds - (self.total / self.seconds) ** 2, 0.0)), 4)


@dataclass(frozen=True)
class Tally:
    """An operation so far. Both mappings go by the feed's power of two, so rapids can be left out later."""

    feeding_s: Mapping[int, float] = field(default_factory=dict)
    steady: Mapping[int, Mapping[str, Moments]] = field(default_factory=dict)
    held: tuple[float, float] = (0.0, 0.0)
    """The speed and the feed at the start of the steady stretch."""
    held_s: float = 0.0


class Measured(NamedTuple):
    cutting_s: float
    conditions: dict[str, float]
    loads: dict[str, Moments]
    """Empty if speed and feed were never steady for long enough."""


def tallied(tally: Tally, state: ControlState, seconds: float) -> Tally:
    """After `state` has held for this long."""
    if not seconds:
        return tally
    rpm = rpm_of(state)
    feed = state.feed_mm_per_min if state.actual_feed_mm_per_min is None else state.actual_feed_mm_per_min
    if execution_of(state) != "running" or feed == 0:
        return Tally(tally.feeding_s, tally.steady)
    now, band = (rpm or 0.0, feed or 1.0), round(math.log2(feed or 1.0))
    feeding_s = {**tally.feeding_s, band: tally.feeding_s.get(band, 0.0) + seconds}
    ratios = zip(now, tally.held, (TUNING.steady_speed, TUNING.steady_feed), strict=True)
    stays = all(max(new, old) <= most * min(new, old) for new, old, most in ratios)
    held, held_s = (tally.held, tally.held_s + seconds) if stays else (now, seconds)
    steady_s = min(seconds, held_s - TUNING.settle_s)
    if steady_s <= 0 or not rpm:  # with no speed to go by, speeding up would pass for cutting
        return Tally(feeding_s, tally.steady, held, held_s)
    values = {
        **state.axis_loads,
        SPINDLE_LOAD: state.spindle_load,
        _RPM: state.spindle_rpm or rpm,
        _FEED: state.feed_mm_per_min,
    }
    new = {k: Moments(steady_s, x * steady_s, x * x * steady_s) for k, x in values.items() if x is not None}
    return Tally(feeding_s, {**tally.steady, band: _sum(tally.steady.get(band, {}), new)}, held, held_s)


def measured(tally: Tally) -> Measured:
    """Of the steady stretches, only those near the most usual feed count."""
    bands = sorted(tally.feeding_s)
    totals = list(accumulate(tally.feeding_s[band] for band in bands))
    median = next((band for band, total in zip(bands, totals, strict=True) if 2 * total >= totals[-1]), 0)
    bands = [band for band in bands if band <= median + TUNING.rapid_doublings]
    steady = {band: tally.steady[band] for band in bands if band in tally.steady}
    usual = max(steady, key=lambda band: steady[band][_RPM].seconds, default=0)
    sums = _sum(*(sums for band, sums in steady.items() if abs(band - usual) <= 1))
    loads = {name: sums[name] for name in sorted(sums) if sums[name].seconds >= TUNING.least_steady_s}
    conditions = {name: loads.pop(name).mean for name in (_RPM, _FEED) if name in loads}
    return Measured(round(sum(tally.feeding_s[band] for band in bands), 3), conditions, loads)


def step_of(load: float) -> float:
    """The largest of 1, 0.1, 0.01 and 0.001 that this reading is a multiple of."""
    return next((10.0**-digits for digits in range(3) if round(load, digits) == load), 0.001)


def _sum(*parts: Mapping[str, Moments]) -> dict[str, Moments]:
    total: dict[str, Moments] = {}
    for part in parts:
        for name, moments in part.items():
            total[name] = total[name].plus(moments) if name in total else moments
    return total
