"""The three readings of the signals: the health index, trees on levels, and trees on changes."""

from dataclasses import dataclass

import numpy as np

from wearflow.hmm.arrays import Floats
from wearflow.hmm.default.forest import Forest
from wearflow.hmm.default.index import HealthIndex, Start
from wearflow.hmm.default.tuning import Tuning
from wearflow.kernels import kernel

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

    def read(self, cuts: Cuts, law_um: Floats, tuning: Tuning) -> Emissions:
        index_misses, share = self.index.read(cuts.features, cuts.start, tuning)
        trees_um = np.empty((0, len(law_um)))
        if self.trees:
            levels, changes = tree_inputs(self.index, cuts, law_um)
            trees_um = np.array([self.trees.levels.predict(levels), self.trees.changes.predict(changes)])
            trees_um += tuning.law_in_trees * law_um
        scales = self.index.top_um, tuning.tree_noise * self.index.noise_um, tuning.least_seen
        return Emissions(
            *_emit(index_misses, share, trees_um, cuts.learning, cuts.start.familiarity, *scales)
        )


def tree_inputs(index: HealthIndex, cuts: Cuts, law_um: Floats) -> tuple[Floats, Floats]:
    """For the trees on levels, and for those on changes."""
    features = index.levels_and_changes(cuts.smoothed, cuts.start)
    rows = np.concatenate([features, cuts.conditions, law_um[:, None]], axis=1)
    return rows, np.ascontiguousarray(rows[:, len(index.names) :])


@kernel
def _emit(
    index_misses: Floats,
    share: Floats,
    trees_um: Floats,
    learning: Floats,
    familiarity: Floats,
    top_um: float,
    tree_noise_um: float,
    least_seen: float,
) -> tuple[Floats, Floats]:
    """`trees_um` has a row for each kind of trees, or none."""
    cuts, states = index_misses.shape
    misses, seen = np.zeros((cuts, READINGS, states)), np.zeros((cuts, READINGS))
    for t in range(cuts):
        enough = min(max(share[t] - least_seen, 0.0) / (1 - 2 * least_seen), 1.0)
        seen[t, INDEX] = enough * (1 - learning[t])
        if len(trees_um):
            seen[t, LEVEL_TREES], seen[t, CHANGE_TREES] = enough * familiarity[t], seen[t, INDEX]
        for s in range(states):
            misses[t, INDEX, s] = index_misses[t, s]
            for kind in range(len(trees_um)):
                misses[t, LEVEL_TREES + kind, s] = (
                    trees_um[kind, t] - s * top_um / (states - 1)
                ) / tree_noise_um
    return misses, seen
