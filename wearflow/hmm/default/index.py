"""The health index: how far the features have moved from the tool's reference, in µm of wear."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wearflow.hmm.arrays import Floats, check_array, check_names
from wearflow.hmm.default.tuning import Tuning
from wearflow.kernels import kernel

_LEAST_RATIO = 1e-3


@dataclass(frozen=True, eq=False)
class Start:
    """A tool's reference, as the model takes it. Every array has a row for each cut."""

    reference: Floats
    """What the features would have been when the tool was new; NaN for one that cannot be read."""
    reads_um: Floats
    """What each feature reads at that reference."""
    distance: Floats
    """How far that lies outside the training tools' range, as a mean natural logarithm."""
    familiarity: Floats
    """1 where absolute levels can be read, and 0 where only changes can."""


@dataclass(frozen=True, eq=False)
class HealthIndex:
    """Every array has a row for each of `names`.

    An *amplitude* is a feature that keeps its sign. Its ratio to the reference is read, whatever the gain.
    """

    names: tuple[str, ...]
    weight: Floats
    """Sums to one."""
    um_per_unit: Floats
    usual: Floats
    """The training tools' median reference."""
    gains: Floats
    """Their lowest and highest reference of an amplitude, over `usual`; zeros for other features."""
    expected_um: Floats
    """What each feature reads in each wear state, shape (features, states)."""
    top_um: float
    """The top state's wear."""
    start_um: float
    """The training tools' mean wear while their references were taken."""
    offset_um: float
    """What the index falls short of `expected_um` by, on average."""
    head_start: float
    """How much of a reference that is a little above the usual one is wear, and not the set-up."""
    noise_um: float

    def __post_init__(self) -> None:
        check_names("features", self.names)
        count = len(self.names)
        check_array("the features' weights", self.weight, (count,), 0.0, 1.0)
        check_array("the features' slopes", np.abs(self.um_per_unit), (count,), 1e-100)
        check_array("the features' usual values", self.usual, (count,))
        check_array("the features' gains", self.gains, (count, 2), 0.0)
        check_array("the features' curves", self.expected_um, (count, None))
        check_array("the index's offset", np.array(self.offset_um), ())
        check_array("the index's start", np.array([self.start_um, self.head_start]), (2,), 0.0)
        check_array("the index's scales", np.array([self.noise_um, self.top_um]), (2,), 1e-9)
        if not (self.usual[self.amplitude].all() and self.gains[self.amplitude].all()):
            raise ValueError("an amplitude has a scale of zero")

    @cached_property
    def amplitude(self) -> NDArray[np.bool_]:
        return self.gains[:, 0] > 0

    @cached_property
    def _unit(self) -> Floats:
        return np.where(self.amplitude, self.usual, 1.0)

    @cached_property
    def _log_range(self) -> tuple[Floats, Floats]:
        low, high = np.log(np.where(self.amplitude, self.gains.T * np.abs(self.usual), np.nan))
        return low, high

    def start(self, reference: Floats, start_um: Floats, unseen_lives: Floats, tuning: Tuning) -> Start:
        """For a tool that had `start_um` of wear while `reference` (cuts, features) was taken.

        `unseen_lives` is the work that it did before it was first seen.
        """
        # A new tool's reference stands as it is. That of a tool in mid-life is taken back to a new one's.
        late = -np.expm1(-(np.minimum(unseen_lives / tuning.late_lives, 9.0) ** 2))[:, None]
        # The offset makes up for running in, which the smooth curves miss.
        first_um = self._expected_at(start_um) + (1 - late) * self.offset_um
        worn_um = late * (first_um - self._new_um)
        worn = worn_um / self.um_per_unit
        grown = np.maximum(1.0 + worn / self._unit, 0.1)
        new = np.where(self.amplitude, reference / grown, reference - worn)
        low, high = self._log_range
        size = np.log(np.maximum(new * np.sign(self.usual), 1e-300))
        outside = np.maximum(np.maximum(low - size, size - high), 0.0)
        known = outside == outside
        distance = np.where(known, np.minimum(outside, 1.0), 0.0) @ self.weight
        distance /= np.maximum(known @ self.weight, 1e-12)
        # Other features have no level to divide by, so at a strange one their scale is unknown.
        strange = (distance > tuning.strange_level)[:, None]
        readable = np.where(self.amplitude, outside < tuning.unreadable_level, ~strange)
        familiarity = np.minimum(np.maximum(2.0 - distance / tuning.familiar_level, 0.0), 1.0)
        return Start(np.where(readable, new, np.nan), first_um - worn_um, distance, familiarity)

    def read(self, features: Floats, start: Start, tuning: Tuning) -> tuple[Floats, Floats]:
        """Each cut's miss from each state in units of the noise, and the share of the index behind it."""
        scales = self.top_um, self.noise_um, self.head_start, largest_head_start_um(self.top_um, tuning)
        own = start.reference, start.reads_um, start.familiarity
        return _read(features, *own, *self._columns, self.weight, self.expected_um, *scales)

    def levels_and_changes(self, features: Floats, start: Start) -> Floats:
        """The features against the usual reference, then against the tool's own, for the trees."""
        return _levels_and_changes(features, start.reference, *self._columns)

    @cached_property
    def _columns(self) -> tuple[NDArray[np.bool_], Floats, Floats]:
        return self.amplitude, self.usual, self.um_per_unit

    def _expected_at(self, wear_um: Floats) -> Floats:
        steps = self.expected_um.shape[1] - 1
        place = wear_um * (steps / self.top_um)
        below = np.minimum(place, steps - 1).astype(np.intp)
        lower, upper = self.expected_um.T[below], self.expected_um.T[below + 1]
        expected_um: Floats = lower + (place - below)[:, None] * (upper - lower)
        return expected_um

    @cached_property
    def _new_um(self) -> Floats:
        return self._expected_at(np.array([min(self.start_um, self.top_um)])) + self.offset_um


