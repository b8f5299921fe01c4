"""`wearflow.frames`: encoded photos, cut into parts that fit a broker with default limits.

A part is `WFF1`, the header's bytes as a little-endian uint32, the header as JSON, then a slice of the file.
"""

import hashlib
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from wearflow.errors import InputError
from wearflow.records.base import CutNumber, Name, Record, Time, derive_id

MAX_FRAME_BYTES = 100_000_000
PART_BYTES = 900_000
MAX_PIXEL_SIZE_UM = 100_000

_MAGIC = b"WFF1"
_PREFIX = struct.Struct("<4sI")
_MAX_HEADER_BYTES = 16_384

Kind = Literal["insert", "microtool"]


class FrameStamp(Record):
    """What a photo shows."""

    tool: Name
    tool_type: Name | None = None
    machine: Name | None = None
    kind: Kind | None = Field(None, description="If null, the model whose training photos look most alike.")
    time: Time
    cut: CutNumber | None = Field(None, description="The tool's last cut before the photo, where known.")
    inspection: Name = Field(description="The same for all edges photographed at one stop.")
    edge: int = Field(1, ge=1, le=100_000)
    pixel_size_um: float | None = Field(None, gt=0, le=MAX_PIXEL_SIZE_UM)
    file: str | None = Field(None, max_length=1000, description="A name for people.")


class PartHeader(FrameStamp):
    sha256: str = Field(pattern="^[0-9a-f]{64}$", description="Of the whole file.")
    part: int = Field(0, ge=0)
    parts: int = Field(1, ge=1, le=10_000)

    @model_validator(mode="after")
    def _part_exists(self) -> Self:
        if self.part >= self.parts:
            raise ValueError(f"there is no part {self.part} among {self.parts}; they count from 0")
        return self

    @property
    def frame_id(self) -> str:
        return derive_id("frame", self.tool, self.inspection, self.edge, self.time.isoformat(), self.sha256)


@dataclass(frozen=True, slots=True)
class FramePart:
    """A slice of a photo's file; all of it once the parts are joined."""

    header: PartHeader
    data: bytes


def encode_frame(stamp: FrameStamp, file: bytes) -> Iterator[bytes]:
    if not 0 < len(file) <= MAX_FRAME_BYTES:
        raise InputError(f"the file is {'over the limit of 100 MB' if file else 'empty'}")
    starts = range(0, len(file), PART_BYTES)
    sha256 = hashlib.sha256(file).hexdigest()
    for part, start in enumerate(starts):
        header = PartHeader(**dict(stamp), sha256=sha256, part=part, parts=len(starts))
        text = header.model_dump_json().encode()
        yield _PREFIX.pack(_MAGIC, len(text)) + text + file[start : start + PART_BYTES]


def decode_part(value: bytes) -> FramePart:
    """Raises `ValueError` with the reason."""
    if len(value) < _PREFIX.size or not value.startswith(_MAGIC):
        raise InputError("not a part of a frame, which would start with WFF1")
    header_bytes = _PREFIX.unpack_from(value)[1]
    body_at = _PREFIX.size + header_bytes
    if header_bytes > _MAX_HEADER_BYTES or body_at >= len(value):
        raise InputError(f"the part is truncated, or its header is over {_MAX_HEADER_BYTES} bytes")
    return FramePart(PartHeader.model_validate_json(value[_PREFIX.size : body_at]), value[body_at:])
