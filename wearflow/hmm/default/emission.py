"""From one tool's cuts to the likelihood of each wear state."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.chain import HEADROOM
from wearflow.hmm.default.index import (
    FEWEST_FOR_A_MEDIAN,
    HealthIndex,
    baseline_of,
    plausible_start_um,
)
from wearflow.hmm.default.scale import Scale

TAIL = 4.0
"""Degrees of freedom of the Student t emissions."""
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
    strange: float
    """From 0 to 1: how far the signals are outside the training range."""
    lost: bool
    """A feature of the index gives nothing."""


def emission(
    index: HealthIndex, scale: Scale, signals: dict[str, Any], grid_um: Floats, foreseen_um: float
) -> Emission:
    silent = np.ones(len(grid_um))
    lost = index.lost(signals["recent"])
    any_lost = bool(lost.any())
    if not signals["cuts"]:
        return Emission(silent, 0.0, 0.0, 0.0, any_lost)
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
    steps = np.where(lost, 0.0, signals["steps"])
    high = np.where(steps != 0, steps * index.um_per_unit * index.usual > 0, wild & (reads_um > 0))
    too_high = min(float(index.weight @ high) / MOST_WILD, 1.0)
    wild |= steps != 0
    weight = index.weight * belief * ~wild
    # When many are wild, the cause is likely to have reached the rest too.
    spoiled = min(float(index.weight @ wild) / MOST_WILD, 1.0) ** 2
    offset = scale.strangeness(index, baseline, usual, signals["cuts"] < index.first_cuts)
    strange = max(spoiled, offset, min(float(index.weight @ (steps != 0)) / MOST_WILD, 1.0))
    if weight.sum() < 0.1 * (index.weight @ np.isfinite(signals["recent"][-1] - baseline)):
        strange = 1.0  # there are numbers, but hardly any can be used
    seen = min(float(weight.sum()), 1.0) * (1 - max(spoiled, offset))
    if seen == 0 or signals["cuts"] <= max(index.first_cuts, FEWEST_FOR_A_MEDIAN - 1):
        # A new tool's wear is known well enough without signals; that of a tool in mid-life is not.
        return Emission(silent, seen * signals["fresh"], too_high, strange, any_lost)
    weight /= weight.sum()
    read_um = weight @ np.clip(reads_um, -grid_um[-1], index.expected_um[:, -1] + index.noise_um)
    if signals["fresh"]:
        above_um = weight @ np.where(weight > 0, (baseline - usual) * index.um_per_unit, 0.0)
        read_um += index.head_start * plausible_start_um(above_um, grid_um[-1])
    miss = (read_um - weight @ index.expected_um) / index.noise_um
    return Emission((1 + miss**2 / TAIL) ** (-(TAIL + 1) / 2), seen, too_high, strange, any_lost)
