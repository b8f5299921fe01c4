"""A cut's conditions over its whole length, as an actual feed or speed ramps and jitters."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

_MAX_CHANGES = 256
_MAX_NAMES = 32  # as many as a record may carry


@dataclass(frozen=True)
class ConditionLog:
    """The conditions at every `stride`th sample of a cut, listed where they change.

    The stride doubles whenever the list grows too long, so that it stays an even sample of the whole cut.
    """

    changes: tuple[tuple[int, dict[str, float]], ...]
    """From which of those samples on, and the conditions."""
    stride: int = 1

    def noting(self, position: int, conditions: dict[str, float]) -> "ConditionLog":
        """With other conditions from this many samples into the cut."""
        stride = self.stride
        changes = dict([*self.changes, (_ceil_div(position, stride), conditions)])
        while len(changes) > _MAX_CHANGES:
            changes, stride = {_ceil_div(index, 2): held for index, held in changes.items()}, 2 * stride
        return ConditionLog(tuple(changes.items()), stride)

    def medians(self, count: int) -> dict[str, float]:
        """Each condition's median over the cut's first `count` samples, or those of them that had it."""
        if len(self.changes) == 1:
            return self.changes[0][1]
        end = _ceil_div(count, self.stride)
        stops = [*(index for index, _ in self.changes[1:]), end]
        weighted: dict[str, list[tuple[float, int]]] = {}
        for (start, conditions), stop in zip(self.changes, stops, strict=True):
            for name, value in conditions.items() if start < end else ():
                weighted.setdefault(name, []).append((value, min(stop, end) - start))
        return {name: _median(weighted[name]) for name in list(weighted)[:_MAX_NAMES]}


def _median(weighted: list[tuple[float, int]]) -> float:
    """One of the values, and never a mean of two, so that a steady condition comes out exactly."""
    values, weights = zip(*sorted(weighted), strict=True)
    totals = list(accumulate(weights))
    return float(values[bisect_left(totals, totals[-1] / 2)])


def _ceil_div(count: int, size: int) -> int:
    return -(-count // size)
