"""One connection's blocks as chunks, stamped with the tool that was cutting."""

import itertools
import logging
import math
import statistics
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from connectors.acquire.control_log import REPORT_LAG
from connectors.acquire.timeline import Timeline
from connectors.control.program import Place
from connectors.instruments import Block, ControlState, Daq
from wearflow.errors import InputError
from wearflow.recordings.chunking import MAX_ENCODED_BYTES, valid_runs
from wearflow.recordings.gating import Gating
from wearflow.records.roles import Role, roles_of
from wearflow.records.samples import MAX_HEADER_BYTES, ChunkHeader, SampleChunk
from wearflow.settings.machines import Machine

HOLD_S = REPORT_LAG.total_seconds() + 0.3
"""Samples wait this long for the control's word, which comes after its adapter's poll and our own."""
_CLOCK_CHECK_S = 30.0
_CLOCK_STEP_S = 0.5
_MOST_BACK_S = 0.1  # at each check, so that drift never moves the time back past a cut

log = logging.getLogger("wearflow.acquire")


@dataclass
class _Stream:
    id: str
    rate_hz: float
    gating: Gating
    roles: dict[str, Role]
    start: datetime
    next_sample: int = 0
    last: ChunkHeader | None = None
    least_lag_s: float = math.inf

    def time_of(self, sample: int) -> datetime:
        return self.start + timedelta(seconds=sample / self.rate_hz)


