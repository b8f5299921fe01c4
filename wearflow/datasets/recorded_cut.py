"""One cut of a dataset's signals, with the operation and the part that its rows name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wearflow.errors import InputError
from wearflow.recordings.columns import Columns, ReadOptions
from wearflow.recordings.recording import Recording, recording_from
from wearflow.records.base import MAX_CUT
from wearflow.tables.table import column_key
from wearflow.tables.text import check_decoded


@dataclass(frozen=True)
class RecordedCut:
    cut: int
    recording: Recording
    operation: str | None
    part: int | None


def recorded_cut(
    path: Path, cut: int, columns: Columns, rate_hz: float | None, options: ReadOptions
) -> RecordedCut:
    recording = recording_from(path, columns, rate_hz, options)
    keys = list(map(column_key, columns.names))
    positions = [keys.index(key) for key in ("operation", "part") if key in keys]
    if "part" in keys and columns.columns[keys.index("part")].kind != "number":
        positions.pop()  # the part's name, not its count
    seen: dict[int, set[float]] = {at: set() for at in positions}
    for block in columns.read(positions) if positions else ():
        for at, row in zip(positions, block, strict=True):
            seen[at].update(np.unique(row[~np.isnan(row)]).tolist())
    for at, values in seen.items():
        if len(values) > 1:
            raise InputError(f"{path}: has more than one {keys[at]}; give each a cut of its own")
    found = {keys[at]: (columns.columns[at], values.pop()) for at, values in seen.items() if values}

    operation, part = None, None
    if "operation" in found:
        column, code = found["operation"]
        operation = columns.labels.name(code) if column.kind == "label" else f"{code:.12g}"
        check_decoded(f"{path}, column {column.name!r}", operation)
    if "part" in found:
        number = found["part"][1]
        if not (0 <= number <= MAX_CUT and number.is_integer()):
            raise InputError(f"{path}: {number:g} is not a part number; count parts 1, 2, 3, …")
        part = int(number)
    return RecordedCut(cut, recording, operation, part)
