"""The order of one tool's cuts: what should come next, and where a part begins."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from wearflow.force.operations.tuning import TUNING

Counts = NDArray[np.int32]

_MEMORY_CUTS = 100  # over which a lag's mismatch is averaged
_MOST_OF_A_PART = 0.6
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

    def support(self) -> dict[int, int]:
        """For each pattern that may come next, the longest stretch before it that is being repeated now."""
        lags = np.flatnonzero(self.runs)
        lags = lags[np.argsort(self.runs[lags], kind="stable")]
        return dict(zip(np.abs(self.patterns[lags]).tolist(), self.runs[lags].tolist(), strict=True))

    def misfits_again(self, pattern: int) -> bool:
        """Whether the cut at this place has not fitted `pattern` in the last two parts, while others did."""
        lags = np.flatnonzero(self.patterns == -pattern) + 1
        return any(
            2 * lag in lags and self.runs[lag - 1] >= TUNING.sure_run and (self.patterns[:lag] > 0).any()
            for lag in lags[:_MOST_LAGS].tolist()
        )

    def repeated(self) -> Counts:
        """The longest stretch up to now that has been seen before."""
        return np.abs(self.patterns[: self.runs.max(initial=0)])

    def cycles(self) -> bool:
        """Whether different patterns are coming round in one order, as in a part program."""
        return int(np.count_nonzero(np.diff(self.repeated()))) >= _CHANGES_OF_A_CYCLE

    def then(self, pattern: int) -> "Order":
        runs = np.where(np.abs(self.patterns) == abs(pattern), np.minimum(self.runs + 1, 2**30), 0)
        kept = TUNING.longest_program
        return Order(np.append(np.int32(pattern), self.patterns)[:kept], np.append(runs, np.int32(0))[:kept])


@dataclass(frozen=True)
class Parts:
    """Counts parts where the input does not. A part begins when its first operation comes round again.

    That operation may also come within a part, or after a restart, so most of a period must have passed.
    """

    count: int = 0
    opening: int = -1
    cuts: int = 0
    """Since the part began."""
    operations: Counts = field(default_factory=_none)
    """The latest first."""
    mismatch: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))
    """For each lag, how often a cut's operation differed from the one that many cuts before."""
    seen: int = 0

    def then(self, operation: int) -> "Parts":
        # Two imagined comparisons at even odds keep one chance match at a long lag from being the period.
        compared = np.minimum(self.seen + 2 - np.arange(len(self.operations)), _MEMORY_CUTS)
        mismatch = self.mismatch + ((self.operations != operation) - self.mismatch) / compared
        period = int(np.argmax(mismatch <= 1.3 * mismatch.min() + 0.02)) + 1 if self.seen else 1
        repeats = not self.seen or mismatch[period - 1] < 0.5
        begins = not self.count or (
            self.cuts >= _MOST_OF_A_PART * period
            if operation == self.opening
            else repeats and self.cuts >= int(1.5 * period)  # the job has changed
        )
        kept = TUNING.longest_program
        after = replace(
            self,
            cuts=self.cuts + 1,
            operations=np.append(np.int32(operation), self.operations)[:kept],
            mismatch=np.append(mismatch, 0.5).astype(np.float32)[:kept],
            seen=min(self.seen + 1, kept + _MEMORY_CUTS),
        )
        return replace(after, count=self.count + 1, opening=operation, cuts=1) if begins else after
