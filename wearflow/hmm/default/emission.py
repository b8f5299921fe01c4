"""From one tool's cuts to the likelihood of each wear state."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.chain import HEADROOM
from wearflow.hmm.default.index import (
    FEWEST_FOR_A_MEDIAN,
    LARGEST_FEATURE,
    HealthIndex,
    baseline_of,
    plausible_start_um,
)
from wearflow.hmm.interface import FilterState, Observation

TAIL = 4.0
"""Degrees of freedom of the Student t emissions."""
SAME_CONDITION = 0.03
"""A feed or speed that moves by less than this share has not changed."""
WILD = 0.4
"""A feature outside the training range is left out if it is this share of the grid from the filter."""
MOST_WILD = 0.5
"""With this share of the index left out as wild, the rest is not believed either."""


@dataclass(frozen=True)
class Emission:
    likelihood: Floats
    """Of each wear state."""
    seen: float
    """The share of the index that stands behind it."""
    too_high: float
    """From 0 to 1: how much was left out for reading too high to be believed, which may yet be true."""


def remember(
    index: HealthIndex,
    signals: FilterState | None,
    observation: Observation,
    counted_um: float,
    foreseen_um: float,
) -> FilterState:
    """Keeps the first cuts and the last few. New cutting conditions start a new baseline.

    A tool's first baseline is `fresh`. The wear during a later one is what the filter foresaw.
    """
    fresh = signals is None
    if signals is None or _changed(signals["conditions"], observation.conditions):
        no_cuts = np.zeros((0, len(index.names)))
        signals = {
            "conditions": {},
            "fresh": fresh,
            "recent": no_cuts,
            "first": no_cuts,
            "first_um": np.zeros(0),
            "cuts": 0,
        }
    values = np.array([observation.features.get(name, math.nan) for name in index.names], dtype=np.float64)
    values[np.abs(values) > LARGEST_FEATURE] = np.nan
    after = signals | {"recent": np.vstack([signals["recent"][1 - FEWEST_FOR_A_MEDIAN :], values])}
    after["conditions"] = signals["conditions"] or dict(observation.conditions)
    if np.isnan(values).all():
        return after
    after["cuts"] += 1
    if len(signals["first"]) < max(index.first_cuts, FEWEST_FOR_A_MEDIAN):
        after["first"] = np.vstack([signals["first"], values])
        after["first_um"] = np.append(signals["first_um"], counted_um if signals["fresh"] else foreseen_um)
    return after


def emission(index: HealthIndex, signals: FilterState, grid_um: Floats, foreseen_um: float) -> Emission:
    silent = np.ones(len(grid_um))
    if not signals["cuts"]:
        return Emission(silent, 0.0, 0.0)
    baseline = baseline_of(signals["first"], index.first_cuts, index.spike)
    start_um = signals["first_um"][: index.first_cuts].mean()
    usual = index.usual_at(start_um, grid_um)
    changes_um, belief = index.read(signals["recent"], baseline, usual)
    reads_um = changes_um + index.expected_baseline(start_um, grid_um)
    # Wear takes a feature out of the training range by degrees, with the filter close behind it.
    trained_um = grid_um[-1] / HEADROOM
    outside = (reads_um < 0) | (reads_um > trained_um)
    apart_um = np.abs(reads_um - index.expected_at(foreseen_um, grid_um))
    wild = outside & (apart_um > WILD * grid_um[-1] + 3 * index.noise_um) & (foreseen_um < trained_um)
    weight = index.weight * belief * ~wild
    # When many are wild, the cause is likely to have reached the rest too.
    seen = min(float(weight.sum()), 1.0) * max(1.0 - (float(index.weight @ wild) / MOST_WILD) ** 2, 0.0)
    too_high = min(float(index.weight @ (wild & (reads_um > 0))) / MOST_WILD, 1.0)
    if seen == 0 or signals["cuts"] <= max(index.first_cuts, FEWEST_FOR_A_MEDIAN - 1):
        # A new tool's wear is known well enough without signals; that of a tool in mid-life is not.
        return Emission(silent, seen * signals["fresh"], too_high)
    weight /= weight.sum()
    read_um = weight @ np.clip(reads_um, -grid_um[-1], index.expected_um[:, -1] + index.noise_um)
    if signals["fresh"]:
        above_um = weight @ np.where(weight > 0, (baseline - usual) * index.um_per_unit, 0.0)
        read_um += index.head_start * plausible_start_um(above_um, grid_um[-1])
    miss = (read_um - weight @ index.expected_um) / index.noise_um
    return Emission((1 + miss**2 / TAIL) ** (-(TAIL + 1) / 2), seen, too_high)


def _changed(before: Mapping[str, float], now: Mapping[str, float]) -> bool:
    return any(
        abs(now.get(name, value) - value) > SAME_CONDITION * abs(value) for name, value in before.items()
    )
