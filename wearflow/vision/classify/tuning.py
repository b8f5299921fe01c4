"""What the learners share: folds inside the training photos, and scaling."""

import numpy as np

from wearflow.vision.classify.regions import Labels, Matrix, Vector


def inner_folds(labels: Labels, tools: Labels, count: int) -> list[tuple[Labels, Labels]]:
    """Rows to fit and rows to check, split by tool if there are enough.

    There are none if a class is too rare to leave out: what suits the others best would be to ignore it.
    """
    _, groups = np.unique(tools, return_inverse=True)
    if groups.max() + 1 < count:
        groups = np.arange(len(labels))
    # Dealing the groups out in order of wear spreads each class over the folds.
    wear = np.bincount(groups, labels) / np.bincount(groups)
    fold = (np.argsort(np.argsort(wear, kind="stable")) % count)[groups]
    folds = [(np.flatnonzero(fold != index), np.flatnonzero(fold == index)) for index in np.unique(fold)]
    return folds if all(set(labels[fit]) == set(labels) for fit, _ in folds) else []


def value_range(rows: Matrix) -> tuple[Vector, Vector]:
    """Each column's least value and span. A column that varies only by rounding gets a span of 1."""
    span = np.ptp(rows, axis=0)
    return rows.min(axis=0), np.where(span > 1e-9, span, 1.0)


def to_unit(rows: Matrix, low: Vector, span: Vector) -> Matrix:
    return np.clip((rows - low) / span, 0, 1)
