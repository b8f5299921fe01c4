"""Turns recordings into the chunks that a live instrument would send."""

import hashlib
from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from wearflow.errors import InputError, explain
from wearflow.recordings.gating import Gating, Stretch
from wearflow.recordings.recording import Recording
from wearflow.records.base import EARLIEST_TIME, LATEST_TIME, derive_id
from wearflow.records.samples import MAX_HEADER_BYTES, MAX_SAMPLE_VALUE, ChunkHeader, SampleChunk, Samples

CHUNK_S = 0.1
MIN_CHUNK_SAMPLES = 1024
BULK_SAMPLES = 1 << 15
"""A chunk's size where nothing is live. The results are the same, in a third of the time."""
MAX_ENCODED_BYTES = 900_000  # a broker with default limits takes 1 MB


def recording_chunks(
    recording: Recording,
    spindle_rpm: float | None = None,
    flutes: int | None = None,
    *,
    gate: str | None = None,
    tool_number: str | None = None,
    machine: str | None = None,
    tool: str | None = None,
    time: datetime = EARLIEST_TIME,
    stream: str | None = None,
    size: int | None = None,
) -> Iterator[SampleChunk]:
    """One stream with no cut numbers. The file's name stands in for the machine's and the tool's.

    The stream is named after all of the file's bytes, unless it is given.
    """
    name = "".join(filter(str.isprintable, recording.path.stem))[:180] or "recording"
    said = (recording.rate_hz, recording.channels, spindle_rpm, flutes, tool)
    try:
        gating = Gating(recording.channels, gate, tool_number)
    except InputError as error:
        raise InputError(f"{recording.path}: {error}") from None
    yield from stamped_chunks(
        recording,
        gating,
        size,
        machine=machine or name,
        tool=tool or (f"{machine or name}-T0" if tool_number else name),
        stream=stream or derive_id(_digest(recording), repr((*said, gating.channels))),
        conditions={} if spindle_rpm is None else {"spindle_rpm": spindle_rpm},
        flutes=flutes,
        first_sample=0,
        time=time,
        end_of_stream=True,
    )


def stamped_chunks(
    recording: Recording, gating: Gating | None = None, size: int | None = None, **fields: Any
) -> Generator[SampleChunk, None, int]:
    """Chunks with these header `fields`, and returns how many samples they span, gaps included.

    `first_sample` and `time` are those of the recording's start. The flags go on the last chunk.
    """
    gating = gating or Gating(recording.channels, None, None)
    try:
        roles = {name: role for name, role in recording.roles.items() if name in gating.channels}
        start = ChunkHeader(sample_rate_hz=recording.rate_hz, channels=gating.channels, roles=roles, **fields)
    except ValidationError as error:
        raise InputError(f"{recording.path}: {explain(error)}") from error

    def chunk(offset: int, stretch: Stretch) -> SampleChunk:
        time = start.time + timedelta(seconds=offset / recording.rate_hz)
        if time >= LATEST_TIME:
            raise InputError(f"{recording.path}: the signal would last a century; check the sample rate")
        tool = f"{start.machine[:180]}-T{stretch.tool_number}" if stretch.tool_number else start.tool
        place = {"first_sample": start.first_sample + offset, "time": time}
        said = {"tool": tool, "cutting": stretch.cutting, "end_of_cut": False, "end_of_stream": False}
        return SampleChunk(start.model_copy(update=place | said), stretch.samples)

    held, length = None, 0
    for offset, samples in pieces(recording, size):
        for stretch in gating.split(samples):
            if held:
                yield held
            held = chunk(offset + stretch.offset, stretch)
        length = offset + samples.shape[1]
    if held:
        flags = {"end_of_cut": start.end_of_cut, "end_of_stream": start.end_of_stream}
        yield SampleChunk(held.header.model_copy(update=flags), held.samples)
    return length


def start_time(path: Path, length_s: float) -> datetime:
    """When a recording began, taking it to have been saved as it ended."""
    try:
        saved_s = path.stat().st_mtime
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if not EARLIEST_TIME.timestamp() <= saved_s - length_s <= saved_s < LATEST_TIME.timestamp():
        return EARLIEST_TIME  # archives often give their files a time of 1970 or 1980
    return datetime.fromtimestamp(saved_s - length_s, UTC)


def _digest(recording: Recording) -> str:
    if not recording.in_memory:
        return file_digest(recording.path)
    return derive_id(*(hashlib.sha256(block.data).hexdigest() for block in recording.blocks()))


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def pieces(recording: Recording, size: int | None = None) -> Iterator[tuple[int, Samples]]:
    """Unbroken stretches of one chunk each, with their offsets. How the file was read leaves no trace."""
    most = (MAX_ENCODED_BYTES - MAX_HEADER_BYTES - 16) // (4 * len(recording.channels))
    size = min(size or max(round(CHUNK_S * recording.rate_hz), MIN_CHUNK_SAMPLES), most)
    offset, pending = 0, np.empty((len(recording.channels), 0), np.float32)
    for run_offset, run in _runs_of(recording):
        if run_offset != offset + pending.shape[1]:
            if pending.size:
                yield offset, pending.copy()
            offset, pending = run_offset, pending[:, :0]
        pending = np.concatenate([pending, run], axis=1)
        while pending.shape[1] >= size:
            yield offset, pending[:, :size].copy()
            offset, pending = offset + size, pending[:, size:]
    if pending.size:
        yield offset, pending.copy()
    elif not offset:
        raise InputError(
            f"{recording.path}: no row has a valid number in all of {', '.join(recording.channels)}; "
            "export the channels side by side, or choose with --channels"
        )


def valid_runs(samples: Samples) -> list[tuple[int, Samples]]:
    """The stretches in which every channel has a number, with their offsets."""
    if samples.size and -MAX_SAMPLE_VALUE <= samples.min() <= samples.max() <= MAX_SAMPLE_VALUE:
        return [(0, samples)]
    valid = (np.abs(samples) <= MAX_SAMPLE_VALUE).all(axis=0)
    edges = np.flatnonzero(np.diff(valid, prepend=False, append=False)).reshape(-1, 2)
    return [(start, samples[:, start:stop]) for start, stop in edges.tolist()]


def _runs_of(recording: Recording) -> Iterator[tuple[int, Samples]]:
    offset = 0
    for block in recording.blocks():
        yield from ((offset + start, run) for start, run in valid_runs(block))
        offset += block.shape[1]
