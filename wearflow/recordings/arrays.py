"""NumPy arrays, in memory or in .npy files, and pandas DataFrames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.arrow import table_columns
from wearflow.recordings.columns import BLOCK_ROWS, Block, Column, Columns, ReadOptions


def memory_columns(path: Path, samples: Any) -> Columns:
    import pandas as pd  # slow to import, and no file needs it

    try:
        if not isinstance(samples, pd.DataFrame | pd.Series):
            masked = np.ma.isMaskedArray(samples)
            return _array_columns(
                path, samples.astype(float).filled(np.nan) if masked else np.asarray(samples)
            )
        frame = pd.DataFrame(samples)
        timed = frame.index.name is not None or frame.index.nlevels > 1 or frame.index.dtype.kind in "mM"
        frame = frame.reset_index(drop=not timed)
        arrays = [pa.array(column, from_pandas=True) for _, column in frame.items()]
        columns = table_columns(pa.table(arrays, names=list(map(str, frame.columns))))
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: give columns that each hold numbers alone ({error})") from error
    if isinstance(frame.columns, pd.RangeIndex):  # those of a bare array
        places = (replace(column, name=str(at + 1)) for at, column in enumerate(columns.columns))
        return replace(columns, columns=tuple(places), named=False)
    return columns


def npy_columns(path: Path, options: ReadOptions) -> Columns:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: cannot be read as an array of numbers ({error}); save it again") from error
    return _array_columns(path, array)


def _array_columns(path: Path, array: NDArray[Any]) -> Columns:
    if array.dtype.names and array.ndim == 1:
        return table_columns(pa.table({name: array[name] for name in array.dtype.names}))
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"{path}: an array of {array.dtype} with the shape {array.shape} is no recording; "
            "give real numbers, with a column for each channel"
        )
    rows = np.atleast_2d(array)
    rows = rows.T if len(rows) >= rows.shape[1] else rows

    def read(positions: Sequence[int]) -> Iterator[Block]:
        for start in range(0, rows.shape[1], BLOCK_ROWS):
            yield np.array([rows[at, start : start + BLOCK_ROWS] for at in positions], np.float64)

    return Columns(tuple(Column(str(at + 1)) for at in range(len(rows))), read, named=False)
