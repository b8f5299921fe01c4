"""NI TDMS, with NI's scaling applied."""

import logging
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.columns import Column, Columns, Kind, ReadOptions
from wearflow.recordings.names import seconds_in
from wearflow.recordings.series import Series, series_columns
from wearflow.recordings.tdms_end import data_end, open_start
from wearflow.tables.table import column_key

_KINDS: dict[str, Kind] = {"M": "date", "O": "label"}
_DAMAGE = (
    OSError,
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    RuntimeError,
    OverflowError,
    MemoryError,
    struct.error,
)

log_manager.set_level(logging.ERROR)  # we report what it warns of, with the file's name


def tdms_columns(path: Path, options: ReadOptions) -> Columns:
    size, truncated = data_end(path)
    opened = partial(_open, path, size)
    with opened() as file:
        found = [
            _series(path, channel)
            for group in file.groups()
            for channel in group.channels()
            if channel.dtype.kind in "biufM" or column_key(channel.name) == "operation"
        ]
    columns = series_columns(path, found, options, opened, truncated)
    return replace(columns, rate_is_default=columns.stated_rate_hz == 1)  # LabVIEW's step until it is set


@contextmanager
def _open(path: Path, size: int) -> Iterator[TdmsFile]:
    try:
        # Given a path, npTDMS would trust the .tdms_index beside it, which may be stale.
        with open_start(path, size) as stream, TdmsFile.open(stream) as file:
            yield file
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path}: cannot be read as TDMS ({error}); copy or export it again") from error


def _series(path: Path, channel: TdmsChannel) -> Series:
    group, properties = channel.group_name, channel.properties
    pieces = partial(_pieces, path, group, channel.name)
    step_s = float(properties.get("wf_increment", 0)) * (
        seconds_in(properties.get("wf_xunit_string") or "s") or 0
    )
    rate_hz = float(f"{1 / step_s:.12g}") if 0 < step_s < math.inf else None
    kind = _KINDS.get(channel.dtype.kind, "number")
    column = Column(" ".join(channel.name.split()), str(properties.get("unit_string", "")), kind)
    return Series(group, column, len(channel), rate_hz, pieces)


def _pieces(path: Path, group: str, name: str, file: TdmsFile) -> Iterator[NDArray[Any]]:
    channel = file[group][name]
    if channel.properties.get("wf_xunit_string") == "Hz":
        raise InputError(f"{path}: {group}/{name} is a spectrum; choose the signal itself with --channels")
    _check_scaling(path, channel, [channel.properties, file[group].properties, file.properties])
    # Not read_data(offset, length), which reads a large chunk anew for each part of it.
    for chunk in channel.data_chunks():
        values = np.asarray(chunk[:])
        yield (
            (values - np.datetime64(0, "s")) / np.timedelta64(1, "s") if values.dtype.kind == "M" else values
        )


def _check_scaling(path: Path, channel: TdmsChannel, levels: list[dict[str, Any]]) -> None:
    """For a scale that it does not know, npTDMS hands over raw counts."""
    for properties in levels:
        kinds = [str(kind) for key, kind in properties.items() if key.endswith("]_Scale_Type")]
        pending = (
            properties.get("NI_Scaling_Status") != "scaled" and properties.get("NI_Number_Of_Scales") != 0
        )
        if kinds and pending and get_scaling(properties, {}, {}) is None:
            raise InputError(
                f"{path}: {channel.name} has a scale that cannot be applied ({', '.join(kinds)}); "
                "export it with scaled values"
            )
