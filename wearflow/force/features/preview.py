"""Thins a cut's signal to an envelope for display, as its samples arrive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.kernels import kernel
from wearflow.records.samples import Preview, Samples

MAX_STEPS = 100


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

    @property
    def state(self) -> Envelope:
        return Envelope(self._position, self._step, self._low.copy(), self._high.copy())

    def add(self, samples: Samples) -> None:
        """Takes the next samples, as (channels, n)."""
        if not (count := samples.shape[1]):
            return
        start = self._position
        self._advance(count)
        _widen(self._low, self._high, np.ascontiguousarray(samples), start, self._step)

    def gap(self, missing: int) -> None:
        """Lets time pass with no samples."""
        self._advance(missing)

    def finish(self) -> Preview:
        """The envelope so far. A step that a gap left empty is a flat line midway up the step before it."""
        seen = np.flatnonzero(np.isfinite(self._low[0]))
        steps = np.arange(seen[0], seen[-1] + 1) if len(seen) else seen
        source = seen[np.searchsorted(seen, steps, side="right") - 1]
        low, high = self._low[:, source], self._high[:, source]
        middle = (low + high) / 2
        step_s = self._step / self._rate_hz
        return Preview(
            start_s=self._start_s + (int(seen[0]) * step_s if len(seen) else 0.0),
            step_s=step_s,
            low=self._rounded(np.where(source == steps, low, middle)),
            high=self._rounded(np.where(source == steps, high, middle)),
        )

    def _advance(self, count: int) -> None:
        self._position += count
        factor = 1
        while self._position > MAX_STEPS * self._step * factor:
            factor *= 2
        if factor > 1:
            self._step *= factor
            edges = np.arange(0, MAX_STEPS, min(factor, MAX_STEPS))
            for extreme, envelope, empty in (
                (np.minimum, self._low, np.inf),
                (np.maximum, self._high, -np.inf),
            ):
                envelope[:, : len(edges)] = extreme.reduceat(envelope, edges, axis=1)
                envelope[:, len(edges) :] = empty

    def _rounded(self, envelope: Samples) -> dict[str, list[float]]:
        """To four significant digits. Adding 0 turns −0 into 0, as either may win a tie."""
        values = envelope.astype(np.float64)
        shift = 3 - np.floor(np.log10(np.where(values == 0, 1.0, np.abs(values))))
        # Whole powers of ten are exact, so the numbers stay short as text.
        up, down = 10.0 ** np.maximum(shift, 0), 10.0 ** np.maximum(-shift, 0)
        rounded = np.rint(values * up / down) / up * down + 0.0
        return dict(zip(self._channels, rounded.tolist(), strict=True))


@kernel
def _rank(value: np.float32) -> np.int32:
    """An integer that sorts as `value` does, with NaN beyond infinity. Its min and max run in lanes."""
    bits = np.float32(value).view(np.int32)
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@kernel
def _unrank(key: np.int32) -> float:
    return np.float64(np.int32(key ^ ((key >> 31) & 0x7FFFFFFF)).view(np.float32))


@kernel
def _widen(low: Samples, high: Samples, samples: Samples, position: int, step: int) -> None:
    """Takes samples that start at `position` into the envelope's steps."""
    count = samples.shape[1]
    for channel in range(len(samples)):
        for index in range(position // step, (position + count - 1) // step + 1):
            values = samples[channel, max(index * step - position, 0) : (index + 1) * step - position]
            least, most = _rank(low[channel, index]), _rank(high[channel, index])
            for i in range(len(values)):
                least, most = min(least, _rank(values[i])), max(most, _rank(values[i]))
            low[channel, index], high[channel, index] = _unrank(least), _unrank(most)
