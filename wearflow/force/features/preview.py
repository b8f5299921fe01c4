"""Thins a cut's signal to an envelope for display, as its samples arrive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearflow.kernels import kernel
from wearflow.records.samples import Preview, Samples

MAX_STEPS = 100
_TENS = 10.0 ** np.arange(50)


@dataclass(frozen=True)
class Envelope:
    """A preview so far. `position` and `step` count samples; `low` and `high` are (channels, steps)."""

    position: int
    step: int
    low: Samples
    high: Samples


class PreviewBuilder:
    """Each channel's lowest and highest value in equal steps, whose length doubles as the cut grows."""

    def __init__(
        self, channels: Sequence[str], rate_hz: float, start_s: float = 0.0, state: Envelope | None = None
    ) -> None:
        self._channels, self._rate_hz, self._start_s = tuple(channels), rate_hz, start_s
        if state is None:
            empty = np.full((len(self._channels), MAX_STEPS), np.inf, np.float32)
            state = Envelope(0, 1, empty, -empty)
        self._position, self._step = state.position, state.step
        self._low, self._high = state.low.copy(), state.high.copy()
        self._no_zero = np.zeros(len(self._channels), np.float32)

    @property
    def state(self) -> Envelope:
        return Envelope(self._position, self._step, self._low.copy(), self._high.copy())

    def add(self, samples: Samples, zero: Samples | None = None) -> None:
        """Takes the next samples, as (channels, n), less each channel's `zero`."""
        if not (count := samples.shape[1]):
            return
        start, zero = self._position, self._no_zero if zero is None else zero
        self._advance(count)
        _widen(self._low, self._high, np.ascontiguousarray(samples), zero, start, self._step)

    def gap(self, missing: int) -> None:
        """Lets time pass with no samples."""
        self._advance(missing)

    def finish(self) -> Preview:
        """The envelope so far. A step that a gap left empty is a flat line midway up the step before it."""
        first, envelope = _shown(self._low, self._high)
        low, high = (dict(zip(self._channels, side, strict=True)) for side in envelope.tolist())
        step_s = self._step / self._rate_hz
        return Preview.model_construct(
            start_s=self._start_s + first * step_s, step_s=step_s, low=low, high=high
        )

    def _advance(self, count: int) -> None:
        self._position += count
        if self._position > MAX_STEPS * self._step:
            factor = 1 << ((self._position - 1) // (MAX_STEPS * self._step)).bit_length()
            self._step *= factor
            _merge_steps(self._low, self._high, min(factor, MAX_STEPS))


@kernel
def _merge_steps(low: Samples, high: Samples, factor: int) -> None:
    """Makes one step of each `factor`. One that held a NaN is NaN."""
    for channel in range(len(low)):
        for step in range(MAX_STEPS):
            least, most = np.float32(np.inf), np.float32(-np.inf)
            for old in range(step * factor, min((step + 1) * factor, MAX_STEPS)):
                least, most = np.minimum(least, low[channel, old]), np.maximum(most, high[channel, old])
            low[channel, step], high[channel, step] = least, most


@kernel
def _shown(low: Samples, high: Samples) -> tuple[int, NDArray[np.float64]]:
    """The first step that was seen, and the rounded lows and highs from there to the last one."""
    first, stop = 0, MAX_STEPS
    while stop and not math.isfinite(low[0, stop - 1]):
        stop -= 1
    while first < stop and not math.isfinite(low[0, first]):
        first += 1
    shown, seen = np.empty((2, len(low), stop - first)), first
    for step in range(first, stop):
        seen = step if math.isfinite(low[0, step]) else seen
        for channel in range(len(low)):
            least, most = low[channel, seen], high[channel, seen]
            if seen < step:
                least = most = (least + most) / np.float32(2)
            shown[0, channel, step - first], shown[1, channel, step - first] = _rounded(least), _rounded(most)
    return first, shown


@kernel
def _rounded(value: float) -> float:
    """To four significant digits. Adding 0 turns −0 into 0, as either may win a tie."""
    shift = 3 - math.floor(math.log10(abs(np.float64(value)))) if value else 0
    scale = _TENS[abs(shift)]  # whole powers of ten are exact, so the numbers stay short as text
    return (np.rint(value * scale) / scale if shift > 0 else np.rint(value / scale) * scale) + 0.0


@kernel
def _rank(value: np.float32) -> np.int32:
    """An integer that sorts as `value` does, with NaN beyond infinity. Its min and max run in lanes."""
    bits = np.float32(value).view(np.int32)
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@kernel
def _unrank(key: np.int32) -> float:
    return np.float64(np.int32(key ^ ((key >> 31) & 0x7FFFFFFF)).view(np.float32))


@kernel
def _widen(low: Samples, high: Samples, samples: Samples, zero: Samples, position: int, step: int) -> None:
    """Takes samples that start at `position` into the envelope's steps."""
    count = samples.shape[1]
    for channel in range(len(samples)):
        for index in range(position // step, (position + count - 1) // step + 1):
            values = samples[channel, max(index * step - position, 0) : (index + 1) * step - position]
            least, most = _rank(low[channel, index]), _rank(high[channel, index])
            for i in range(len(values)):
                key = _rank(values[i] - zero[channel])
                least, most = min(least, key), max(most, key)
            low[channel, index], high[channel, index] = _unrank(least), _unrank(most)
