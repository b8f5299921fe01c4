"""Keeps a text file's parsed blocks, as a recording is read more than once and parsing takes most time."""

import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from wearflow.recordings.columns import Block

MAX_MEMORY_BYTES = 16_000_000


def cached(path: Path, read: Callable[[], Iterator[Block]], signals: int) -> Callable[[], Iterator[Block]]:
    """Reads all blocks now. They stay in memory if few, and otherwise in a temporary file.

    The first rows are `signals`, which are kept in the single precision that samples have anyway.
    """
    store = SpooledTemporaryFile(MAX_MEMORY_BYTES)  # noqa: SIM115  it lives as long as `again`
    places: list[tuple[int, tuple[int, ...]]] = []

    def again() -> Iterator[Block]:
        for offset, shape in places:
            block, samples = np.empty(shape), np.empty((signals, shape[1]), np.float32)
            store.seek(offset)
            store.readinto(samples.data)
            store.readinto(block[signals:].data)
            block[:signals] = samples
            yield block

    weakref.finalize(again, store.close)
    try:
        for block in read():
            if block.size:
                places.append((store.tell(), block.shape))
                with np.errstate(over="ignore"):  # an overload mark may become infinite: a gap all the same
                    store.write(np.ascontiguousarray(block[:signals], np.float32).data)
                store.write(np.ascontiguousarray(block[signals:]).data)
        store.flush()
    except OSError as error:
        raise OSError(
            error.errno, f"{error.strerror}; set TMPDIR to a folder with room for this file", str(path)
        ) from error
    return again
