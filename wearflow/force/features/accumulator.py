"""Reduces a cut to its features as its samples arrive, in bounded memory. See docs/features.md.

Samples wait in a buffer of fixed size, and the kernels run only when it is full or the signal breaks off.
They therefore see the same batches however the stream was chunked, and give the same bits.

No block, tooth period or difference spans lost samples: counting starts again after them. A span is the
smallest power of two of samples that covers 80 ms, 8 samples and, for milling features, 8 revolutions.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.force.features import moments, spectrum, teeth
from wearflow.kernels import kernel
from wearflow.records.samples import Samples

_SPAN_S = 0.08
_SPAN_TURNS = 8
_MIN_SPAN = 8
_MIN_BLOCK = 1024
_MAX_BLOCK = 2**18
_MAX_BATCH = 2**15
_MAX_LEVELS = 256
_MIN_TOOTH_SAMPLES = 4


MedianRpm = Callable[[int], float | None]
"""The spindle's speed over so many of the cut's first samples, for a speed that changes within the cut."""


@dataclass(frozen=True)
class Sums:
    """What the samples so far add up to. Each array has a row for each channel."""

    count: int
    moments: NDArray[np.void]
    teeth: NDArray[np.void]
    power: NDArray[np.float64]
    power_count: int
    harmonic: NDArray[np.float64]
    harmonic_count: int
    levels: NDArray[np.float64]
    """The RMS of every `level_stride`th of the `spans`."""
    spans: int
    level_stride: int

    @classmethod
    def empty(cls, width: int, bins: int) -> "Sums":
        return cls(
            count=0,
            moments=np.zeros(width, moments.MOMENTS),
            teeth=np.zeros(width, teeth.TEETH),
            power=np.zeros((width, bins)),
            power_count=0,
            harmonic=np.zeros(width),
            harmonic_count=0,
            levels=np.empty((width, 0)),
            spans=0,
            level_stride=1,
        )


@dataclass(frozen=True)
class AccumulatorState:
    sums: Sums
    waiting: Samples
    """The samples that are not yet in the sums."""


class _Totals:
    """`Sums` that grow in place. It copies those that it starts from."""

    def __init__(self, sums: Sums) -> None:
        self.count, self.moments, self.teeth = sums.count, _copied(sums.moments), _copied(sums.teeth)
        self.power, self.power_count = sums.power.copy(), sums.power_count
        self.harmonic, self.harmonic_count = sums.harmonic.copy(), sums.harmonic_count
        self.levels, self.spans, self.level_stride = sums.levels, sums.spans, sums.level_stride

    def copy(self) -> "_Totals":
        return _Totals(Sums(**vars(self)))

    def add_levels(self, new: NDArray[np.float64]) -> None:
        """It keeps evenly spaced spans' levels: all at first, then every second, fourth and so on."""
        stride = self.level_stride
        kept = np.concatenate((self.levels, new[:, -self.spans % stride :: stride]), axis=1)
        while kept.shape[1] > _MAX_LEVELS:
            kept, stride = kept[:, ::2], 2 * stride
        self.levels, self.spans, self.level_stride = kept, self.spans + new.shape[1], stride


