"""Tells clocks and counters from signals, by their first values."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from wearflow.recordings.columns import Column, Columns
from wearflow.recordings.names import is_time, may_be_time, seconds_per_unit
from wearflow.records.roles import guess_role
from wearflow.tables.numbers import UNIT

MIN_STEPS = 8

Values = NDArray[np.float64]


def find_clocks(columns: Columns, head: Mapping[int, Values]) -> tuple[int | None, list[int]]:
    """The column that times the rows, and all that are clocks or counters. `head` is by position."""
    filled = {at: values[np.isfinite(values)] for at, values in head.items()}
    counting = [at for at, values in filled.items() if _counts(columns.columns[at], values)]
    times = [at for at in counting if may_be_time(columns.columns[at])]
    if times:  # a time of day in whole seconds often stands beside a finer clock
        ranks = {
            at: (np.unique(filled[at]).size, bool(seconds_per_unit(columns.columns[at]))) for at in times
        }
        return max(times, key=ranks.__getitem__), counting
    # A first column that counts the rows shows where some were lost. In a file with no names, it is the time.
    first = min(head, default=0)
    if first in counting and (not columns.named or np.median(np.diff(filled[first])) == 1):
        return first, counting
    return None, counting


def _counts(column: Column, values: Values) -> bool:
    if column.kind == "date":
        return bool(values.size)
    if is_time(column.name):
        return bool(values.size) and not _wanders(values)
    # A sensor may ramp too, so what has a physical unit or a role is no counter.
    could = may_be_time(column) or not (
        re.fullmatch(UNIT, column.unit) or guess_role(column.name, column.unit) != "other"
    )
    return could and counts_evenly(values)


def counts_evenly(values: Values) -> bool:
    """Whether the values go in equal steps, but for rounding, lost rows, a wrap, or their order."""
    if values.size <= MIN_STEPS:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(values)
        usual = np.partition(steps, steps.size // 2)[steps.size // 2]
        if usual and np.mean(np.abs(steps - usual) <= 1e-3 * abs(usual)) > 0.9:
            return True
        if (steps >= 0).all() or (steps <= 0).all():
            return _off_line(values) < 0.02
        in_order = np.sort(values)
        return _off_line(in_order) < 1e-3 / values.size


def _wanders(values: Values) -> bool:
    """True of a signal. A clock runs one way, however unevenly, or is an even one whose rows were mixed."""
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(values)
        ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        if min(ups, downs) <= 0.1 * max(ups, downs):
            return False
        return not _off_line(np.sort(values)) < min(0.1, 2 / np.sqrt(values.size))


def _off_line(values: Values) -> float:
    """The furthest that the values lie from the line between the first and last, as a share of its rise."""
    off = np.abs(values - np.linspace(values[0], values[-1], values.size)).max()
    return float(off / abs(values[-1] - values[0])) if values[-1] != values[0] else np.inf
