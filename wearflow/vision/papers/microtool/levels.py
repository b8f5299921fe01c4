"""Two ways to split a histogram into classes. Each gives the class of every grey level, darkest first."""

import numpy as np
from numpy.typing import NDArray

KMEANS_STARTS = 3
KMEANS_ROUNDS = 100


def otsu_classes(counts: NDArray[np.float64], classes: int) -> NDArray[np.intp]:
    """The split of greatest between-class variance, by dynamic programming in place of trying every one."""
    levels = np.arange(len(counts))
    weight, moment = (np.concatenate([[0], np.cumsum(values)]) for values in (counts, counts * levels))
    span = weight - weight[:, None]
    gain = np.where(span > 0, (moment - moment[:, None]) ** 2 / np.maximum(span, 1), 0.0)
    gain[np.tri(len(weight), k=-1, dtype=bool)] = -np.inf
    best, choices = gain[0], []
    for _ in range(classes - 1):
        totals = best[:, None] + gain
        best = totals.max(axis=0)
        choices.append(totals.argmax(axis=0))
    starts = [len(counts)]
    for choice in reversed(choices):
        starts.insert(0, choice[starts[0]])
    return np.searchsorted(starts, levels, side="right")


def kmeans_classes(counts: NDArray[np.float64], classes: int) -> NDArray[np.intp]:
    """The best of three seeded k-means++ starts. Weighted levels cluster as their pixels would."""
    levels = np.arange(len(counts), dtype=float)
    random = np.random.default_rng(0)
    outcomes = []
    for _ in range(KMEANS_STARTS):
        centres, odds = np.empty(0), counts
        while len(centres) < classes and odds.any():
            centres = np.sort(np.append(centres, random.choice(levels, p=odds / odds.sum())))
            odds = counts * ((levels - centres[:, None]) ** 2).min(axis=0)
        for _ in range(KMEANS_ROUNDS):
            labels = np.searchsorted((centres[1:] + centres[:-1]) / 2, levels)
            weight, moment = (
                np.bincount(labels, values, len(centres)) for values in (counts, counts * levels)
            )
            centres, before = np.divide(moment, weight, out=centres.copy(), where=weight > 0), centres
            if np.array_equal(centres, before):
                break
        outcomes.append((counts @ (levels - centres[labels]) ** 2, labels))
    return min(outcomes, key=lambda outcome: outcome[0])[1]