class SampleStamper:
    """Reads one DAQ, and sends its samples as chunks with their time, tool, conditions and roles."""

    def __init__(
        self, name: str, machine: Machine, timeline: Timeline, send: Callable[[list[SampleChunk]], None]
    ) -> None:
        self._name, self._machine, self._timeline, self._send = name, machine, timeline, send
        self._stream: _Stream | None = None
        self._held: deque[tuple[float, int, Block]] = deque()
        self._tool_number: str | None = None
        self._checked_s = time.monotonic()
        self._clock_offset_s = datetime.now(UTC).timestamp() - self._checked_s

    def poll(self, daq: Daq) -> bool:
        """Reads once, and sends what has waited long enough. Returns whether there were samples."""
        read = daq.read()
        if read is not None:
            self._take(daq, read if isinstance(read, Block) else Block(read))
        self._release(HOLD_S if self._machine.control else 0.0)
        return read is not None

    def end(self, cut_short: bool) -> None:
        """Closes the stream. An empty chunk past a gap tells the flow that an open cut was cut short."""
        self._release(0.0)
        stream, self._stream = self._stream, None
        if stream and stream.last:
            first = stream.next_sample + cut_short
            header = stream.last.model_copy(
                update={"first_sample": first, "time": stream.time_of(first), "end_of_stream": True}
            )
            self._send([SampleChunk(header, np.empty((len(header.channels), 0), np.float32))])

    def _take(self, daq: Daq, block: Block) -> None:
        with np.errstate(over="ignore"):
            samples = np.array(block.samples, np.float32, ndmin=2)  # a copy, as drivers reuse their buffers
        if samples.ndim != 2 or len(samples) != len(daq.channels):
            raise InputError(
                f"it gave samples of shape {samples.shape}; give a row for each of {daq.channels}"
            )
        if self._stream is None:
            start = block.time or datetime.now(UTC) - timedelta(seconds=samples.shape[1] / daq.rate_hz)
            try:
                gating = Gating(tuple(daq.channels), self._machine.gate, self._machine.tool_number)
            except InputError as error:
                if block.stream is None:
                    raise
                if block.ends_stream:  # raising would bring the same file back, and block all after it
                    log.error("%s: a recording is passed over: %s", self._name, error)
                return
            roles = roles_of(gating.channels, {**getattr(daq, "roles", {}), **self._machine.roles})
            self._stream = _Stream(block.stream or uuid.uuid4().hex, daq.rate_hz, gating, roles, start)
            self._warn_of_unused_roles(daq)
        first = self._stream.next_sample + max(block.lost_before, 0)
        self._stream.next_sample = first + samples.shape[1]
        self._held.append((time.monotonic(), first, replace(block, samples=samples)))
        if block.time is None and block.stream is None:
            self._follow_clock(self._stream)
        if block.ends_stream:
            self.end(cut_short=False)

    def _warn_of_unused_roles(self, daq: Daq) -> None:
        for name in self._machine.roles.keys() - daq.channels:
            log.warning(
                "%s: [roles] names %r, but the channels are %s", self._name, name, ", ".join(daq.channels)
            )

    def _follow_clock(self, stream: _Stream) -> None:
        """Keeps sample times on the PC's clock, by which tool changes are timed.

        A DAQ's crystal drifts by seconds a day, which is followed slowly. A clock that is set is followed
        at once; that shows against the monotonic clock, which late samples do not move.
        """
        now, now_s = datetime.now(UTC), time.monotonic()
        lag_s = (now - stream.time_of(stream.next_sample)).total_seconds()
        step_s = now.timestamp() - now_s - self._clock_offset_s
        self._clock_offset_s += step_s
        if abs(step_s) > _CLOCK_STEP_S:
            step_s = statistics.median([0.0, step_s, lag_s])  # a new stream is on the new clock already
            stream.start, lag_s = stream.start + timedelta(seconds=step_s), lag_s - step_s
        stream.least_lag_s = min(lag_s, stream.least_lag_s)
        if now_s - self._checked_s > _CLOCK_CHECK_S:
            stream.start += timedelta(seconds=max(stream.least_lag_s, -_MOST_BACK_S))
            stream.least_lag_s, self._checked_s = math.inf, now_s

    def _release(self, hold_s: float) -> None:
        while self._stream and self._held and time.monotonic() - self._held[0][0] >= hold_s:
            _, first, block = self._held.popleft()
            self._send(list(self._chunks(self._stream, first, block)))

    def _chunks(self, stream: _Stream, first: int, block: Block) -> Iterator[SampleChunk]:
        for offset, run in valid_runs(block.samples):
            for stretch in stream.gating.split(run):
                start = first + offset + stretch.offset
                if self._machine.tool_number and stretch.tool_number != self._tool_number:
                    self._tool_number = stretch.tool_number
                    self._timeline.hear_control(ControlState(stream.time_of(start), stretch.tool_number))
                for begin, end in self._pieces(stream, start, stretch.samples.shape):
                    situation = self._timeline.at(stream.time_of(start + begin))
                    stream.last = ChunkHeader(
                        machine=self._name,
                        stream=stream.id,
                        tool=situation.tool,
                        tool_type=situation.tool_type,
                        age_unknown=situation.age_unknown,
                        roles=stream.roles,
                        conditions=dict(situation.conditions),
                        first_sample=start + begin,
                        time=stream.time_of(start + begin),
                        sample_rate_hz=stream.rate_hz,
                        channels=tuple(stream.gating.channels),
                        flutes=self._machine.flutes,
                        clipped=tuple(name for name in block.clipped if name in stream.gating.channels),
                        **_in_program(block, stretch.cutting, situation.place),
                    )
                    yield SampleChunk(stream.last, stretch.samples[:, begin:end])

    def _pieces(self, stream: _Stream, start: int, shape: tuple[int, ...]) -> Iterator[tuple[int, int]]:
        """Parted where the tool or the conditions change, and where a message would be too large."""
        channels, count = shape
        began = stream.time_of(start)
        changes = self._timeline.changes(began, stream.time_of(start + count))
        borders = {min(math.ceil((at - began).total_seconds() * stream.rate_hz), count) for at in changes}
        most = (MAX_ENCODED_BYTES - MAX_HEADER_BYTES) // (4 * channels)
        return itertools.pairwise(sorted({*borders, *range(0, count, most), count}))


def _in_program(block: Block, gate: bool | None, place: Place | None) -> dict[str, Any]:
    """The header's fields that the control fills in, unless the DAQ knows better.

    A gate may open several times under one sequence number, so its cuts are left to be recognised.
    """
    if place is None:
        return {"cutting": gate, "operation": block.operation, "part": block.part}
    return {
        "cutting": place.operation is not None if gate is None else gate,
        "operation": block.operation or (place.operation if gate is None else None),
        "part": place.part if block.part is None else block.part,
        "feed_hold": place.feed_hold,
    }
