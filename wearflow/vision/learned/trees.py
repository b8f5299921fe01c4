"""Boosted trees, fitted by scikit-learn and kept as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearflow.kernels import kernel

Floats = NDArray[np.float32]

DEPTH = 6
_SPLITS = 2**DEPTH - 1


@dataclass(frozen=True)
class Trees:
    """One complete tree a row. Node n has the children 2n + 1 and 2n + 2, so no walk can leave its tree."""

    feature: NDArray[np.uint16]
    threshold: NDArray[np.float64]
    leaf: NDArray[np.float64]
    """Summed over the trees, the log odds of wear."""

    def log_odds(self, features: Floats) -> NDArray[np.float64]:
        """`features` has one row a feature and one column a pixel."""
        return _log_odds(features, self.feature, self.threshold, self.leaf)

    def check(self, feature_count: int) -> None:
        count = len(self.feature) if self.feature.ndim else 0
        found = [(array.shape, array.dtype.name) for array in (self.feature, self.threshold, self.leaf)]
        splits, leaves = (count, _SPLITS), (count, _SPLITS + 1)
        if not count or found != [(splits, "uint16"), (splits, "float64"), (leaves, "float64")]:
            raise ValueError("the segmenter's trees have the wrong shape or type")
        if self.feature.max() >= feature_count:
            raise ValueError("the segmenter's trees use a feature that does not exist")
        if not (np.isfinite(self.threshold).all() and np.isfinite(self.leaf).all()):
            raise ValueError("the segmenter's trees hold a number that is not finite")


def fit_trees(rows: Floats, worn: NDArray[np.bool_], count: int, seed: int) -> Trees:
    # Imported here, since a process that only segments should not wait for scikit-learn.
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    booster = HistGradientBoostingClassifier(
        max_iter=count,
        learning_rate=0.15,
        max_depth=DEPTH,
        min_samples_leaf=40,
        l2_regularization=10.0,
        max_features=0.25,
        max_bins=63,
        early_stopping=False,
        random_state=seed,
    )
    # OpenMP's threads spin while they wait, which is ruinous on a busy machine.
    with threadpool_limits(1, "openmp"):
        booster.fit(rows, worn)
    return export([tree.nodes for (tree,) in booster._predictors], booster._baseline_prediction.item())


def export(trees: Sequence[NDArray[np.void]], baseline: float) -> Trees:
    """From scikit-learn's node tables. An early leaf is repeated down to the full depth."""
    feature, threshold, leaf = [], [], []
    for nodes in trees:
        levels = [np.zeros(1, np.intp)]
        for _ in range(DEPTH):
            at = levels[-1]
            children = np.column_stack([nodes["left"][at], nodes["right"][at]])
            levels.append(np.where(nodes["is_leaf"][at, None], at[:, None], children).ravel())
        splits = nodes[np.concatenate(levels[:-1])]
        feature.append(splits["feature_idx"])
        threshold.append(splits["num_threshold"])
        leaf.append(nodes["value"][levels[-1]] + baseline / len(trees))
    return Trees(np.array(feature, np.uint16), np.array(threshold), np.array(leaf))


@kernel
def _log_odds(
    features: Floats, feature: NDArray[np.uint16], threshold: NDArray[np.float64], leaf: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Walks a block of pixels down each tree level by level: no branch, and the block stays in cache."""
    total = np.zeros(features.shape[1])
    nodes = np.zeros(256, np.uint32)
    for start in range(0, len(total), len(nodes)):
        size = min(len(nodes), len(total) - start)
        for tree in range(len(feature)):
            asks, limits, leaves = feature[tree], threshold[tree], leaf[tree]
            nodes[:] = 0
            for _ in range(DEPTH):
                for pixel in range(size):
                    node = nodes[pixel]
                    nodes[pixel] = (
                        2 * node + 1 + (features[asks[node], np.uint64(start + pixel)] > limits[node])
                    )
            for pixel in range(size):
                total[start + pixel] += leaves[nodes[pixel] - _SPLITS]
    return total