class FeatureAccumulator:
    """The features of one cut.

    `spindle_rpm` and `flutes` give the tooth period, and `zero` is subtracted from each channel. To carry
    on, give the same arguments and an earlier accumulator's `state`.
    """

    def __init__(
        self,
        channels: Sequence[str],
        rate_hz: float,
        spindle_rpm: float | None = None,
        flutes: int | None = None,
        zero: NDArray[Any] | None = None,
        state: AccumulatorState | None = None,
    ) -> None:
        self._channels = tuple(channels)
        self._rate_hz, self._spindle_rpm, self._flutes = rate_hz, spindle_rpm, flutes
        width = len(self._channels)
        self._zero = np.zeros(width) if zero is None else np.array(zero, np.float64).reshape(width)
        self._span = _span(rate_hz, _samples_per_turn(rate_hz, spindle_rpm, flutes))
        self._block = max(self._span, _MIN_BLOCK)
        self._batch = max(self._block, min(spectrum.MOST_BLOCKS * self._block, _MAX_BATCH))
        self._buffer, self._waiting = np.empty((width, self._batch), np.float32), 0
        self._totals = _Totals(state.sums if state else Sums.empty(width, self._block // 2 + 1))
        if state:
            self.add(state.waiting)

    @property
    def state(self) -> AccumulatorState:
        return AccumulatorState(Sums(**vars(self._totals.copy())), self._buffer[:, : self._waiting].copy())

    def add(self, samples: Samples, median_rpm: MedianRpm | None = None) -> None:
        """Takes the next samples, as (channels, n)."""
        batch, count, at = self._batch, samples.shape[1], 0
        while taken := min(batch - self._waiting, count - at):
            if taken == batch and samples.flags.carray and samples.dtype == np.float32:  # no need to copy
                self._add_to(self._totals, samples, at, batch, median_rpm)
            else:
                self._buffer[:, self._waiting : self._waiting + taken] = samples[:, at : at + taken]
                self._waiting += taken
                if self._waiting == batch:
                    self._add_waiting(median_rpm)
            at += taken

    def gap(self, missing_samples: int, median_rpm: MedianRpm | None = None) -> None:
        """Marks lost samples. Blocks and tooth periods start afresh after them."""
        if missing_samples > 0:
            self._add_waiting(median_rpm)

    def finish(self, median_rpm: MedianRpm | None = None) -> dict[str, float]:
        """The features so far, as `<channel>__<feature>`. What cannot be measured is absent."""
        sums = self._totals.copy()
        self._add_to(sums, self._buffer, 0, self._waiting, median_rpm)
        if not sums.count:
            return {}
        levels = np.sort(sums.levels)
        medians = (levels[:, (levels.shape[1] - 1) // 2] + levels[:, levels.shape[1] // 2]) / 2
        moment_sums, tooth_sums = sums.moments.tolist(), sums.teeth.tolist()
        features: dict[str, float] = {}
        for index, channel in enumerate(self._channels):
            found = moments.amplitude_features(moment_sums[index], sums.count, self._zero.item(index))
            found["steady_rms"] = medians.item(index)
            if sums.power_count:
                found |= spectrum.spectral_features(sums.power[index], sums.power_count, self._rate_hz)
            if self._flutes:
                found |= teeth.tooth_features(tooth_sums[index], self._flutes)
            if sums.harmonic_count:
                found["harmonic_power"] = sums.harmonic.item(index) / sums.harmonic_count
            features.update(zip(_full_names(channel, tuple(found)), found.values(), strict=True))
        if math.isfinite(sum(features.values())):
            return features
        return {name: value for name, value in features.items() if math.isfinite(value)}

    def _add_waiting(self, median_rpm: MedianRpm | None) -> None:
        self._add_to(self._totals, self._buffer, 0, self._waiting, median_rpm)
        self._waiting = 0

    def _add_to(
        self, totals: _Totals, samples: Samples, start: int, count: int, median_rpm: MedianRpm | None
    ) -> None:
        """Adds a batch, or what there is of one."""
        if not count:
            return
        rpm = median_rpm(totals.count + count) if median_rpm and self._flutes else self._spindle_rpm
        turn = _samples_per_turn(self._rate_hz, rpm, self._flutes)
        if not totals.count:
            for name in ("pivot", "low", "high"):
                totals.moments[name] = samples[:, start]
        totals.count += count
        flutes, size, zero = self._flutes or 1, self._block, self._zero
        period = turn / flutes
        wave = teeth.tooth_wave(self._span, period)
        while count:  # the whole blocks, then the rest
            blocks, length = (count // size, size) if count >= size else (1, count)
            window = spectrum.hann(length)
            levels, frames = _add_blocks(
                samples, start, blocks, size, window, wave, period, flutes, zero, totals.moments, totals.teeth
            )
            totals.add_levels(levels)
            if length >= spectrum.MIN_SAMPLES:
                totals.power_count += blocks * length
                if spectrum.add_spectra(frames, length, turn, totals.power, totals.harmonic):
                    totals.harmonic_count += blocks * length
            start, count = start + blocks * length, count - blocks * length


@kernel(error_model="numpy")
def _add_blocks(
    samples: Samples,
    start: int,
    blocks: int,
    size: int,
    window: Samples,
    wave: NDArray[np.float64],
    period: float,
    flutes: int,
    zero: NDArray[np.float64],
    moment_sums: NDArray[np.void],
    tooth_sums: NDArray[np.void],
) -> tuple[NDArray[np.float64], Samples]:
    """Adds blocks as long as `window` to the sums and tapers them, each while it is in the nearest cache.

    Returns the RMS of each span, as (channels, spans), and the frames of `size` for the spectrum.
    """
    width, length, span = len(samples), len(window), wave.shape[1]
    spans = (length + span - 1) // span
    levels, frames = np.empty((width, blocks * spans)), np.empty((width * blocks, size), np.float32)
    for channel in range(width):
        sums = moment_sums[channel]
        for block in range(blocks):
            row, total = samples[channel, start + block * length : start + (block + 1) * length], 0.0
            for index in range(spans):
                values = row[index * span : (index + 1) * span]
                s1, energy, cosine, sine = moments.add_span(values, zero[channel], wave, sums)
                levels[channel, block * spans + index] = math.sqrt(energy / len(values))
                total += s1
                if period < math.inf:
                    first = period * teeth.weakest_phase(len(values), energy, cosine, sine, wave)
                    teeth.add_periods(values, first, period, flutes, zero[channel], tooth_sums[channel])
            spectrum.taper(row, sums["pivot"] + total / length, window, frames[channel * blocks + block])
    return levels, frames


@lru_cache(maxsize=1024)
def _full_names(channel: str, features: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{channel}__{feature}" for feature in features)


def _copied(records: NDArray[np.void]) -> NDArray[np.void]:
    """A copy made as bytes, since NumPy copies records slowly, field by field."""
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)


def _samples_per_turn(rate_hz: float, spindle_rpm: float | None, flutes: int | None) -> float:
    """Infinity where tooth periods are unknown, or too short or long to be seen at this rate."""
    if not spindle_rpm or not flutes:
        return math.inf
    turn = 60 * rate_hz / abs(spindle_rpm)  # controllers report a reversed spindle as negative
    return turn if _MIN_TOOTH_SAMPLES <= turn / flutes <= _MAX_BLOCK else math.inf


def _span(rate_hz: float, turn: float) -> int:
    """Samples over which the signal's level is steady, and in which spindle harmonics stand apart."""
    turns = _SPAN_TURNS * turn if turn < math.inf else 0
    return min(2 ** math.ceil(math.log2(max(_MIN_SPAN, _SPAN_S * rate_hz, turns))), _MAX_BLOCK)
