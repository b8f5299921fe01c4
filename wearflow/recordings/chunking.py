"""Turns recordings into the chunks that a live instrument would send."""

import hashlib
from collections.abc import Generator, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from wearflow.errors import InputError, explain
from wearflow.recordings.recording import Recording
from wearflow.records.base import EARLIEST_TIME, LATEST_TIME, derive_id
from wearflow.records.samples import MAX_HEADER_BYTES, MAX_SAMPLE_VALUE, ChunkHeader, SampleChunk, Samples

CHUNK_S = 0.1
MIN_CHUNK_SAMPLES = 1024
MAX_ENCODED_BYTES = 900_000  # a broker with default limits takes 1 MB


def recording_chunks(
    recording: Recording, spindle_rpm: float | None = None, flutes: int | None = None
) -> Iterator[SampleChunk]:
    """One stream with no cut numbers, so that the cuts are found in the signal."""
    name = "".join(filter(str.isprintable, recording.path.stem))[:200] or "recording"
    yield from stamped_chunks(
        recording,
        machine=name,
        tool=name,
        stream=derive_id(file_digest(recording.path), repr((recording.rate_hz, spindle_rpm, flutes))),
        conditions={} if spindle_rpm is None else {"spindle_rpm": spindle_rpm},
        flutes=flutes,
        first_sample=0,
        time=EARLIEST_TIME,
        end_of_stream=True,
    )


def stamped_chunks(recording: Recording, **fields: Any) -> Generator[SampleChunk, None, int]:
    """Chunks with these header `fields`, and returns how many samples they span, gaps included.

    `first_sample` and `time` are those of the recording's start. The flags go on the last chunk.
    """
    try:
        start = ChunkHeader(sample_rate_hz=recording.rate_hz, channels=recording.channels, **fields)
    except ValidationError as error:
        raise InputError(f"{recording.path}: {explain(error)}") from error

    def chunk(offset: int, samples: Samples, **flags: bool) -> SampleChunk:
        time = start.time + timedelta(seconds=offset / recording.rate_hz)
        if time >= LATEST_TIME:
            raise InputError(f"{recording.path}: the signal would last a century; check the sample rate")
        place = {"first_sample": start.first_sample + offset, "time": time}
        return SampleChunk(start.model_copy(update=place | flags), samples)

    held = None
    for piece in _pieces(recording):
        if held:
            yield chunk(*held, end_of_cut=False, end_of_stream=False)
        held = piece
    if held is None:
        raise InputError(
            f"{recording.path}: no row has a valid number in all of {', '.join(recording.channels)}; "
            "export the channels side by side, at one rate"
        )
    yield chunk(*held)
    return held[0] + held[1].shape[1]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def _pieces(recording: Recording) -> Iterator[tuple[int, Samples]]:
    """Unbroken stretches of one chunk each, with their offsets. How the file was read leaves no trace."""
    most = (MAX_ENCODED_BYTES - MAX_HEADER_BYTES - 16) // (4 * len(recording.channels))
    size = min(max(round(CHUNK_S * recording.rate_hz), MIN_CHUNK_SAMPLES), most)
    offset, pending = 0, np.empty((len(recording.channels), 0), np.float32)
    for run_offset, run in _valid_runs(recording):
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


def _valid_runs(recording: Recording) -> Iterator[tuple[int, Samples]]:
    offset = 0
    for block in recording.blocks():
        valid = (np.abs(block) <= MAX_SAMPLE_VALUE).all(axis=0)
        edges = np.flatnonzero(np.diff(valid, prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2).tolist():
            yield offset + start, block[:, start:stop]
        offset += block.shape[1]
