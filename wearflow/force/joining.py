"""Joins a backlog's chunks, since windowing costs by the chunk and gives the same for chunks of any size."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import numpy as np

from wearflow.records.samples import ChunkHeader, SampleChunk

_MOST_BYTES = 600_000  # larger ones no longer fit a core's own cache
_ROUNDING_S = 1.5e-6
_ENDS = ("end_of_cut", "end_of_stream")
_said = attrgetter(*ChunkHeader.model_fields.keys() - {"first_sample", "time", *_ENDS})


def joined(chunks: Sequence[SampleChunk]) -> Iterator[tuple[int, SampleChunk]]:
    """One machine's chunks, with each run that follows on as one. Each comes with how many it stands for."""
    start = 0
    while start < len(chunks):
        run = _run(chunks, start)
        start += len(run)
        header, last = run[0].header, run[-1].header
        if len(run) == 1:
            yield 1, run[0]
            continue
        if last.end_of_cut or last.end_of_stream:
            header = header.model_copy(update={name: getattr(last, name) for name in _ENDS})
        yield len(run), SampleChunk(header, np.concatenate([chunk.samples for chunk in run], axis=1))


def _run(chunks: Sequence[SampleChunk], start: int) -> Sequence[SampleChunk]:
    """The chunks from `start` on whose headers add nothing to the first one's, but for an end."""
    first = last = chunks[start].header
    said, (width, count), stop = _said(first), chunks[start].samples.shape, start + 1
    while count and stop < len(chunks) and not (last.end_of_cut or last.end_of_stream):
        last, length = chunks[stop].header, chunks[stop].samples.shape[1]
        if (
            last.first_sample != first.first_sample + count
            or not length
            or 4 * width * (count + length) > _MOST_BYTES
            or abs((last.time - first.time).total_seconds() - count / first.sample_rate_hz) > _ROUNDING_S
            or _said(last) != said
        ):
            break
        count, stop = count + length, stop + 1
    return chunks[start:stop]
