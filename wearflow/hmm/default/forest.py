"""Extra trees, fitted by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass

import numpy as np

from wearflow.hmm.arrays import Floats, check_array
from wearflow.hmm.default.kernels import Indices, walk_trees
from wearflow.hmm.default.tuning import Tuning

_LARGEST_INPUT = 1e30  # scikit-learn fits in single precision


@dataclass(frozen=True, eq=False)
class Forest:
    """All trees' nodes in one table; `walk_trees` says what the columns hold."""

    inputs: int
    roots: Indices
    children: Indices
    column: Indices
    threshold: Floats
    value: Floats

    def __post_init__(self) -> None:
        (nodes,) = check_array("the trees' columns", self.column, (None,), -1, self.inputs - 1, np.int32)
        check_array("the trees' roots", self.roots, (None,), 0, nodes - 1, np.int32)
        check_array("the trees' children", self.children, (nodes, 2), 0, nodes - 1, np.int32)
        check_array("the trees' thresholds", self.threshold, (nodes,))
        check_array("the trees' values", self.value, (nodes,))
        splits = self.column >= 0
        check_array("the trees' shares", self.value[splits], (None,), 0, 1)
        # With one way into each node, no walk can loop, and no more than all nodes can wait.
        entries = np.r_[self.roots, self.children[splits].ravel()]
        if not len(self.roots) or not np.array_equal(np.sort(entries), np.arange(nodes)):
            raise ValueError("the trees' nodes do not form trees")

    def predict(self, rows: Floats) -> Floats:
        """`rows` is (cuts, inputs), with NaN for what is unknown."""
        if rows.shape[1] != self.inputs:
            raise ValueError(f"the trees take {self.inputs} inputs, not {rows.shape[1]}")
        return walk_trees(rows, self.roots, self.children, self.column, self.threshold, self.value)


def fit_forest(rows: Floats, targets: Floats, weights: Floats, tuning: Tuning) -> Forest:
    # Imported here, since a process that only filters should not wait for scikit-learn.
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    rows = rows.clip(-_LARGEST_INPUT, _LARGEST_INPUT)
    rows = np.where(rows == rows, rows, np.ma.masked_invalid(rows).mean(axis=0).filled(0.0))
    # These are ExtraTreesRegressor's trees. On so few rows, its cloning and checks take as long as they do.
    seeds, single = np.random.RandomState(0).randint(2**31 - 1, size=tuning.trees), rows.astype(np.float32)
    with config_context(skip_parameter_validation=True):
        trees = [
            ExtraTreeRegressor(min_samples_leaf=tuning.leaf_cuts, random_state=seed)
            .fit(single, targets, weights, check_input=False)
            .tree_
            for seed in seeds
        ]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children, values = [], []
    for root, tree in zip(roots, trees, strict=True):
        left, weight = tree.children_left, tree.weighted_n_node_samples
        children.append(root + np.maximum(np.c_[left, tree.children_right], 0))
        values.append(np.where(left < 0, tree.value[:, 0, 0], np.minimum(weight[left] / weight, 1.0)))
    return Forest(
        rows.shape[1],
        roots.astype(np.int32),
        np.vstack(children).astype(np.int32),
        np.concatenate([np.maximum(tree.feature, -1) for tree in trees]).astype(np.int32),
        np.concatenate([tree.threshold for tree in trees]),
        np.concatenate(values),
    )
