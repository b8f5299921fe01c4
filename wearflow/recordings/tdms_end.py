"""Where the data of a TDMS file ends. After a crash, the file may stop short or go on with zeros."""

import io
import os
import struct
from pathlib import Path
from typing import BinaryIO

_LEAD_IN_BYTES = 28
_BIG_ENDIAN = 1 << 6
_STEP_BYTES = 1 << 20


def data_end(path: Path) -> tuple[int, bool]:
    """How many of the file's bytes were really written, and whether it was cut off."""
    with path.open("rb") as file:
        size, at = file.seek(0, os.SEEK_END), 0
        while at + _LEAD_IN_BYTES <= size:
            file.seek(at)
            lead_in = file.read(_LEAD_IN_BYTES)
            if not lead_in.startswith(b"TDSm"):
                break
            (length,) = struct.unpack_from(">Q" if lead_in[4] & _BIG_ENDIAN else "<Q", lead_in, 12)
            if at + _LEAD_IN_BYTES + length > size:  # a segment that was never closed states all ones
                break
            at += _LEAD_IN_BYTES + length
        return _before_zeros(file, at, size), at < size


def _before_zeros(file: BinaryIO, start: int, end: int) -> int:
    while end > start:
        begin = file.seek(max(start, end - _STEP_BYTES))
        if written := len(file.read(end - begin).rstrip(b"\0")):
            return begin + written
        end = begin
    return start


def open_start(path: Path, size: int) -> BinaryIO:
    """A file that seems to end after `size` bytes."""
    return path.open("rb") if path.stat().st_size == size else io.BufferedReader(_FileStart(path, size))


class _FileStart(io.FileIO):
    def __init__(self, path: Path, size: int) -> None:
        super().__init__(path)
        self._size = size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return super().seek(self._size + offset) if whence == os.SEEK_END else super().seek(offset, whence)

    def readinto(self, buffer: "memoryview | bytearray") -> int:  # type: ignore[override]
        return super().readinto(memoryview(buffer)[: max(self._size - self.tell(), 0)])
