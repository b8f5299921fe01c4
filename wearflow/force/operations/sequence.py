"""The order of one tool's cuts: what should come next."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from wearflow.force.operations.tuning import TUNING

Counts = NDArray[np.int32]

_MOST_LAGS = 8
_CHANGES_OF_A_CYCLE = 4


def _none() -> Counts:
    return np.zeros(0, np.int32)


@dataclass(frozen=True)
class Order:
    """The last cuts' patterns, the latest first. Every array runs over lags of 1, 2, 3… cuts.

    A cut that was taken for a pattern only because that was due stands here with a minus sign.
    """

    patterns: Counts = field(default_factory=_none)
    runs: Counts = field(default_factory=_none)
    """For how many cuts the sequence has repeated itself at this lag."""

    @property
    def last(self) -> int:
        return abs(int(self.patterns[0])) if len(self.patterns) else 0

    def support(self) -> dict[int, int]:
        """For each pattern that may come next, the longest stretch before it that is being repeated now."""
        lags = np.flatnonzero(self.runs)
        lags = lags[np.argsort(self.runs[lags], kind="stable")]
        return dict(zip(np.abs(self.patterns[lags]).tolist(), self.runs[lags].tolist(), strict=True))

    def misfits_again(self, pattern: int) -> bool:
        """Whether the cut at this place has not fitted `pattern` in the last two parts, while others did."""
        lags = np.flatnonzero(self.patterns == -pattern) + 1
        return any(
            np.array_equal(part := self.patterns[:lag], self.patterns[lag : 2 * lag]) and (part > 0).any()
            for lag in lags[:_MOST_LAGS].tolist()
        )

    def repeated(self) -> Counts:
        """The longest stretch up to now that has been seen before."""
        return np.abs(self.patterns[: self.runs.max(initial=0)])

    def cycles(self) -> bool:
        """Whether different patterns are coming round in one order, as in a part program."""
        repeated = self.repeated()
        return int(np.count_nonzero(repeated[1:] != repeated[:-1])) >= _CHANGES_OF_A_CYCLE

    def merged(self, twin: int, pattern: int) -> "Order":
        """The order with `pattern` wherever `twin` stood."""
        order = Order()
        for known in self.patterns[::-1].tolist():
            order = order.then(pattern if abs(known) == twin else known)
        return order

    def taken_over(self, pattern: int) -> "Order":
        """This order for a new cutter, whose first cut was `pattern`."""
        return Order(self.patterns, np.full_like(self.runs, TUNING.sure_run - 1)).then(pattern)

    def then(self, pattern: int) -> "Order":
        runs = np.where(np.abs(self.patterns) == abs(pattern), np.minimum(self.runs + 1, 2**30), 0)
        kept = TUNING.longest_program
        patterns = np.concatenate(([pattern], self.patterns), dtype=np.int32)
        return Order(patterns[:kept], np.concatenate((runs, [0]), dtype=np.int32)[:kept])
