"""The three readings of the signals: the health index, trees on levels, and trees on changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearflow.hmm.arrays import Floats
from wearflow.hmm.default.forest import Forest
from wearflow.hmm.default.index import HealthIndex, Start
from wearflow.hmm.default.tuning import Tuning

INDEX, LEVEL_TREES, CHANGE_TREES = range(3)
READINGS = 3


@dataclass(frozen=True, eq=False)
class Cuts:
    """Some cuts of one tool, a row each. The features are the index's, with NaN for one that is absent."""

    work: Floats
    """Done by the end of each."""
    conditions: Floats
    features: Floats
    smoothed: Floats
    start: Start
    learning: Floats
    """1 for a cut that makes the reference, else 0."""


@dataclass(frozen=True, eq=False)
class Trees:
    """Both read wear from the features, the conditions and the law. They saturate late in life."""

    levels: Forest
    """Sees the features' levels too, which show a tool that was worn from the start."""
    changes: Forest
    """Sees only their changes, so it serves at any gain."""


@dataclass(frozen=True, eq=False)
class Emissions:
    """What the signals say at each of T cuts."""

    misses: Floats
    """Of each reading from each wear state, in units of its noise, (T, readings, states)."""
    seen: Floats
    """From 0 to 1: how much each reading has to go by, (T, readings)."""


@dataclass(frozen=True, eq=False)
class Reader:
    index: HealthIndex
    trees: Trees | None

    @cached_property
    def _grid_um(self) -> Floats:
        return np.linspace(0.0, self.index.top_um, self.index.expected_um.shape[1])

    def read(self, cuts: Cuts, law_um: Floats, tuning: Tuning) -> Emissions:
        start = cuts.start
        misses = np.zeros((len(law_um), READINGS, len(self._grid_um)))
        seen = np.zeros((len(law_um), READINGS))
        misses[:, INDEX], share = self.index.read(cuts.features, start, tuning)
        share = np.minimum(np.maximum(share - tuning.least_seen, 0.0) / (1 - 2 * tuning.least_seen), 1.0)
        seen[:, INDEX] = share * (1 - cuts.learning)
        if self.trees:
            levels, changes = tree_inputs(self.index, cuts, law_um)
            read_um = np.array([self.trees.levels.predict(levels), self.trees.changes.predict(changes)])
            read_um += tuning.law_in_trees * law_um
            noise_um = tuning.tree_noise * self.index.noise_um
            misses[:, LEVEL_TREES:] = (read_um.T[..., None] - self._grid_um) / noise_um
            seen[:, LEVEL_TREES], seen[:, CHANGE_TREES] = share * start.familiarity, seen[:, INDEX]
        return Emissions(misses, seen)


def tree_inputs(index: HealthIndex, cuts: Cuts, law_um: Floats) -> tuple[Floats, Floats]:
    """For the trees on levels, and for those on changes."""
    changes, levels = index.changes_and_levels(cuts.smoothed, cuts.start)
    relative = np.concatenate([changes, cuts.conditions, law_um[:, None]], axis=1)
    return np.concatenate([levels, relative], axis=1), relative
