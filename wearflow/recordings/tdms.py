"""NI TDMS, with NI's scaling applied."""

import logging
import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.columns import Columns, seconds_per_unit
from wearflow.recordings.series import Series, series_columns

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


def tdms_columns(path: Path, channels: Sequence[str]) -> Columns:
    with _open(path) as file:
        found = [
            _series(path, channel)
            for group in file.groups()
            for channel in group.channels()
            if channel.dtype.kind in "biufM"
        ]
        truncated = file.file_status.incomplete_final_segment
    return series_columns(path, found, channels, partial(_open, path), truncated)


@contextmanager
def _open(path: Path) -> Iterator[TdmsFile]:
    try:
        # Given a path, npTDMS would trust the .tdms_index beside it, which may be stale.
        with path.open("rb") as stream, TdmsFile.open(stream) as file:
            yield file
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path}: cannot be read as TDMS ({error}); copy or export it again") from error


def _series(path: Path, channel: TdmsChannel) -> Series:
    group, properties = channel.group_name, channel.properties
    pieces = partial(_pieces, path, group, channel.name)
    if channel.dtype.kind == "M":
        return Series(group, "time_s", len(channel), None, pieces)
    step_s = float(properties.get("wf_increment", 0)) * (_x_unit_s(channel) or 0)
    rate_hz = float(f"{1 / step_s:.12g}") if 0 < step_s < math.inf else None
    name = " ".join(channel.name.split())
    return Series(group, name, len(channel), rate_hz, pieces, time_unit=properties.get("unit_string"))


def _x_unit_s(channel: TdmsChannel) -> float | None:
    return seconds_per_unit("", channel.properties.get("wf_xunit_string") or "s")


def _pieces(path: Path, group: str, name: str, file: TdmsFile) -> Iterator[NDArray[Any]]:
    channel = file[group][name]
    if channel.properties.get("wf_xunit_string") == "Hz":
        raise InputError(f"{path}: {group}/{name} is a spectrum; choose the signal itself with --channels")
    _check_scaling(path, channel, [channel.properties, file[group].properties, file.properties])
    # Not read_data(offset, length), which reads a large chunk anew for each part of it.
    for chunk in channel.data_chunks():
        values = chunk[:]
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
