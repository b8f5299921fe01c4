"""`wearflow.samples`: chunks of raw signal, or whole cuts whose features were measured elsewhere.

A chunk is `WFS1`, the header's bytes and the samples per channel as two uint32, the header as JSON,
then float32 samples, one whole channel after another; all little-endian. A measured cut is plain JSON.
"""

import struct
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import to_json

from wearflow.errors import InputError
from wearflow.records.base import MAX_CUT, Conditions, CutNumber, Frozen, Name, Record, Time
from wearflow.records.roles import Role

MAX_RATE_HZ = 110_000.0  # 100 kHz, with room for devices that round it up to 102.4 kHz
MAX_CHANNELS = 64
MAX_FEATURES = 5_000
MAX_CUTTING_S = 1e7
MAX_HEADER_BYTES = 65_536
MAX_CHUNK_BYTES = 16_000_000
MAX_SAMPLE_VALUE = 1e12  # above any physical unit; instruments write numbers like 9.9e37 for "overload"

_MAGIC = b"WFS1"
_PREFIX = struct.Struct("<4sII")

Samples = NDArray[np.float32]
"""Shape (channels, samples)."""

Features = Annotated[dict[Annotated[str, Field(max_length=300)], float], Field(max_length=MAX_FEATURES)]


class Stamp(Record):
    """Where a signal comes from. Topics have no common order, so every message carries all of it."""

    machine: Name
    stream: Name = Field(description="New at each start of acquisition.")
    tool: Name = Field(description="The physical tool, not its pocket or T-number.")
    tool_type: Name | None = Field(None, description="Picks the model and the wear limit.")
    conditions: Conditions = Field({}, description="Cutting conditions where known, such as spindle_rpm.")
    cut: CutNumber | None = Field(None, description="Counts this tool's cuts from 1, where known.")
    operation: Name | None = Field(None, description="The cut's place in the part program, where known.")
    part: int | None = Field(
        None, ge=0, le=MAX_CUT, description="Counts runs of the part program, where known."
    )
    roles: dict[Name, Role] = Field(
        {}, max_length=MAX_FEATURES, description="By channel. One that is left out is guessed from its name."
    )
    age_unknown: bool = Field(False, description="The tool was already in use when it was first seen.")
    first_sample: int = Field(ge=0, lt=2**53, description="Index within the stream.")
    time: Time = Field(description="Of the first sample.")


class ChunkHeader(Stamp):
    """The JSON header of a binary chunk."""

    sample_rate_hz: float = Field(ge=0.01, le=MAX_RATE_HZ)
    channels: tuple[Name, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    flutes: int | None = Field(None, ge=1, le=200)
    cutting: bool | None = Field(
        None, description="From a gate signal, where there is one and no cut number."
    )
    feed_hold: bool = Field(False, description="The control has stopped the feed, so air is no broken tool.")
    clipped: tuple[Name, ...] = Field(
        (), max_length=MAX_CHANNELS, description="Channels at the end of their range."
    )
    zeroed: bool = Field(False, description="The sender has subtracted the forces' level in air already.")
    end_of_cut: bool = False
    end_of_stream: bool = False

    @model_validator(mode="after")
    def _distinct_channels(self) -> Self:
        if len(set(self.channels)) < len(self.channels):
            raise ValueError("two channels have the same name")
        return self


@dataclass(frozen=True, slots=True)
class SampleChunk:
    """A stretch of all channels. It may hold no samples, only to carry a flag."""

    header: ChunkHeader
    samples: Samples


class Preview(Frozen):
    """A thinned signal for display: each channel's lowest and highest value in equal steps of time."""

    start_s: float = Field(
        description="Of the first step, from the cut's start; negative where air is shown."
    )
    step_s: float
    low: dict[Name, Annotated[list[float], Field(max_length=256)]] = Field(max_length=MAX_CHANNELS)
    high: dict[Name, Annotated[list[float], Field(max_length=256)]] = Field(max_length=MAX_CHANNELS)


class MeasuredCut(Stamp):
    """One whole cut, reduced to its features."""

    start_s: float = Field(0.0, ge=0, description="From the stream's sample 0.")
    end_s: float = Field(0.0, ge=0)
    cutting_s: float | None = Field(
        None, ge=0, le=MAX_CUTTING_S, description="How long it cut; null if unknown."
    )
    sample_rate_hz: float | None = Field(None, gt=0, description="Of the samples behind the features.")
    zeroed: bool | None = Field(
        None, description="Whether the level in air was subtracted; null if unknown, or no channel needs it."
    )
    missing_samples: int = Field(0, ge=0, description="Lost inside the cut. No feature spans a gap.")
    truncated: bool = Field(False, description="A gap hides the cut's true start or end.")
    clipped: tuple[Name, ...] = Field((), max_length=MAX_CHANNELS, description="Channels that clipped in it.")
    in_band: bool | None = Field(
        None, description="Whether it stayed inside its operation's band; null if it was not compared."
    )
    features: Features
    floors: dict[Name, Annotated[float, Field(gt=0)]] = Field(
        {},
        max_length=MAX_CHANNELS,
        description="By channel: the level below which it is too coarse to show wear, as in whole percent.",
    )
    preview: Preview | None = None
    recognised: SkipJsonSchema[Name | None] = Field(None, exclude=True)
    """What its operation was named as it was measured, and so in alarms. Only `samples` carries it."""


def encode_samples(message: SampleChunk | MeasuredCut) -> bytes:
    if isinstance(message, MeasuredCut):
        return to_json(dict(message)) if message.recognised else message.model_dump_json().encode()
    header = message.header.model_dump_json().encode()
    header += b" " * (-len(header) % 4)  # aligns the samples, so that readers need no copy
    samples = np.ascontiguousarray(message.samples, "<f4")
    return b"".join((_PREFIX.pack(_MAGIC, len(header), samples.shape[1]), header, samples.tobytes()))


def is_chunk(value: bytes) -> bool:
    return len(value) >= _PREFIX.size and value.startswith(_MAGIC)


def decode_samples(value: bytes) -> SampleChunk | MeasuredCut:
    """The message in `value`. Raises `ValueError` with the reason.

    A chunk's samples are a read-only view of `value`, and are not read: `CutWindower` checks their range.
    """
    if len(value) > MAX_CHUNK_BYTES:
        raise InputError(f"the message has {len(value)} bytes; the limit is {MAX_CHUNK_BYTES}")
    if value.startswith(b"{"):
        return MeasuredCut.model_validate_json(value)
    if not is_chunk(value):
        raise InputError("neither a chunk of samples (it would start with WFS1) nor a JSON cut")
    _, header_bytes, sample_count = _PREFIX.unpack_from(value)
    body_at = _PREFIX.size + header_bytes
    if header_bytes > MAX_HEADER_BYTES:
        raise InputError(f"the header has {header_bytes} bytes; the limit is {MAX_HEADER_BYTES}")
    if body_at > len(value):
        raise InputError("the chunk is truncated inside its header")
    header = ChunkHeader.model_validate_json(value[_PREFIX.size : body_at])
    shape = (len(header.channels), sample_count)
    if len(value) - body_at != 4 * shape[0] * shape[1]:
        raise InputError(
            f"{len(value) - body_at} bytes of samples do not make {shape[0]} channels of {shape[1]} samples"
        )
    return SampleChunk(header, np.frombuffer(value, "<f4", offset=body_at).reshape(shape))
