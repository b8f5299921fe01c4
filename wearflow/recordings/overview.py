"""A recording of any length thinned for drawing, in bounded memory."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from wearflow.records.samples import MAX_CHANNELS, SampleChunk, Samples

X = TypeVar("X")

STEPS = 2**17
"""Eight hours then have at least two steps a second, which is enough to look at single cuts."""


class Overview:
    """Each channel's lowest and highest value in equal steps of time, which double as the recording grows."""

    def __init__(self) -> None:
        self.start: datetime | None = None
        self.length_s = self._step_s = 0.0
        self._bounds: dict[str, Samples] = {}
        """By channel: a row of lows and a row of highs, with NaN where there was no sample."""

    @property
    def channels(self) -> list[str]:
        return list(self._bounds)

    def watch(self, items: Iterable[X]) -> Iterator[X]:
        """Passes the items on, and takes in the chunks among them."""
        for item in items:
            if isinstance(item, SampleChunk) and item.samples.size:
                self._add(item)
            yield item

    def between(
        self, channel: str, start_s: float, end_s: float, most_steps: int
    ) -> tuple[NDArray[np.floating], Samples, Samples]:
        """The steps' starts in seconds, their lows and their highs."""
        first = min(max(int(start_s / self._step_s), 0), STEPS - 1)
        end = min(max(math.ceil(end_s / self._step_s), first + 1), STEPS)
        starts = np.arange(0, end - first, math.ceil((end - first) / most_steps))
        low, high = self._bounds[channel][:, first:end]
        return (first + starts) * self._step_s, np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)

    def _add(self, chunk: SampleChunk) -> None:
        header, count = chunk.header, chunk.samples.shape[1]
        if self.start is None:
            self.start, self._step_s = header.time, 1 / header.sample_rate_hz
        # Half a sample on, so that rounding cannot put a sample in the step before its own.
        at_s = max((header.time - self.start).total_seconds(), 0.0) + 0.5 / header.sample_rate_hz
        last_s = at_s + (count - 1) / header.sample_rate_hz
        self.length_s = max(self.length_s, last_s + 0.5 / header.sample_rate_hz)
        while last_s / self._step_s >= STEPS:
            self._halve()
        first, end = int(at_s / self._step_s), int(last_s / self._step_s) + 1
        starts = np.ceil((np.arange(first, end) * self._step_s - at_s) * header.sample_rate_hz).astype(int)
        starts = np.minimum(np.maximum(starts, 0), count - 1)
        lows, highs = (bound.reduceat(chunk.samples, starts, axis=1) for bound in (np.minimum, np.maximum))
        for channel, low, high in zip(header.channels, lows, highs, strict=True):
            if channel not in self._bounds and len(self._bounds) < MAX_CHANNELS:
                self._bounds[channel] = np.full((2, STEPS), np.nan, np.float32)
            if (bounds := self._bounds.get(channel)) is not None:
                np.fmin(bounds[0, first:end], low, out=bounds[0, first:end])
                np.fmax(bounds[1, first:end], high, out=bounds[1, first:end])

    def _halve(self) -> None:
        self._step_s *= 2
        for bounds in self._bounds.values():
            for row, bound in zip(bounds, (np.fmin, np.fmax), strict=True):
                row[: STEPS // 2], row[STEPS // 2 :] = bound(row[::2], row[1::2]), np.nan
