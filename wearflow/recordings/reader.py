"""Opens a recording in any format that we know."""

from collections.abc import Callable, Sequence
from pathlib import Path

from wearflow.errors import InputError
from wearflow.recordings.columns import Columns
from wearflow.recordings.csv_layout import csv_columns
from wearflow.recordings.lvm import lvm_columns
from wearflow.recordings.parquet import parquet_columns
from wearflow.recordings.recording import Recording, recording_from

__all__ = ["FORMATS", "Recording", "open_recording"]


def _tdms_columns(path: Path, channels: Sequence[str]) -> Columns:
    # These two formats' libraries would double the time that every command takes to start.
    from wearflow.recordings.tdms import tdms_columns

    return tdms_columns(path, channels)


def _matlab_columns(path: Path, channels: Sequence[str]) -> Columns:
    from wearflow.recordings.matlab import matlab_columns

    return matlab_columns(path, channels)


FORMATS: dict[str, Callable[[Path, Sequence[str]], Columns]] = {
    ".csv": csv_columns,
    ".tsv": csv_columns,
    ".txt": csv_columns,
    ".xlsx": csv_columns,
    ".lvm": lvm_columns,
    ".tdms": _tdms_columns,
    ".mat": _matlab_columns,
    ".parquet": parquet_columns,
}


def open_recording(path: Path, rate_hz: float | None = None, channels: Sequence[str] = ()) -> Recording:
    """`rate_hz` is needed where the file does not say it.

    `channels` picks and orders columns by name, also ones that are not signals, such as a gate. In TDMS and
    MATLAB files it may also hold `group/channel`, or the name of a group, struct or matrix.
    """
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a recording' if path.is_dir() else 'no such file'}")
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: not a known kind of recording; export it as one of {', '.join(FORMATS)}")
    return recording_from(path, FORMATS[path.suffix.lower()](path, channels), rate_hz, channels)
