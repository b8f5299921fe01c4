"""Opens a recording in any format that we know, or makes one of an array or a DataFrame."""

import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from wearflow.errors import InputError
from wearflow.recordings.arrays import memory_columns
from wearflow.recordings.columns import Columns, ReadOptions
from wearflow.recordings.recording import Recording, recording_from

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

__all__ = ["FORMATS", "Recording", "open_recording", "read_columns", "recording_of"]

_TEXT = "csv_layout:csv_columns"
# Imported on first use, as some formats' libraries would double the time that every command takes to start.
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc", ".xlsx"), _TEXT),
    ".lvm": "lvm:lvm_columns",
    ".tdms": "tdms:tdms_columns",
    ".mat": "matlab:matlab_columns",
    **dict.fromkeys((".h5", ".hdf5"), "hdf5:hdf5_columns"),
    ".parquet": "parquet:parquet_columns",
    ".npy": "arrays:npy_columns",
    **dict.fromkeys((".wav", ".flac"), "sound:sound_columns"),
}


def read_columns(path: Path, options: ReadOptions, like: Columns | None = None) -> Columns:
    """A file with any other extension is read as text. It may be laid out `like` one that was read before."""
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a recording' if path.is_dir() else 'no such file'}")
    reader = FORMATS.get(path.suffix.lower(), _TEXT)
    if reader == _TEXT and like and like.alike and (columns := like.alike(path)):
        return columns
    return pkgutil.resolve_name(f"{__package__}.{reader}")(path, options)


def open_recording(
    path: Path,
    rate_hz: float | None = None,
    channels: "Sequence[str]" = (),
    *,
    lines: "Sequence[str]" = (),
    time_column: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
) -> Recording:
    """Opens a file of samples, as in `open_recording(Path("slot.csv"), channels=["Fx", "Fy"])`.

    Args:
        rate_hz: Needed where the file does not say it.
        channels: Picks and orders columns by name, also ones that are not signals. In TDMS, MATLAB and HDF5
            files it may also hold `group/channel`, or the name of a group, struct or matrix.
        lines: Columns to read after the signals, such as a gate.
        time_column: The name of the time column, or its place from 1, or `none`.
        header_row: The line of a text file that has the names, from 1; 0 if none has.
        encoding: Of a text file that is not UTF-8.
    """
    options = ReadOptions(channels, lines, time_column, header_row, encoding)
    return recording_from(path, read_columns(path, options), rate_hz, options)


def recording_of(
    samples: "ArrayLike | pd.DataFrame | pd.Series[float]",
    rate_hz: float | None = None,
    channels: "Sequence[str]" = (),
    *,
    lines: "Sequence[str]" = (),
    time_column: str | None = None,
) -> Recording:
    """Makes a recording of samples in memory, as in `recording_of(frame, 10_000)`.

    The columns follow the rules for a file, and the other arguments are those of `open_recording`. An array
    has its samples along its longer axis. A DataFrame's index counts as a column if it has a name, or times.
    """
    path, options = Path("samples"), ReadOptions(channels, lines, time_column)
    return replace(recording_from(path, memory_columns(path, samples), rate_hz, options), in_memory=True)
