"""Reads the cut gate and the tool number out of a signal's channels. See docs/methods.md.

Whole numbers come from a control and count at once. Other values come from a wire, and must first settle.
Every rule looks only backwards, so it does not matter how the samples are split into calls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.holding import held
from wearflow.records.samples import Samples

_EDGE_SAMPLES = 3
_SETTLE_SAMPLES = 16
_LOWEST_HIGH = 0.8  # a low TTL line stays under this many volts
_ASSUMED_HIGH = 5.0  # until the line has shown its own high level
_RISE, _FALL = 0.6, 0.3  # of the high level

_Line = NDArray[np.float64]


@dataclass(frozen=True)
class Stretch:
    offset: int
    """Of its first sample, within the samples that were split."""
    samples: Samples
    cutting: bool | None
    tool_number: str | None


class Gating:
    """It remembers the lines' state, so each stream needs its own."""

    def __init__(self, channels: Sequence[str], gate: str | None, tool_number: str | None) -> None:
        self._gate_at = _find(channels, gate, "the gate")
        self._tool_at = _find(channels, tool_number, "the tool number")
        self._signals = [at for at in range(len(channels)) if at not in (self._gate_at, self._tool_at)]
        self.channels = tuple(channels[at] for at in self._signals)
        if not self.channels:
            raise InputError("no channel is left besides the gate and the tool number; add a signal")
        self._gate_past = self._tool_past = np.empty(0)
        self._high = self._cutting = self._tool = 0.0

    def split(self, samples: NDArray[Any]) -> Iterator[Stretch]:
        """Takes the next samples, as (channels, n) and all finite."""
        count = samples.shape[1]
        if not count:
            return iter(())
        if self._gate_at is None and self._tool_at is None:
            return iter([Stretch(0, samples, None, None)])
        gate = np.zeros(count) if self._gate_at is None else self._read_gate(samples[self._gate_at])
        tool = np.zeros(count) if self._tool_at is None else self._read_tool(samples[self._tool_at])
        changes = np.flatnonzero((gate[1:] != gate[:-1]) | (tool[1:] != tool[:-1])) + 1
        signals = samples[self._signals]
        return (
            Stretch(
                start,
                signals[:, start:stop],
                None if self._gate_at is None else bool(gate[start]),
                str(int(tool[start])) if tool[start] > 0 else None,
            )
            for start, stop in pairwise([0, *changes.tolist(), count])
        )

    def _read_gate(self, new: NDArray[Any]) -> _Line:
        line = _after(self._gate_past, new)
        self._gate_past = line[1 - _SETTLE_SAMPLES :]
        # The high level is the highest that the line has held, which a spike cannot raise.
        highest = np.maximum.accumulate(np.maximum(_lowest(line, _SETTLE_SAMPLES), self._high))
        known = highest >= _LOWEST_HIGH
        high = np.where(known, highest, np.where(new == 1, 1.0, _ASSUMED_HIGH))
        whole = new == np.rint(new)
        rises = np.where(whole, new, _lowest(line, _EDGE_SAMPLES)) > _RISE * high
        falls = np.where(whole, new, -_lowest(-line, _EDGE_SAMPLES)) < _FALL * high
        gate = held(rises.astype(np.float64), rises | falls, self._cutting)
        self._high, self._cutting = highest[-1], gate[-1]
        return gate

    def _read_tool(self, new: NDArray[Any]) -> _Line:
        line = _after(self._tool_past, new)
        self._tool_past = line[1 - _SETTLE_SAMPLES :]
        line = np.rint(line)
        number = line[_SETTLE_SAMPLES - 1 :]
        settled = _lowest(line, _SETTLE_SAMPLES) == -_lowest(-line, _SETTLE_SAMPLES)
        tool = held(np.maximum(number, 0), settled | (new == number), self._tool)
        self._tool = tool[-1]
        return tool


def _find(channels: Sequence[str], name: str | None, role: str) -> int | None:
    if name is None:
        return None
    if name in channels:
        return channels.index(name)
    alike = [at for at, channel in enumerate(channels) if channel.casefold() == name.casefold()]
    if len(alike) != 1:
        raise InputError(f"there is no channel {name!r} for {role}; choose one of {', '.join(channels)}")
    return alike[0]


def _after(past: _Line, new: NDArray[Any]) -> _Line:
    """The new samples after the last few. A line is taken to have stood at its very first value."""
    return np.concatenate([past if past.size else np.full(_SETTLE_SAMPLES - 1, float(new[0])), new])


def _lowest(line: _Line, count: int) -> _Line:
    """For each new sample of `line`, the lowest of the `count` that end with it."""
    lowest = line[_SETTLE_SAMPLES - 1 :].copy()
    for back in range(1, count):
        np.minimum(lowest, line[_SETTLE_SAMPLES - 1 - back : -back], out=lowest)
    return lowest
