"""A support vector machine with the intersection kernel, held as arrays."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
import scipy  # which loads scipy.spatial only when it is used

from wearflow.vision.classify.folds import inner_folds
from wearflow.vision.interface import Labels, Matrix, Vector
from wearflow.vision.papers.inserts.scaling import emphasis_of, to_unit, value_range

_COSTS = (100.0, 10.0, 1.0)
_SLOPES = (2.0, 0.5, 1.0, 1.5, 3.0, 5.0)
_FOLDS = 3


def intersection(left: Matrix, right: Matrix) -> Matrix:
    """The mean of min(x, y) over columns, for each pair of rows: min(x, y) is (x + y − |x − y|) / 2."""
    sums = left.sum(axis=1)[:, None] + right.sum(axis=1)
    return (sums - scipy.spatial.distance.cdist(left, right, "cityblock")) / (2 * left.shape[1])


def pairwise_machines(kernel: Matrix, labels: Labels, cost: float) -> tuple[Matrix, Vector]:
    """Weights of the rows, and a bias, for each pair of classes. Positive means the less worn one."""
    from sklearn.svm import SVC  # a process that only inspects need not wait for it

    machine = SVC(C=cost, kernel="precomputed").fit(kernel, labels)
    pairs = list(combinations(range(len(machine.classes_)), 2))
    weights = np.zeros((len(labels), len(pairs)))
    for column, (less, more) in enumerate(pairs):
        for own, row in ((less, more - 1), (more, less)):  # libsvm's layout
            chosen = labels[machine.support_] == own
            weights[machine.support_[chosen], column] = machine.dual_coef_[row, chosen]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns a two-class machine round
    return sign * weights, sign * machine.intercept_


def _couple(margins: Matrix, classes: int) -> Matrix:
    """Class probabilities from the log odds of each pair (Price et al., 1995)."""
    against = np.ones((len(margins), classes))
    for margin, (less, more) in zip(
        np.clip(margins, -30, 30).T, combinations(range(classes), 2), strict=True
    ):
        against[:, less] += np.exp(-margin)
        against[:, more] += np.exp(margin)
    return 1 / against / (1 / against).sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class IntersectionSvm:
    low: Vector
    span: Vector
    emphasis: Vector
    support: Matrix
    weights: Matrix
    bias: Vector

    AXES: ClassVar = {
        "low": ("columns",),
        "span": ("columns",),
        "emphasis": ("columns",),
        "support": ("rows", "columns"),
        "weights": ("rows", "pairs"),
        "bias": ("pairs",),
    }

    @classmethod
    def fit(cls, rows: Matrix, labels: Labels, tools: Labels) -> "IntersectionSvm":
        """The cost, and the slope from margin to log odds, are those that do best on tools left out."""
        low, span = value_range(rows)
        unit = to_unit(rows, low, span)
        emphasis = emphasis_of(unit, labels)
        unit *= emphasis
        kernel = intersection(unit, unit)
        losses = np.zeros((len(_COSTS), len(_SLOPES)))
        for fit, check in inner_folds(labels, tools, _FOLDS):
            for loss, cost in zip(losses, _COSTS, strict=True):
                weights, bias = pairwise_machines(kernel[np.ix_(fit, fit)], labels[fit], cost)
                margins = kernel[np.ix_(check, fit)] @ weights + bias
                for index, slope in enumerate(_SLOPES):
                    chances = _couple(slope * margins, labels.max() + 1)
                    loss[index] -= np.log(chances[np.arange(len(check)), labels[check]]).sum()
        # With no folds the first of each wins, and a high cost fits even a rare class.
        best_cost, best_slope = np.unravel_index(np.argmin(losses), losses.shape)
        weights, bias = pairwise_machines(kernel, labels, _COSTS[best_cost])
        used, slope = weights.any(axis=1), _SLOPES[best_slope]
        return cls(low, span, emphasis, unit[used], slope * weights[used], slope * bias)

    def probabilities(self, rows: Matrix, classes: int) -> Matrix:
        kernel = intersection(to_unit(rows, self.low, self.span) * self.emphasis, self.support)
        return _couple(kernel @ self.weights + self.bias, classes)
