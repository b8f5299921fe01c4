"""Arrow tables, from Parquet, text or pandas: a column a channel."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from wearflow.recordings.columns import BLOCK_ROWS, Block, Column, Columns, Kind, Labels
from wearflow.tables.table import column_key

_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def table_columns(table: pa.Table) -> Columns:
    return arrow_columns(
        table.schema, lambda at: (b.columns for b in table.select(at).to_batches(BLOCK_ROWS))
    )


def as_block(arrays: Sequence[pa.Array], labels: Labels) -> Block:
    """NaN for nulls, seconds for dates, and codes for text."""
    block = np.empty((len(arrays), len(arrays[0])))
    for row, array in zip(block, arrays, strict=True):
        if _is_text(array.type):
            coded = array.dictionary_encode()
            codes = np.append(labels.codes(coded.dictionary.to_pylist()), np.nan)
            row[:] = codes[_floats(coded.indices, null=-1).astype(int)]
        elif _is_date(array.type):
            row[:] = _floats(array.view(pa.int64())) / _TICKS_PER_SECOND[array.type.unit]
        else:
            row[:] = _floats(array)
    return block


def _floats(array: pa.Array, null: float = np.nan) -> Block:
    """Through the array's buffers, as `to_numpy` would import pandas, which takes a third of a second."""
    array = array if array.type == pa.float64() else array.cast(pa.float64(), safe=False)
    validity, data = array.buffers()
    part = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, np.float64, part.stop)[part]
    if not array.null_count:
        return values
    return np.where(np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[part], values, null)


def arrow_columns(schema: pa.Schema, batches: Callable[[Sequence[int]], Iterable[list[pa.Array]]]) -> Columns:
    labels = Labels()

    def read(positions: Sequence[int]) -> Iterator[Block]:
        return (as_block(arrays, labels) for arrays in batches(positions) if len(arrays[0]))

    columns = tuple(Column(" ".join(field.name.split()), kind=_kind(field)) for field in schema)
    return Columns(columns, read, labels=labels)


def _kind(field: pa.Field) -> Kind:
    if _is_date(field.type):
        return "date"
    if pa.types.is_floating(field.type) or pa.types.is_integer(field.type) or pa.types.is_decimal(field.type):
        return "number"
    if _is_text(field.type) and column_key(field.name) == "operation":
        return "label"
    return "flag" if pa.types.is_boolean(field.type) else "text"


def _is_date(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_duration(kind)


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_dictionary(kind)
