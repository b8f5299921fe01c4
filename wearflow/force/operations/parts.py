"""Counts a tool's parts where the input does not."""

from dataclasses import dataclass, replace

import numpy as np

from wearflow.force.operations.sequence import Order
from wearflow.force.operations.tuning import TUNING

_MOST_OF_A_PART = 0.6
_OVERDUE = 1.5
_FIRST_RUN = 8  # of a long program, which need not repeat whole to give the first period


@dataclass(frozen=True, slots=True)
class Parts:
    """A part begins when its first operation comes round again.

    That operation may also come within a part, or after a restart, so most of a period must have passed.
    """

    period: int = 1
    """The tool's cuts on one part."""
    count: int = 0
    opening: int = 0
    """The pattern with which the last part began."""
    cuts: int = 0
    """Since then."""
    repeats: int = 0
    """For how many cuts the operation has stayed the same."""

    def then(self, order: Order, continues: bool) -> "Parts":
        """After the latest cut of `order`. It `continues` the operation of the cut before it, or not."""
        patterns, repeats = np.abs(order.patterns), min(self.repeats + 1, 2**30) * continues
        period = 1 if repeats >= _OVERDUE * self.period else self.period
        period = period if continues else _period(order, period)
        if period == 1 and repeats > TUNING.sure_run and 2 * repeats >= min(len(patterns), 2 * _FIRST_RUN):
            begins = True
        elif patterns[0] == self.opening:
            begins = self.cuts >= _MOST_OF_A_PART * period and (period == 1 or not continues)
        else:  # the job has changed, or it began with something else
            again = patterns[0] in patterns[1 : self.cuts + 1] and order.runs.max() > TUNING.sure_run
            begins = not self.count or bool(again and self.cuts >= _OVERDUE * period)
        if begins:
            return Parts(period, self.count + 1, int(patterns[0]), 1, repeats)
        return replace(self, period=period, cuts=self.cuts + 1, repeats=repeats)


def _period(order: Order, period: int) -> int:
    """It grows when a longer stretch has repeated whole, and shrinks when a shorter one has outlasted it."""
    runs, lags = order.runs, np.arange(1, len(order.runs) + 1)
    now = runs[min(period, len(runs)) - 1]
    needed = np.minimum(lags, _FIRST_RUN) if period < _FIRST_RUN else lags
    if period > 1:  # one cut that was mistaken in every other part must not double it
        needed = np.where(lags % period, needed, 3 * lags)
    better = np.where(lags < period, runs >= _OVERDUE * period, (runs >= needed) & (runs > now + 1))
    return int(better.argmax()) + 1 if better.any() else period
