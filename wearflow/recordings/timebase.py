"""What a time column says: the rate, and where rows were lost.

Exports round their times, often more coarsely than a sample, so no single step is trusted.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.columns import Block

GAP_STEPS = 2.5  # rounding alone can double a step
MAX_MISSING_SAMPLES = 100_000_000
_GAP_BLOCK = 1 << 18


class _Steps(NamedTuple):
    """The steps from one timed row to the next. Some loggers give a time only to every so many rows."""

    block: Block
    ends: NDArray[np.intp]
    """The row of the block at which each step ends."""
    rows: NDArray[np.intp]
    """How many rows each step spans."""
    per_row: NDArray[np.float64]
    is_gap: NDArray[np.bool_]
    all_timed: bool


@dataclass(frozen=True)
class Timebase:
    """In the units of the time column."""

    steps: int
    span: float
    """The sum of the steps, gaps left out."""
    jitter: float
    """The longest step less the shortest, which bounds the rounding."""
    rising: bool
    unbroken: bool
    """No row was lost, and none is empty."""

    def rate_hz(self, unit_s: float, stated_hz: float | None) -> float:
        """The stated rate if the times allow it, otherwise the roundest one that they allow."""
        measured_hz = self.steps / (self.span * unit_s)
        doubt = max(self.jitter / self.span, 1e-9)
        if stated_hz and math.isclose(stated_hz, measured_hz, rel_tol=doubt):
            return stated_hz
        rounded = (float(f"{measured_hz:.{digits}g}") for digits in range(1, 18))
        return next(hz for hz in rounded if math.isclose(hz, measured_hz, rel_tol=min(doubt, 0.01)))


def measure_timebase(blocks: Iterable[Block], time: int) -> Timebase:
    count, span, shortest, longest, widest = 0, 0.0, math.inf, 0.0, 1
    unbroken = True
    for _, _, rows, regular, is_gap, all_timed in _steps(blocks, time):
        if has_gap := is_gap.any():
            rows, regular = rows[~is_gap], regular[~is_gap]
        unbroken = unbroken and all_timed and not has_gap
        count, span = count + int(rows.sum()), span + float((regular * rows).sum())
        shortest, longest = regular.min(initial=shortest), regular.max(initial=longest)
        widest = rows.max(initial=widest)
    return Timebase(count, span, int(widest) * float(longest - shortest), bool(shortest >= 0), unbroken)


def sorted_by_time(path: Path, blocks: Iterable[Block], time: int) -> Block:
    """The whole file in memory: only for rows that are out of order."""
    rows = np.concatenate(list(blocks), axis=1)
    rows = rows[:, np.isfinite(rows[time])]
    rows = rows[:, np.argsort(rows[time], kind="stable")]
    repeated = np.flatnonzero(np.diff(rows[time]) == 0)
    if repeated.size:
        raise InputError(
            f"{path}: the time column runs backwards and has {rows[time, repeated[0]]:g} twice; "
            "if the file holds several recordings, save each to a file of its own, or give --time-column none"
        )
    return rows


def with_gaps(path: Path, blocks: Iterable[Block], time: int, timebase: Timebase) -> Iterator[Block]:
    """The rows, with rows of NaN where the time jumps."""
    total = 0
    for block, ends, rows, steps, is_gap, _ in _steps(blocks, time):
        start = 0
        for gap in np.flatnonzero(is_gap).tolist():
            stop = ends[gap]
            yield block[:, start:stop]
            start = stop
            spanned, step = int(rows[gap]), float(steps[gap])
            missing = round(min(spanned * step * timebase.steps / timebase.span, 1e18)) - spanned
            if (total := total + missing) > MAX_MISSING_SAMPLES:
                raise InputError(
                    f"{path}: the time jumps to {block[time, stop]:g}, and over {MAX_MISSING_SAMPLES:,} "
                    "samples are missing; correct that time, or split the file there"
                )
            for done in range(0, missing, _GAP_BLOCK):
                yield np.full((len(block), min(_GAP_BLOCK, missing - done)), np.nan)
        yield block[:, start:]


def _steps(blocks: Iterable[Block], time: int) -> Iterator[_Steps]:
    last, last_row, usual = np.empty(0), np.empty(0, np.intp), math.inf
    for block in blocks:
        if not (all_timed := bool((timed := np.isfinite(block[time])).all())):
            block = block[:, np.isfinite(block).any(axis=0)]  # the times say whether empty rows were samples
            timed = np.isfinite(block[time])
        ends = np.flatnonzero(timed)
        times, places = np.concatenate([last, block[time][ends]]), np.concatenate([last_row, ends])
        rows = np.diff(places)
        steps, last, last_row = np.diff(times) / rows, times[-1:], places[-1:] - block.shape[1]
        ticks = steps[steps > 0]
        if ticks.size >= 20 or (ticks.size and usual == math.inf):
            ticks.partition(rank := int(0.9 * (ticks.size - 1)))
            usual = float(ticks[rank])
        coarse_ticks = steps[1:][(steps[:-1] == 0) & (steps[1:] > 0)]
        if coarse_ticks.size:
            usual = max(usual, float(np.median(coarse_ticks)))
        yield _Steps(block, ends[ends.size - steps.size :], rows, steps, steps > GAP_STEPS * usual, all_timed)
