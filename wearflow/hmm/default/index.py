"""The health index: how far the features have moved since the tool's first cuts, in µm of wear."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearflow.hmm.default.arrays import Floats

FEWEST_FOR_A_MEDIAN = 3
LARGEST_FEATURE = 1e100
"""Larger values count as missing, which keeps their squares finite."""
FAINT = 0.1
"""An amplitude below this share of the weakest in training comes from a dead sensor."""


@dataclass(frozen=True)
class HealthIndex:
    """Every array has a row for each of `names`. An amplitude is a feature that keeps its sign."""

    names: tuple[str, ...]
    first_cuts: int
    """How many cuts make a tool's baseline."""
    weight: Floats
    """Sums to one."""
    um_per_unit: Floats
    spike: Floats
    """A step from one cut to the next that is larger than this waits for a second cut to confirm it."""
    restless: Floats
    """1 for a feature that did not repeat its values in training, so that a repeat means a stuck sensor."""
    usual: Floats
    """The training tools' median baseline."""
    gains: Floats
    """The lowest and highest baseline to expect of an amplitude, over `usual`; zeros for other features."""
    proportional: Floats
    """0 where a feature's growth is the same for any baseline, 1 where it is in proportion to it."""
    expected_um: Floats
    """What each feature reads in each wear state, shape (features, states)."""
    start_um: float
    """The training tools' mean wear during their baselines."""
    offset_um: float
    """What the index falls short of `expected_um` by, on average."""
    head_start: float
    """How much of a baseline that is a little above the usual one is wear, and not the set-up."""
    noise_um: float

    def expected_at(self, wear_um: float, grid_um: Floats) -> Floats:
        place = wear_um / grid_um[1]
        below = min(int(place), len(grid_um) - 2)
        return self.expected_um[:, below : below + 2] @ (below + 1 - place, place - below)

    def expected_baseline(self, wear_um: float, grid_um: Floats) -> Floats:
        """What each feature reads over the first cuts of a tool that is first seen with this wear."""
        # The offset makes up for running in, which the smooth curves miss; a later start needs none.
        later = max(wear_um - self.start_um, 0.0) / (0.05 * grid_um[-1])
        return self.expected_at(wear_um, grid_um) + self.offset_um * np.exp(-(later**2))

    def usual_at(self, wear_um: float, grid_um: Floats) -> Floats:
        """The same in each feature's own unit."""
        worn_um = self.expected_baseline(wear_um, grid_um) - self.expected_baseline(self.start_um, grid_um)
        usual = self.usual + worn_um / self.um_per_unit
        crossed = (self.gains[:, 0] > 0) & (usual * np.sign(self.usual) < FAINT * np.abs(self.usual))
        return np.where(crossed, FAINT * self.usual, usual)

    def faint(self, values: Floats) -> NDArray[np.bool_]:
        """The amplitudes that come from a dead sensor."""
        return np.abs(values) < FAINT * self.gains[:, 0] * np.abs(self.usual)

    def lost(self, recent: Floats) -> NDArray[np.bool_]:
        """The features that are missing or dead at the last of the `recent` cuts, or stuck through all."""
        stuck = (self.restless > 0) & (recent == recent[-1]).all(axis=0) & (len(recent) > 2)
        lost: NDArray[np.bool_] = stuck | np.isnan(recent[-1]) | self.faint(recent[-1])
        return lost

    def read(self, recent: Floats, baseline: Floats, usual: Floats) -> tuple[Floats, Floats]:
        """Each feature's change in µm at the last of the `recent` cuts, and how far it can be believed."""
        values = recent[-1]
        amplitude = self.gains[:, 0] > 0
        usual = np.where(amplitude, usual, 1.0)
        weakest = FAINT * self.gains[:, 0]
        dead = amplitude & (self.faint(values) | (baseline / usual < weakest))
        stuck = (self.restless > 0) & (recent[-2:-1] == values).any(axis=0)
        alive = ~(dead | stuck | np.isnan(values - baseline))
        gain = np.where(amplitude & alive, baseline / usual, 1.0)
        known_gain = np.where(amplitude, np.clip(gain, self.gains[:, 0], self.gains[:, 1]), 1.0)
        # Past the gains seen in training, the likeliest cause is another amplifier setting or a heavier cut.
        excess = gain / known_gain
        moved = _despiked(recent[-1:], median(recent), self.spike)[0] - baseline
        changes_um = moved * self.um_per_unit / (known_gain**self.proportional * excess)
        return np.where(alive, changes_um, 0.0), alive * np.minimum(excess, 1 / excess)


def plausible_start_um(above_usual_um: Floats, top_um: float) -> Floats:
    """Fades out differences between baselines that are too large to be a new tool's wear."""
    return above_usual_um / (1 + (above_usual_um / (0.15 * top_um)) ** 2)


def median(rows: Floats) -> Floats:
    """Of each column's numbers, and NaN if it has none; far quicker on few rows than `np.nanmedian`."""
    ordered = np.sort(rows, axis=0)
    count = (rows == rows).sum(axis=0)
    columns = np.arange(rows.shape[1])
    return (ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2


def baseline_of(first: Floats, first_cuts: int, spike: Floats) -> Floats:
    """The mean of the first cuts without their spikes. Any further rows only help to tell a spike."""
    return _despiked(first[:first_cuts], median(first), spike).mean(axis=0)


def _despiked(rows: Floats, middle: Floats, spike: Floats) -> Floats:
    """Gaps and spikes become `middle`, and so does the whole of a cut in which many features spike."""
    spiked = np.abs(rows - middle) > spike
    spoiled = 3 * spiked.sum(axis=1, keepdims=True) > len(spike)
    return np.where(spiked | spoiled | np.isnan(rows), middle, rows)
