"""The default learner: for each step from one class to the next, a ridge logistic model of being past it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from wearflow.vision.classify.folds import inner_folds
from wearflow.vision.interface import Labels, Matrix, Vector

_PENALTY = 5.0
_FARTHEST = 4.0
"""In standard deviations: one odd value, such as a glint, must not outvote all the others."""
_LEAST_WEIGHT = 15
_FOLDS = 5
_SHARE_TO_FIND = 0.75


@dataclass(frozen=True)
class OrdinalModel:
    low: Vector
    """The training mean."""
    span: Vector
    """The training standard deviation."""
    weights: Matrix
    bias: Vector

    AXES: ClassVar = {
        "low": ("columns",),
        "span": ("columns",),
        "weights": ("columns", "steps"),
        "bias": ("steps",),
    }

    @classmethod
    def fit(cls, rows: Matrix, labels: Labels) -> "OrdinalModel":
        from sklearn.linear_model import (
            LogisticRegression,  # a process that only inspects need not wait for it
        )

        mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
        scores = np.clip((rows - mean) / spread, -_FARTHEST, _FARTHEST)
        # Lighter rows are a heavier penalty, whose own parameter scikit-learn 1.10 renames.
        row_weights = _weights(labels) / _PENALTY
        steps = [
            LogisticRegression(solver="newton-cholesky").fit(scores, labels > step, row_weights)
            for step in range(labels.max())
        ]
        weights = np.column_stack([step.coef_[0] for step in steps])
        return cls(mean, spread, weights, np.array([step.intercept_[0] for step in steps]))

    def probabilities(self, rows: Matrix) -> Matrix:
        scores = np.clip((rows - self.low) / self.span, -_FARTHEST, _FARTHEST)
        past = expit(scores @ self.weights + self.bias)
        past = np.maximum.accumulate(past[:, ::-1], axis=1)[:, ::-1]  # past a step is past those before it
        return -np.diff(past, prepend=1, append=0, axis=1)


def _weights(labels: Labels) -> Vector:
    """A class of few photos counts as _LEAST_WEIGHT of them, or the penalty would erase it."""
    return np.maximum(1, _LEAST_WEIGHT / np.bincount(labels))[labels]


def alarm_level(rows: Matrix, labels: Labels, tools: Labels) -> float:
    """The probability from which the most worn class is called, so that most of it is found on new tools."""
    worst = labels.max()
    chances = []
    for fit, check in inner_folds(labels, tools, _FOLDS):
        model = OrdinalModel.fit(rows[fit], labels[fit])
        chances += list(model.probabilities(rows[check])[labels[check] == worst, -1])
    # Below the class's share of the photos, the evidence would be against it.
    floor = float(np.average(labels == worst, weights=_weights(labels)))
    level = float(np.quantile(chances, 1 - _SHARE_TO_FIND)) if chances else floor
    return min(max(level, floor), 0.5)
