"""Turns one machine's chunks into measured cuts, whatever their sizes, repeats and gaps."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.force.cuts.finder import Begin, CutFinder, End, Event
from wearflow.force.cuts.gate import MIN_CUT_S, PAUSE_S, Gate
from wearflow.force.cuts.open_cut import OpenCut
from wearflow.records.base import EARLIEST_TIME, LATEST_TIME, from_us, to_us
from wearflow.records.samples import MAX_SAMPLE_VALUE, ChunkHeader, MeasuredCut, SampleChunk, Samples

REMEMBERED_STREAMS = 256
CLOCK_TOLERANCE_S = 0.1
_AIR_KEEPS_S = 10.0  # over a longer gap the amplifiers may have drifted anywhere
_MAX_LEAP_S = 3600.0
_MAX_STAMPS = 256
_LAST_S = (LATEST_TIME - EARLIEST_TIME).total_seconds() - 2 * CLOCK_TOLERANCE_S


@dataclass
class _Stream:
    """The stream now running."""

    machine: str
    name: str
    rate_hz: float
    channels: tuple[str, ...]
    next_sample: int
    tool: str | None = None
    cut: int | None = None
    gated: bool = False
    after_gap: bool = False  # of the first sample that the finder saw
    # What the headers said, and from which sample on: a cut is found some chunks after it starts.
    stamps: list[dict[str, Any]] = field(default_factory=list)
    clips: list[tuple[int, int, tuple[str, ...]]] = field(default_factory=list)  # from, to, channels

    def note_clipping(self, first: int, end: int, channels: tuple[str, ...]) -> None:
        if self.clips and self.clips[-1][1:] == (first, channels):
            first = self.clips.pop()[0]
        self.clips.append((first, end, channels))
        if len(self.clips) > _MAX_STAMPS:
            (first, _, older), (_, end, newer) = self.clips[:2]
            self.clips[:2] = [(first, end, tuple(sorted({*older, *newer})))]

    def clipped(self, first: int, samples: Samples) -> set[str]:
        end = first + samples.shape[1]
        return {name for start, stop, names in self.clips if start < end and first < stop for name in names}

    def note(self, header: ChunkHeader, first_new: int) -> None:
        """Times follow the sample count, so that a sender's jitter stays out of the results."""
        clock = (header.first_sample, to_us(header.time))
        said = {"tool_type": header.tool_type, "conditions": dict(header.conditions), "flutes": header.flutes}
        if self.stamps:
            last = self.stamps[-1]
            if abs(self._time_us(last["clock"], header.first_sample) - clock[1]) <= CLOCK_TOLERANCE_S * 1e6:
                clock = last["clock"]
            if (last["clock"], last["said"]) == (clock, said):
                return
        self.stamps.append({"from": first_new, "clock": clock, "said": said})
        del self.stamps[:-_MAX_STAMPS]

    def leap_s(self, header: ChunkHeader) -> float:
        """The length of the gap before a chunk, as far as its time does not bear it out."""
        gap_s = (header.first_sample - self.next_sample) / self.rate_hz
        predicted_s = self._time_us(self.stamps[-1]["clock"], header.first_sample) / 1e6
        return min(gap_s, predicted_s - (header.time - EARLIEST_TIME).total_seconds())

    def begin_cut(
        self, first_sample: int, truncated: bool, zero: NDArray[np.float64] | None, shown_from: int
    ) -> OpenCut:
        stamp = next((s for s in reversed(self.stamps) if s["from"] <= first_sample), self.stamps[0])
        said = stamp["said"]
        time = from_us(max(self._time_us(stamp["clock"], first_sample), 0))
        fields = {
            "machine": self.machine,
            "stream": self.name,
            "tool": self.tool,
            "tool_type": said["tool_type"],
            "conditions": said["conditions"],
            "cut": self.cut,
            "first_sample": first_sample,
            "time": time.isoformat(),
            "truncated": truncated,
        }
        return OpenCut.begin(fields, self.channels, self.rate_hz, said["flutes"], zero, shown_from)

    def _time_us(self, clock: tuple[int, int], sample: int) -> int:
        return clock[1] + round((sample - clock[0]) / self.rate_hz * 1e6)


