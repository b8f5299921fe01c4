"""MATLAB files: v5 is loaded whole, and v7.3, which is HDF5, is streamed."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import loky
import numpy as np
import scipy.io
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.columns import Columns, is_time
from wearflow.recordings.series import BLOCK_ROWS, Series, series_columns
from wearflow.recordings.timebase import counts_evenly
from wearflow.records.samples import MAX_CHANNELS
from wearflow.tables.table import column_key

MAX_V5_BYTES = 1_000_000_000
MAX_DEPTH = 8

_RATE = re.compile(r"(f_?s|sr|sampl(e|ing)_?(rate|freq(uency)?)|rate(?=_?k?hz))(_?(?P<kilo>k?)hz)?")
_NUMBER_CLASS = re.compile(rb"double|single|logical|u?int\d+")

_Variable = tuple[tuple[str, ...], Any]
"""The names that lead to an array of numbers, and the array, which may still be on disk."""


def matlab_columns(path: Path, channels: Sequence[str]) -> Columns:
    with _explained(path):
        if not h5py.is_hdf5(path):
            return series_columns(
                path, _series(path, list(_v5_variables(_load_v5(path)))), channels, nullcontext
            )
    with _open_hdf5(path) as file:
        found = _series(path, list(_hdf5_variables(file)))
    return series_columns(path, found, channels, partial(_open_hdf5, path))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # on a damaged file, SciPy raises errors of nearly every kind
        raise InputError(f"{path}: cannot be read as a MATLAB file ({error}); save it again") from error


@contextmanager
def _open_hdf5(path: Path) -> Iterator[h5py.File]:
    with _explained(path), h5py.File(path, "r") as file:
        yield file


def _load_v5(path: Path) -> dict[str, Any]:
    shapes = (shape for _, shape, _ in _apart(scipy.io.whosmat, path))
    if max(path.stat().st_size, 8 * sum(map(math.prod, shapes))) > MAX_V5_BYTES:
        raise InputError(f"{path}: over {MAX_V5_BYTES / 1e9:g} GB once loaded; save it with -v7.3")
    loaded = _apart(partial(scipy.io.loadmat, simplify_cells=True), path)
    return {name: value for name, value in loaded.items() if not name.startswith("__")}


def _apart(read: Callable[[str], Any], path: Path) -> Any:
    """In another process, because one wrong byte can crash SciPy's reader, and `acquire` with it."""
    try:
        helper = loky.get_reusable_executor(max_workers=1, env={"PYTHONFAULTHANDLER": ""})  # no stack dump
        return helper.submit(read, str(path.resolve())).result()
    except loky.BrokenProcessPool:
        raise InputError(f"{path}: the MATLAB file is damaged; save it again") from None


def _v5_variables(value: Any, names: tuple[str, ...] = ()) -> Iterator[_Variable]:
    if len(names) > MAX_DEPTH or isinstance(value, scipy.io.matlab.MatlabOpaque):
        return
    if isinstance(value, dict):
        for name, field in value.items():
            yield from _v5_variables(field, (*names, name))
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, item in enumerate(value if isinstance(value, list) else value.flat, 1):
            yield from _v5_variables(item, (*names[:-1], f"{names[-1]}({number})"))
    elif (array := np.asarray(value)).dtype.kind in "biuf":
        yield names, array


def _hdf5_variables(group: h5py.Group, names: tuple[str, ...] = ()) -> Iterator[_Variable]:
    for name in group:
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue
        item = group[name]
        if isinstance(item, h5py.Group):
            if len(names) < MAX_DEPTH and "MATLAB_sparse" not in item.attrs:
                yield from _hdf5_variables(item, (*names, name))
        # Text, objects and empty arrays are stored as integers too.
        elif (
            item.dtype.kind in "biuf"
            and _NUMBER_CLASS.fullmatch(np.bytes_(item.attrs.get("MATLAB_class", b"double")))
            and not item.attrs.get("MATLAB_empty")
            and not (item.external or item.is_virtual)
        ):
            yield (*names, name), item


def _series(path: Path, variables: list[_Variable]) -> list[Series]:
    rates: dict[tuple[str, ...], set[float]] = {}
    for names, array in variables:
        if array.size == 1 and (match := _RATE.fullmatch(column_key(names[-1]))):
            rates.setdefault(names[:-1], set()).add(float(array[()].item()) * (1000 if match["kilo"] else 1))
    timed = any(is_time(names[-1]) and array.size > 1 for names, array in variables)
    found = []
    for names, array in variables:
        if array.size < 2 or array.ndim > 2:
            continue
        group, name, length = "/".join(names[:-1]), names[-1], max(array.shape)
        width, rate_hz = array.size // length, _rate_hz(path, rates, names)
        if width > MAX_CHANNELS:
            raise InputError(
                f"{path}: {name} is {length} by {width}, and the limit is {MAX_CHANNELS} channels; "
                "save the signals without it, with a column for each channel"
            )
        source = array if isinstance(array, np.ndarray) else array.name
        columns = [partial(_pieces, source, column) for column in range(width)]
        if width > 1 and not timed and counts_evenly(next(_pieces(array, 0, None)).astype(float)):
            found.append(Series(group, "time", length, rate_hz, columns.pop(0)))
        for number, pieces in enumerate(columns, 1):
            label, matrix = (f"{name}_{number}", name) if width > 1 else (name, "")
            found.append(Series(group, label, length, rate_hz, pieces, matrix))
    if not found:
        raise InputError(
            f"{path}: there are no samples; save the signals as vectors or a matrix of real numbers, "
            "not as a table, timetable or cell array"
        )
    return found


def _rate_hz(path: Path, rates: dict[tuple[str, ...], set[float]], names: tuple[str, ...]) -> float | None:
    """The rate in the nearest struct around a variable, or else the file's."""
    around = (rates[names[:depth]] for depth in reversed(range(len(names))) if names[:depth] in rates)
    stated = next(around, None) or set().union(*rates.values())
    if len(stated) > 1:
        raise InputError(f"{path}: states {len(stated)} sample rates for {names[-1]}; keep one, named fs")
    return next((rate_hz for rate_hz in stated if rate_hz > 0), None)


def _pieces(source: Any, column: int, file: h5py.File | None) -> Iterator[NDArray[Any]]:
    """Samples run along the longer axis, so it does not matter that HDF5 has the axes reversed."""
    array = file[source] if file is not None else source
    for start in range(0, max(array.shape), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        if array.ndim == 1:
            yield array[rows]
        else:
            yield array[rows, column] if array.shape[0] > array.shape[1] else array[column, rows]
