"""MATLAB files: v5 is loaded whole, and v7.3, which is HDF5, is streamed."""

import math
import pickle
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import loky
import numpy as np
import scipy.io

from wearflow.errors import InputError
from wearflow.recordings.columns import Columns, ReadOptions
from wearflow.recordings.hdf5 import hdf5_columns
from wearflow.recordings.series import series_columns
from wearflow.recordings.variables import MAX_DEPTH, Variable, series_of

MAX_V5_BYTES = 1_000_000_000


def matlab_columns(path: Path, options: ReadOptions) -> Columns:
    try:
        if h5py.is_hdf5(path):
            return hdf5_columns(path, options)
        variables = list(_v5_variables(_load_v5(path)))
    except InputError:
        raise
    except Exception as error:  # on a damaged file, SciPy raises errors of nearly every kind
        raise InputError(f"{path}: cannot be read as a MATLAB file ({error}); save it again") from error
    return series_columns(path, series_of(path, variables), options, nullcontext)


def _load_v5(path: Path) -> dict[str, Any]:
    shapes = (shape for _, shape, _ in _apart(scipy.io.whosmat, path))
    if max(path.stat().st_size, 8 * sum(map(math.prod, shapes))) > MAX_V5_BYTES:
        raise InputError(f"{path}: over {MAX_V5_BYTES / 1e9:g} GB once loaded; save it with -v7.3")
    loaded = _apart(partial(scipy.io.loadmat, simplify_cells=True), path)
    return {name: value for name, value in loaded.items() if not name.startswith("__")}


def _apart(read: Callable[[str], Any], path: Path) -> Any:
    """In another process, because one wrong byte can crash SciPy's reader, and `acquire` with it."""
    helper = loky.get_reusable_executor(max_workers=1, env={"PYTHONFAULTHANDLER": ""})  # no stack dump
    with TemporaryDirectory() as folder:  # through the pipe, time would grow faster than the size
        result = Path(folder, "result")
        try:
            helper.submit(_read_into, read, str(path.resolve()), result).result()
        except loky.BrokenProcessPool:
            raise InputError(f"{path}: the MATLAB file is damaged; save it again") from None
        with result.open("rb") as stream:
            return pickle.load(stream)


def _read_into(read: Callable[[str], Any], path: str, result: Path) -> None:
    with result.open("wb") as stream:
        pickle.dump(read(path), stream, pickle.HIGHEST_PROTOCOL)


def _v5_variables(value: Any, names: tuple[str, ...] = ()) -> Iterator[Variable]:
    if len(names) > MAX_DEPTH or isinstance(value, scipy.io.matlab.MatlabOpaque):
        return
    if isinstance(value, dict):
        for name, field in value.items():
            yield from _v5_variables(field, (*names, name))
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        items = value if isinstance(value, list) else list(value.flat)
        if items and all(isinstance(item, str) for item in items):
            yield Variable.of(names, np.array(items))
            return
        for number, item in enumerate(items, 1):
            yield from _v5_variables(item, (*names[:-1], f"{names[-1]}({number})"))
    elif (array := np.asarray(value)).dtype.kind in "biufU":
        yield Variable.of(names, array)
