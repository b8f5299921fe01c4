"""The named arrays of a MATLAB or HDF5 file, as channels with their rate."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.clocks import counts_evenly
from wearflow.recordings.columns import BLOCK_ROWS, Column
from wearflow.recordings.names import is_time
from wearflow.recordings.series import Series
from wearflow.records.samples import MAX_CHANNELS
from wearflow.tables.table import column_key

MAX_DEPTH = 8

_RATE = re.compile(r"(f_?s|sr|sampl(e|ing)_?(rate|freq(uency)?)|rate(?=_?k?hz))(_?(?P<kilo>k?)hz)?")


@dataclass(frozen=True)
class Variable:
    names: tuple[str, ...]
    """Those of the structs or groups around it, and its own."""
    shape: tuple[int, ...]
    take: Callable[[Any, Any], Any]
    """Gives a part of the array, from the open file and an index."""
    unit: str = ""
    is_text: bool = False
    file: Any = None
    """The file, while it is still open."""

    @classmethod
    def of(cls, names: tuple[str, ...], array: NDArray[Any]) -> Self:
        return cls(names, array.shape, lambda _, index: array[index], is_text=array.dtype.kind not in "biuf")


def series_of(path: Path, variables: list[Variable]) -> list[Series]:
    rates: dict[tuple[str, ...], set[float]] = {}
    for scalar in variables:
        match = _RATE.fullmatch(column_key(scalar.names[-1]))
        if match and math.prod(scalar.shape) == 1 and not scalar.is_text:
            rate = float(np.asarray(scalar.take(scalar.file, ())).item())
            rates.setdefault(scalar.names[:-1], set()).add(rate * (1000 if match["kilo"] else 1))
    arrays = [one for one in variables if math.prod(one.shape) > 1 and len(one.shape) <= 2]
    timed = any(is_time(array.names[-1]) for array in arrays)
    found = []
    for array in arrays:
        group, name, length = "/".join(array.names[:-1]), array.names[-1], max(array.shape)
        width, rate_hz = math.prod(array.shape) // length, _rate_hz(path, rates, array.names)
        columns = [partial(_pieces, array, column) for column in range(width)]
        if array.is_text:
            if column_key(name) == "operation":
                found.append(Series(group, Column(name, kind="label"), length, rate_hz, columns[0]))
            continue
        if width > MAX_CHANNELS:
            raise InputError(
                f"{path}: {name} is {length} by {width}, and the limit is {MAX_CHANNELS} channels; "
                "save the signals without it, with a column for each channel"
            )
        if width > 1 and not timed and counts_evenly(next(columns[0](array.file)).astype(float)):
            found.append(Series(group, Column("time"), length, rate_hz, columns.pop(0)))
        for number, pieces in enumerate(columns, 1):
            label, matrix = (f"{name}_{number}", name) if width > 1 else (name, "")
            found.append(Series(group, Column(label, array.unit), length, rate_hz, pieces, matrix))
    if not found:
        raise InputError(
            f"{path}: there are no samples; save the signals as vectors or a matrix of real numbers, "
            "not as a table, timetable or cell array"
        )
    return found


def _rate_hz(path: Path, rates: dict[tuple[str, ...], set[float]], names: tuple[str, ...]) -> float | None:
    """The rate on the variable itself or in the nearest group around it, or else the file's."""
    around = (rates[names[:depth]] for depth in reversed(range(len(names) + 1)) if names[:depth] in rates)
    stated = next(around, None) or set().union(*rates.values())
    if len(stated) > 1:
        raise InputError(f"{path}: states {len(stated)} sample rates for {names[-1]}; keep one, named fs")
    return next((rate_hz for rate_hz in stated if rate_hz > 0), None)


def _pieces(array: Variable, column: int, file: Any) -> Iterator[NDArray[Any]]:
    """Samples run along the longer axis, so it does not matter that MATLAB reverses the axes in HDF5."""
    for start in range(0, max(array.shape), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        if len(array.shape) == 1:
            yield array.take(file, rows)
        else:
            yield array.take(file, (rows, column) if array.shape[0] > array.shape[1] else (column, rows))
