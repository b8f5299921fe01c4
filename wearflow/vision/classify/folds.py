"""Folds inside the training photos, on which the classifiers are tuned."""

import numpy as np

from wearflow.vision.interface import Labels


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
