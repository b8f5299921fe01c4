"""Parquet: a column a channel."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wearflow.errors import InputError
from wearflow.recordings.columns import Block, Columns, columns_to_read

BATCH_ROWS = 65_536
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot be read as Parquet ({error}); write the file again") from error


def parquet_columns(path: Path, channels: Sequence[str]) -> Columns:
    def batches() -> Iterator[pa.RecordBatch]:
        with open_parquet(path) as file:
            yield from file.iter_batches(BATCH_ROWS)

    with open_parquet(path) as file:
        return arrow_columns(path, file.schema_arrow, batches, channels)


def arrow_columns(
    path: Path,
    schema: pa.Schema,
    batches: Callable[[], Iterable[pa.RecordBatch]],
    channels: Sequence[str] = (),
) -> Columns:
    names = {}
    for at, field in enumerate(schema):
        if _is_clock(field.type):
            names[at] = "time_s"
        elif _is_number(field.type) or (channels and pa.types.is_boolean(field.type)):
            names[at] = " ".join(field.name.split())
    names, picked = columns_to_read(path, names, channels)

    def read() -> Iterator[Block]:
        for batch in batches():
            block = np.empty((len(names), batch.num_rows))
            for row, at in zip(block, names, strict=True):
                row[:] = as_floats(batch.column(at))
            yield block

    return Columns(tuple(names.values()), read, picked=picked)


def as_floats(column: pa.Array) -> Block:
    """NaN for nulls, and seconds for clocks."""
    if _is_clock(column.type):
        return as_floats(column.cast(pa.int64())) / _TICKS_PER_SECOND[column.type.unit]
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _is_clock(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_duration(kind)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
