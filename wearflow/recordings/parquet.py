"""Parquet: a column a channel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from wearflow.errors import InputError
from wearflow.recordings.arrow import arrow_columns
from wearflow.recordings.columns import BLOCK_ROWS, Columns, ReadOptions


def parquet_columns(path: Path, options: ReadOptions) -> Columns:
    with _open(path) as file:
        schema = file.schema_arrow
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"{path}: two columns are named {max(schema.names, key=schema.names.count)!r}")

    def batches(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        names = [schema.names[at] for at in positions]
        with _open(path) as file:
            for batch in file.iter_batches(BLOCK_ROWS, columns=list(dict.fromkeys(names)), use_threads=False):
                yield [batch.column(name) for name in names]

    return arrow_columns(schema, batches)


@contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Streamed, as a row group may be the whole file.
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot be read as Parquet ({error}); write the file again") from error
