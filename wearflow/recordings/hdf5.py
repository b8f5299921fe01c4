"""HDF5, which MATLAB's v7.3 files are too. The samples are streamed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from wearflow.errors import InputError
from wearflow.recordings.columns import Columns, ReadOptions
from wearflow.recordings.series import series_columns
from wearflow.recordings.variables import MAX_DEPTH, Variable, series_of

_NUMBER_CLASS = re.compile(rb"double|single|logical|u?int\d+")


def hdf5_columns(path: Path, options: ReadOptions) -> Columns:
    with _open(path) as file:
        found = series_of(path, list(_variables(file)))
    return series_columns(path, found, options, partial(_open, path))


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read as HDF5 ({error}); save it again") from error


def _variables(group: h5py.Group, names: tuple[str, ...] = ()) -> Iterator[Variable]:
    """Links and external storage, which lead to other files, are not followed."""
    yield from _attributes(group, names)
    for name in group:
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue
        item, own = group[name], (*names, name)
        if isinstance(item, h5py.Group):
            if len(names) < MAX_DEPTH and "MATLAB_sparse" not in item.attrs:
                yield from _variables(item, own)
        elif isinstance(item, h5py.Dataset) and _holds_samples(item):
            yield from _attributes(item, own)
            for field in item.dtype.names or [None]:
                dtype, place = item.dtype[field] if field else item.dtype, (*own, field) if field else own
                if dtype.kind in "biuf" or h5py.check_string_dtype(dtype):
                    take = partial(_take, item.name, field)
                    yield Variable(place, item.shape, take, _unit(item), dtype.kind not in "biuf", item.file)


def _holds_samples(item: h5py.Dataset) -> bool:
    """MATLAB stores text, objects and empty arrays as integers too."""
    numbers = _NUMBER_CLASS.fullmatch(np.bytes_(item.attrs.get("MATLAB_class", b"double")))
    return bool(
        numbers and item.size and not (item.attrs.get("MATLAB_empty") or item.external or item.is_virtual)
    )


def _attributes(item: h5py.HLObject, names: tuple[str, ...]) -> Iterator[Variable]:
    """The single numbers among them, as one may be the sample rate."""
    for name in item.attrs:
        attribute = item.attrs.get_id(name)
        if attribute.dtype.kind in "iuf" and attribute.shape in ((), (1,)):
            yield Variable.of((*names, name), np.asarray(item.attrs[name]))


def _unit(item: h5py.Dataset) -> str:
    unit = next((item.attrs[name] for name in item.attrs if name.lower() in ("unit", "units")), "")
    return unit.decode(errors="ignore") if isinstance(unit, bytes) else unit if isinstance(unit, str) else ""


def _take(name: str, field: str | None, file: h5py.File, index: Any) -> Any:
    return (file[name].fields(field) if field else file[name])[index]
