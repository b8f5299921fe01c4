"""The health index: how far the features have moved since the tool's first cuts, in µm of wear."""

from dataclasses import dataclass

import numpy as np

from wearflow.hmm.default.arrays import Floats

FEWEST_FOR_A_MEDIAN = 3
FAINT = 0.1
"""An amplitude below this share of the weakest in training comes from a dead sensor."""


@dataclass(frozen=True)
class HealthIndex:
    """Every array has a row for each of `names`."""

    names: tuple[str, ...]
    first_cuts: int
    """How many cuts make a tool's baseline."""
    weight: Floats
    """Sums to one."""
    um_per_unit: Floats
    spike: Floats
    """A step from one cut to the next that is larger than this waits for a second cut to confirm it."""
    weakest: Floats
    """The lowest training baseline of an amplitude; zero for a feature that changes sign."""
    usual: Floats
    """The usual baseline of an amplitude."""
    proportional: Floats
    """0 where a feature's growth is the same for any baseline, 1 where it is in proportion to it."""
    expected_um: Floats
    """What each feature reads in each wear state, shape (features, states)."""
    noise_um: float

    def changes_um(self, values: Floats, baseline: Floats) -> Floats:
        """NaN for a feature that is missing or dead."""
        amplitude = self.weakest > 0
        dead = amplitude & (np.minimum(values, baseline) < FAINT * self.weakest)
        gain = np.where(amplitude & ~dead, baseline / self.usual, 1.0) ** self.proportional
        return np.where(dead, np.nan, (values - baseline) / gain * self.um_per_unit)


def median(rows: Floats) -> Floats:
    """Of each column's numbers, and NaN if it has none; far quicker on few rows than `np.nanmedian`."""
    ordered = np.sort(rows, axis=0)
    count = (rows == rows).sum(axis=0)
    columns = np.arange(rows.shape[1])
    return (ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2


def despiked(values: Floats, middle: Floats, spike: Floats) -> Floats:
    return np.where(np.abs(values - middle) > spike, middle, values)


def baseline_of(first: Floats, first_cuts: int, spike: Floats) -> Floats:
    """The mean of the first cuts without their spikes. Any further rows only help to tell a spike."""
    middle = median(first)
    rows = first[:first_cuts]
    return np.where(np.abs(rows - middle) <= spike, rows, middle).mean(axis=0)
