"""Turns one machine's chunks into measured cuts, whatever their sizes, repeats and gaps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.force.cuts.assembly import AssemblyState, CutAssembler
from wearflow.force.cuts.events import Event, Piece
from wearflow.force.cuts.found import FoundCuts
from wearflow.force.cuts.gated import GatedCuts
from wearflow.force.cuts.numbered import NumberedCuts
from wearflow.force.cuts.observer import CutObserver
from wearflow.force.cuts.stream import CLOCK_TOLERANCE_S, Labels, Stream
from wearflow.force.own_functions import NONE, OwnFunctions
from wearflow.kernels import kernel
from wearflow.records.base import LATEST_TIME
from wearflow.records.samples import MAX_SAMPLE_VALUE, ChunkHeader, MeasuredCut, SampleChunk, Samples

REMEMBERED_STREAMS = 256
_MAX_LEAP_S = 3600.0

Delimiter = NumberedCuts | GatedCuts | FoundCuts


@dataclass(frozen=True)
class WindowState:
    """All that a `CutWindower` keeps between chunks."""

    stream: Stream | None = None
    earlier: dict[str, int] = field(default_factory=dict)
    """Where each earlier stream stopped, oldest first."""
    delimiter: Delimiter | None = None
    assembly: AssemblyState | None = None


class CutWindower:
    """Measures the cuts in one machine's chunks. It reads no clock, so a backlog gives what live data gave.

    It drops repeats and notes gaps. Each chunk's header picks the delimiter: a cut number, a gate or neither.

        windower = CutWindower()  # or CutWindower(state), to carry on from an earlier one's `.state`
        cuts = [cut for chunk in chunks for cut in windower.push(chunk)] + windower.close()
    """

    def __init__(
        self, state: WindowState | None = None, own: OwnFunctions = NONE, observer: CutObserver | None = None
    ) -> None:
        state = state or WindowState()
        self._stream, self._earlier, self._delimiter = state.stream, dict(state.earlier), state.delimiter
        self._own, self._observer = own, observer or CutObserver()
        self._assembler = (
            CutAssembler(state.stream, state.assembly, own, self._observer) if state.stream else None
        )

    @property
    def state(self) -> WindowState:
        assembly = self._assembler.state if self._assembler else None
        return WindowState(self._stream, dict(self._earlier), self._delimiter, assembly)

    def push(self, chunk: SampleChunk) -> list[MeasuredCut]:
        """Returns the cuts that this chunk closes. An `InputError` leaves the state as it was."""
        header, samples, stream = chunk.header, _as_samples(chunk.samples), self._stream
        self._check(header, samples)
        end = header.first_sample + samples.shape[1]
        cuts: list[MeasuredCut] = []
        if stream is None or stream.name != header.stream:
            if end <= self._earlier.get(header.stream, 0) or end == header.first_sample:
                return []
            cuts += self.close()
            stream = self._switch_stream(header)
        if end < stream.next_sample:
            return []
        first_new = max(header.first_sample, stream.next_sample)
        if first_new < end:
            cuts += self._take(stream, header, first_new, samples[:, first_new - end :])
        if header.end_of_cut or header.end_of_stream:
            cuts += self._close(truncated=first_new == end > stream.next_sample, flagged=header.end_of_cut)
        return cuts

    def close(self) -> list[MeasuredCut]:
        """Ends the open cut, as the end of its stream would."""
        return self._close(truncated=False)

    def _close(self, truncated: bool, flagged: bool = False) -> list[MeasuredCut]:
        if self._delimiter is None:
            return []
        self._delimiter, events = self._delimiter.close(truncated, flagged)
        return self._assemble(events)

    def _check(self, header: ChunkHeader, samples: Samples) -> None:
        stream = self._stream
        running = stream if stream and stream.name == header.stream else None
        time_left_s = (LATEST_TIME - header.time).total_seconds() - 2 * CLOCK_TOLERANCE_S
        if samples.ndim != 2 or len(samples) != len(header.channels):
            fault = f"samples of shape {samples.shape} for {len(header.channels)} channels; give a row each"
        elif running and header.sample_rate_hz != running.rate_hz:
            fault = (
                f"the rate changed from {running.rate_hz} to {header.sample_rate_hz} Hz; start a new stream"
            )
        elif running and header.channels != running.channels:
            fault = f"the channels changed from {', '.join(running.channels)}; start a new stream"
        elif not _in_range(samples):
            fault = f"a sample is NaN, infinite or beyond ±{MAX_SAMPLE_VALUE:g}; leave such samples out"
        elif samples.shape[1] / header.sample_rate_hz > time_left_s:
            fault = "the chunk ends after the year 2099; check the sender's clock and rate"
        elif running and header.first_sample > running.next_sample and running.leap_s(header) > _MAX_LEAP_S:
            # Taken at its word, it would make every later chunk look like a repeat.
            fault = "the sample index leaps over an hour ahead of the time; check the sender's counter"
        else:
            return
        raise InputError(
            f"machine {header.machine}, stream {header.stream}, sample {header.first_sample}: {fault}"
        )

    def _switch_stream(self, header: ChunkHeader) -> Stream:
        next_sample = self._earlier.pop(header.stream, 0)
        if self._stream:
            self._earlier[self._stream.name] = self._stream.next_sample
        if len(self._earlier) > REMEMBERED_STREAMS:
            del self._earlier[next(iter(self._earlier))]
        stream = Stream(
            header.machine, header.stream, header.sample_rate_hz, header.channels, next_sample, ()
        )
        self._stream, self._delimiter = stream, None
        assembly = self._assembler.state if self._assembler else None
        self._assembler = CutAssembler(stream, assembly, self._own, self._observer)
        return stream

    def _take(self, before: Stream, header: ChunkHeader, first: int, samples: Samples) -> list[MeasuredCut]:
        labels, missing = Labels.of(header), first - before.next_sample
        self._stream = stream = before.extended(header, labels, first, first + samples.shape[1])
        piece = Piece(stream, first, samples, missing, header.cutting, labels, before.labels)
        self._observer.arrives(piece)
        self._delimiter, events = _delimit(self._delimiter, piece)
        cuts = self._assemble(events)
        if len(stream.sections) > 1:
            oldest = self._delimiter.oldest_sample if isinstance(self._delimiter, FoundCuts) else None
            self._stream = stream.trimmed(first if oldest is None else oldest)
        return cuts

    def _assemble(self, events: list[Event]) -> list[MeasuredCut]:
        return self._assembler.apply(self._stream, events) if self._assembler and self._stream else []


def _as_samples(samples: NDArray[Any]) -> Samples:
    if samples.dtype == np.float32:
        return np.ascontiguousarray(samples)
    with np.errstate(over="ignore"):  # it becomes infinite, and is refused
        return np.ascontiguousarray(samples, np.float32)


@kernel
def _in_range(samples: Samples) -> bool:
    """Less their sign, the bits of floats sort as their sizes do, with NaN last."""
    most = np.int32(0)
    for channel in range(len(samples)):
        for i in range(samples.shape[1]):
            most = max(most, np.int32(np.float32(samples[channel, i]).view(np.int32) & 0x7FFFFFFF))
    return bool(most <= np.float32(MAX_SAMPLE_VALUE).view(np.int32))


def _delimit(delimiter: Delimiter | None, piece: Piece) -> tuple[Delimiter, list[Event]]:
    """Gives a piece to the delimiter that its header asks for, and first closes any other."""
    kind = NumberedCuts if piece.labels.cut else FoundCuts if piece.cutting is None else GatedCuts
    if delimiter is not None and type(delimiter) is kind:
        return delimiter.push(piece)
    closing = delimiter.close(truncated=piece.missing > 0)[1] if delimiter else []
    if kind is NumberedCuts:
        air = delimiter.air() if isinstance(delimiter, GatedCuts | FoundCuts) and not piece.missing else None
        numbered, events = NumberedCuts(None).push(piece, air)
        return numbered, closing + events
    started, events = (FoundCuts.start(piece) if kind is FoundCuts else GatedCuts.start(piece)).push(piece)
    return started, closing + events


def measure_cuts(chunks: Iterable[SampleChunk], own: OwnFunctions = NONE) -> Iterator[MeasuredCut]:
    """The cuts of a finite run of chunks, such as a recording's. Its end closes each machine's last cut."""
    windowers: dict[str, CutWindower] = {}
    for chunk in chunks:
        machine = chunk.header.machine
        if machine not in windowers:
            windowers[machine] = CutWindower(own=own)
        yield from windowers[machine].push(chunk)
    for windower in windowers.values():
        yield from windower.close()