def largest_head_start_um(top_um: float, tuning: Tuning) -> float:
    """Bounds each feature's say, so that one channel's gain is not taken for a tool that starts worn."""
    return tuning.largest_head_start * top_um


@kernel(error_model="numpy")
def _read(
    features: Floats,
    reference: Floats,
    start_um: Floats,
    familiarity: Floats,
    amplitude: NDArray[np.bool_],
    usual: Floats,
    um_per_unit: Floats,
    weight: Floats,
    expected_um: Floats,
    top_um: float,
    noise_um: float,
    head_start: float,
    largest_um: float,
) -> tuple[Floats, Floats]:
    misses, seen = np.zeros((len(features), expected_um.shape[1])), np.zeros(len(features))
    for t in range(len(features)):
        miss = misses[t]
        for f in range(len(weight)):
            x, first = features[t, f], reference[t, f]
            moved = (x / first - 1.0) * usual[f] if amplitude[f] else x - first
            if moved != moved:
                continue
            read_um = min(
                max(moved * um_per_unit[f] + start_um[t, f], -top_um), expected_um[f, -1] + noise_um
            )
            above_um = min(max((first - usual[f]) * um_per_unit[f], -largest_um), largest_um)
            read_um += head_start * familiarity[t] * above_um
            seen[t] += weight[f]
            for s in range(len(miss)):
                miss[s] += weight[f] * (read_um - expected_um[f, s])
        for s in range(len(miss)):
            miss[s] /= max(seen[t], 1e-12) * noise_um
    return misses, seen


@kernel(error_model="numpy")
def _levels_and_changes(
    features: Floats, reference: Floats, amplitude: NDArray[np.bool_], usual: Floats, um_per_unit: Floats
) -> Floats:
    cuts, count = features.shape
    rows = np.full((cuts, 2 * count), np.nan)
    for t in range(cuts):
        for f in range(count):
            x, first = features[t, f], reference[t, f]
            if amplitude[f] and x / first == x / first:
                rows[t, f] = math.log(max(abs(x / usual[f]), 1e-300))
                rows[t, count + f] = math.log(max(x / first, _LEAST_RATIO))
            elif not amplitude[f] and x - first == x - first:
                # In µm, since trees are fitted in single precision and a feature may have any unit.
                rows[t, f], rows[t, count + f] = (x - usual[f]) * um_per_unit[f], (x - first) * um_per_unit[f]
    return rows