class CutWindower:
    """One machine's state between chunks. It reads no clock, so a backlog gives what the live stream gave."""

    def __init__(self) -> None:
        self._stream: _Stream | None = None
        self._earlier: dict[str, int] = {}  # where each earlier stream stopped, oldest first
        self._open: OpenCut | None = None
        self._finder: CutFinder | None = None
        self._gate: Gate | None = None

    def push(self, chunk: SampleChunk) -> list[MeasuredCut]:
        """Returns the cuts that this chunk closes. An `InputError` leaves the state as it was."""
        self._check(chunk)
        header, stream = chunk.header, self._stream
        end = header.first_sample + chunk.samples.shape[1]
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
            cuts += self._take(stream, header, first_new, chunk.samples[:, first_new - end :])
        if header.end_of_cut or header.end_of_stream:
            cuts += self._close(truncated=end > stream.next_sample, flagged=header.end_of_cut)
            if self._gate and header.end_of_cut:
                self._gate.between_cuts = end == stream.next_sample
        return cuts

    def close(self) -> list[MeasuredCut]:
        """Ends the open cut, as the end of its stream would."""
        return self._close(truncated=False)

    def _close(self, truncated: bool, flagged: bool = False) -> list[MeasuredCut]:
        if self._stream and self._finder:
            cuts = self._apply(self._stream, self._finder.finish(flagged), truncated)
            self._finder = self._finder.resumed()
            self._stream.after_gap = False
        elif self._stream and self._stream.gated and self._gate and self._open:
            cuts = _finish_gated(self._gate, self._open, truncated)
        else:
            cuts = [self._open.finish(truncated)] if self._open else []
        self._open = None
        return cuts

    def snapshot(self) -> dict[str, Any]:
        return {
            "stream": asdict(self._stream) if self._stream else None,
            "earlier": dict(self._earlier),
            "open": self._open.snapshot() if self._open else None,
            "finder": self._finder.snapshot() if self._finder else None,
            "gate": asdict(self._gate) if self._gate else None,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        windower = cls()
        windower._stream = _Stream(**deepcopy(state["stream"])) if state["stream"] else None
        windower._earlier = dict(state["earlier"])
        windower._open = OpenCut.restore(state["open"]) if state["open"] else None
        windower._finder = CutFinder.restore(state["finder"]) if state["finder"] else None
        windower._gate = Gate(**deepcopy(state["gate"])) if state["gate"] else None
        return windower

    def _check(self, chunk: SampleChunk) -> None:
        header, samples, stream = chunk.header, chunk.samples, self._stream
        running = stream if stream and stream.name == header.stream else None
        if samples.ndim != 2 or len(samples) != len(header.channels):
            fault = f"samples of shape {samples.shape} for {len(header.channels)} channels; give a row each"
        elif running and header.sample_rate_hz != running.rate_hz:
            fault = (
                f"the rate changed from {running.rate_hz} to {header.sample_rate_hz} Hz; start a new stream"
            )
        elif running and header.channels != running.channels:
            fault = f"the channels changed from {', '.join(running.channels)}; start a new stream"
        elif samples.size and not -MAX_SAMPLE_VALUE <= samples.min() <= samples.max() <= MAX_SAMPLE_VALUE:
            fault = f"a sample is NaN, infinite or beyond ±{MAX_SAMPLE_VALUE:g}; leave such samples out"
        elif (header.time - EARLIEST_TIME).total_seconds() + samples.shape[
            1
        ] / header.sample_rate_hz > _LAST_S:
            fault = "the chunk ends after the year 2099; check the sender's clock and rate"
        elif running and running.leap_s(header) > _MAX_LEAP_S:
            # Taken at its word, it would make every later chunk look like a repeat.
            fault = "the sample index leaps over an hour ahead of the time; check the sender's counter"
        else:
            return
        raise InputError(
            f"machine {header.machine}, stream {header.stream}, sample {header.first_sample}: {fault}"
        )

    def _switch_stream(self, header: ChunkHeader) -> _Stream:
        next_sample = self._earlier.pop(header.stream, 0)
        if self._stream:
            self._earlier[self._stream.name] = self._stream.next_sample
        if len(self._earlier) > REMEMBERED_STREAMS:
            del self._earlier[next(iter(self._earlier))]
        if self._gate:
            self._gate.forget_air()
        self._stream = _Stream(
            header.machine, header.stream, header.sample_rate_hz, header.channels, next_sample
        )
        return self._stream

    def _take(self, stream: _Stream, header: ChunkHeader, first: int, samples: Samples) -> list[MeasuredCut]:
        missing = first - stream.next_sample
        gated = header.cut is None and header.cutting is not None
        stream_start = not stream.stamps and not missing
        # A gated stream that opens in a cut has missed its start, unless the whole stream is that cut.
        partial = missing > 0 or bool(stream.gated and self._gate and self._gate.from_stream_start)
        cuts = []
        if (header.tool, header.cut, gated) != (stream.tool, stream.cut, stream.gated):
            cuts = self._close(truncated=partial)
            stream.tool, stream.cut, stream.gated, self._finder = header.tool, header.cut, gated, None
        elif gated and (not header.cutting or missing >= PAUSE_S * stream.rate_hz):
            cuts = self._close(truncated=partial)
        elif self._finder and missing >= self._finder.pause_samples:
            cuts = self._close(truncated=True)
            if missing > _AIR_KEEPS_S * stream.rate_hz:
                self._finder = None
        stream.note(header, first)
        stream.next_sample = first + samples.shape[1]
        samples = np.asarray(samples, np.float32)
        if clipped := tuple(name for name in stream.channels if name in header.clipped):
            stream.note_clipping(first, stream.next_sample, clipped)
        if self._gate and (missing or not gated):
            self._gate.forget_air()
        if gated:
            self._take_gated(stream, header, first, samples, stream_start)
            return cuts
        if header.cut is not None:
            self._open = self._open or stream.begin_cut(first, missing > 0, None, first)
            self._open.add(first, samples, set(clipped))
            return cuts
        if self._finder is None:
            tooth_hz = abs(header.conditions.get("spindle_rpm", 0.0)) / 60 * (header.flutes or 0)
            self._finder = CutFinder.start(len(samples), stream.rate_hz, tooth_hz or None)
        if not self._finder.tape.received:
            stream.after_gap = missing > 0
        return cuts + self._apply(stream, self._finder.push(first, samples))

    def _take_gated(
        self, stream: _Stream, header: ChunkHeader, first: int, samples: Samples, stream_start: bool
    ) -> None:
        if self._gate is None or self._gate.channels != stream.channels:
            self._gate = Gate.start(stream.channels)
        gate = self._gate
        if not header.cutting:
            gate.add_air(first, samples, stream.rate_hz)
            return
        if self._open is None:
            shown_from = gate.air_end - gate.air.shape[1] if gate.air.size else first
            hidden = not (gate.between_cuts or stream_start)
            self._open = stream.begin_cut(first, hidden, gate.zero(header.tool, stream.rate_hz), shown_from)
            gate.from_stream_start = stream_start
            if gate.air.size:
                self._open.show(shown_from, gate.air)
        self._open.add(first, samples, stream.clipped(first, samples))

    def _apply(self, stream: _Stream, events: list[Event], truncated: bool = False) -> list[MeasuredCut]:
        cuts = []
        for event in events:
            if isinstance(event, Begin):
                shown_from = event.air[0][0] if event.air else event.first_sample
                hidden = event.at_edge and stream.after_gap
                self._open = stream.begin_cut(event.first_sample, hidden, event.zero, shown_from)
                for run in event.air:
                    self._open.show(*run)
            elif self._open and isinstance(event, End):
                for run in event.air:
                    self._open.show(*run)
                cuts.append(self._open.finish(truncated or event.start_unseen))
                self._open = None
            elif self._open and isinstance(event, tuple):
                self._open.add(*event, stream.clipped(*event))
        return cuts


def _finish_gated(gate: Gate, run: OpenCut, truncated: bool) -> list[MeasuredCut]:
    if run.next_sample - run.fields["first_sample"] < MIN_CUT_S * run.rate_hz:
        return []
    cut = run.finish(truncated)
    if not cut.truncated:  # the models do not read the others
        gate.keep(cut.tool, run.zero)
    gate.forget_air()
    return [cut]


def measure_cuts(chunks: Iterable[SampleChunk]) -> Iterator[MeasuredCut]:
    """The cuts of a finite run of chunks. Its end closes the last cut of each machine."""
    windowers: dict[str, CutWindower] = {}
    for chunk in chunks:
        yield from windowers.setdefault(chunk.header.machine, CutWindower()).push(chunk)
    for windower in windowers.values():
        yield from windower.close()
