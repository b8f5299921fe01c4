"""Co-transduction: two descriptors take turns to find a region's neighbours for each other."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import scipy  # which loads scipy.spatial only when it is used

from wearflow.vision.interface import Labels, Matrix, Vector
from wearflow.vision.papers.inserts.scaling import emphasis_of, to_unit, value_range
from wearflow.vision.papers.inserts.shapes import SHAPE_FEATURES

VOTERS = 3
_VIEWS = (slice(None, -len(SHAPE_FEATURES)), slice(-len(SHAPE_FEATURES), None))
_NEAREST = 10
_STEPS = 50
"""Run to its end, the spreading would reach 1 everywhere and rank nothing."""


@dataclass(frozen=True)
class CoTransduction:
    """Rows are the contour descriptor, then ShapeFeat."""

    low: Vector
    span: Vector
    emphasis: Vector
    known: Matrix
    votes: Matrix
    """For each known row, 1 under its class."""

    AXES: ClassVar = {
        "low": ("columns",),
        "span": ("columns",),
        "emphasis": ("columns",),
        "known": ("rows", "columns"),
        "votes": ("rows", "classes"),
    }

    @classmethod
    def fit(cls, rows: Matrix, labels: Labels, tools: Labels) -> "CoTransduction":
        low, span = value_range(rows)
        unit = to_unit(rows, low, span)
        emphasis = np.sqrt(emphasis_of(unit, labels))  # distances square it again
        return cls(low, span, emphasis, unit * emphasis, np.eye(labels.max() + 1)[labels])

    def probabilities(self, rows: Matrix, classes: int) -> Matrix:
        voters = VOTERS if self.votes.sum(axis=0).min() > 1 else 1  # else a lone photo is always outvoted
        return np.array([self.votes[self.neighbours(row, voters)].mean(axis=0) for row in rows])

    def neighbours(self, row: Vector, count: int) -> list[int]:
        """Known rows, in the order that they were found."""
        query = to_unit(row[None], self.low, self.span) * self.emphasis
        graphs = [
            _transitions(among, scipy.spatial.distance.cdist(query[:, view], self.known[:, view])[0])
            for view, among in zip(_VIEWS, self._distances, strict=True)
        ]
        last = len(self.known)
        pools: tuple[list[int], list[int]] = ([last], [last])
        found: list[int] = []
        while len(found) < min(count, last):
            best = []
            for graph, pool in zip(graphs, pools, strict=True):
                likeness = _spread(graph, pool)
                likeness[[last, *found]] = -1
                best.append(int(np.argmax(likeness)))
            pools[0].append(best[1])
            pools[1].append(best[0])
            found += dict.fromkeys(reversed(best))  # ShapeFeat, the stronger, has the odd vote
        return found[:count]

    @cached_property
    def _distances(self) -> list[Matrix]:
        return [scipy.spatial.distance.cdist(self.known[:, view], self.known[:, view]) for view in _VIEWS]


def _transitions(among: Matrix, to_query: Vector) -> Matrix:
    """A random walk's steps over the known rows and, last, the query."""
    distances = np.pad(among, (0, 1))
    distances[-1, :-1] = distances[:-1, -1] = to_query
    reach = np.sort(distances, axis=1)[:, 1 : _NEAREST + 1].mean(axis=1)
    width = (reach[:, None] + reach) / 6 + 1e-9
    # The cap keeps far rows ranked, where they would all round to zero.
    affinity = np.exp(-np.minimum((distances / width) ** 2, 200 + distances))
    return affinity / affinity.sum(axis=1, keepdims=True)


def _spread(graph: Matrix, pool: list[int]) -> Vector:
    held = np.array(pool)
    likeness = np.zeros(len(graph))
    for _ in range(_STEPS):
        likeness[held] = 1
        likeness = graph @ likeness
    return likeness
