"""WAV and FLAC. Whole-number samples come out between -1 and 1."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import soundfile

from wearflow.errors import InputError
from wearflow.recordings.columns import BLOCK_ROWS, Block, Column, Columns, ReadOptions


def sound_columns(path: Path, options: ReadOptions) -> Columns:
    def read(positions: Sequence[int]) -> Iterator[Block]:
        with _open(path) as file:
            while (block := file.read(BLOCK_ROWS, always_2d=True)).size:
                yield block.T[list(positions)]

    with _open(path) as file:
        columns = tuple(Column(f"sound_{at + 1}") for at in range(file.channels))
        return Columns(columns, read, stated_rate_hz=float(file.samplerate))


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{path}: cannot be read as sound ({error.error_string}); export it again"
        ) from error
