"""Reduces a cut to its features as its samples arrive, in bounded memory. See docs/features.md.

Samples wait in a buffer of fixed size, and the kernels run only when it is full or the signal breaks off.
They therefore see the same arrays however the stream was chunked, and give the same bits.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.force.features import moments, spectrum, teeth
from wearflow.records.samples import Samples

_SPAN_S = 0.08
_SPAN_TURNS = 8
_MIN_SPAN = 8
_MIN_BLOCK = 1024
_MAX_BLOCK = 2**18
_BATCH_BLOCKS = 4  # scipy transforms four rows at once in SIMD lanes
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
        batch = max(self._block, min(_BATCH_BLOCKS * self._block, _MAX_BATCH))
        self._buffer = np.empty((width, batch), np.float32)
        self._waiting = 0
        self._sums = state.sums if state else Sums.empty(width, self._block // 2 + 1)
        if state:
            self.add(state.waiting)

    @property
    def state(self) -> AccumulatorState:
        return AccumulatorState(self._sums, self._buffer[:, : self._waiting].copy())

    def add(self, samples: Samples, median_rpm: MedianRpm | None = None) -> None:
        """Takes the next samples, as (channels, n)."""
        batch, at = self._buffer.shape[1], 0
        while taken := min(batch - self._waiting, samples.shape[1] - at):
            self._buffer[:, self._waiting : self._waiting + taken] = samples[:, at : at + taken]
            self._waiting += taken
            at += taken
            if self._waiting == batch:
                self._sums, self._waiting = self._with_waiting(median_rpm), 0

    def gap(self, missing_samples: int, median_rpm: MedianRpm | None = None) -> None:
        """Marks lost samples. Blocks and tooth periods start afresh after them."""
        if missing_samples > 0:
            self._sums, self._waiting = self._with_waiting(median_rpm), 0

    def finish(self, median_rpm: MedianRpm | None = None) -> dict[str, float]:
        """The features so far, as `<channel>__<feature>`. What cannot be measured is absent."""
        sums = self._with_waiting(median_rpm)
        if not sums.count:
            return {}
        levels = np.sort(sums.levels)
        medians = (levels[:, (levels.shape[1] - 1) // 2] + levels[:, levels.shape[1] // 2]) / 2
        features: dict[str, float] = {}
        for index, channel in enumerate(self._channels):
            found = moments.amplitude_features(sums.moments[index], sums.count, self._zero[index].item())
            found["steady_rms"] = medians[index].item()
            if sums.power_count:
                found |= spectrum.spectral_features(sums.power[index], sums.power_count, self._rate_hz)
            if self._flutes:
                found |= teeth.tooth_features(sums.teeth[index], self._flutes)
            if sums.harmonic_count:
                found["harmonic_power"] = sums.harmonic[index].item() / sums.harmonic_count
            features |= {f"{channel}__{name}": value for name, value in found.items() if math.isfinite(value)}
        return features

    def _with_waiting(self, median_rpm: MedianRpm | None) -> Sums:
        """New sums that include the waiting samples."""
        buffer, count, old = self._buffer, self._waiting, self._sums
        if not count:
            return old
        rpm = median_rpm(old.count + count) if median_rpm and self._flutes else self._spindle_rpm
        turn = _samples_per_turn(self._rate_hz, rpm, self._flutes)
        moment_sums, tooth_sums = _copied(old.moments), _copied(old.teeth)
        power, harmonic = old.power.copy(), old.harmonic.copy()
        power_count, harmonic_count = old.power_count, old.harmonic_count
        if not old.count:
            for name in ("pivot", "low", "high"):
                moment_sums[name] = buffer[:, 0]
        new_levels = moments.add_moments(buffer, count, self._span, self._zero, moment_sums)
        if self._flutes and turn < math.inf:
            teeth.add_teeth(
                buffer, count, self._span, turn / self._flutes, self._flutes, self._zero, tooth_sums
            )
        whole, rest = divmod(count, self._block)
        for start, blocks, length in ((0, whole, self._block), (count - rest, 1, rest)):
            if blocks and length >= spectrum.MIN_SAMPLES:
                power_count += blocks * length
                if spectrum.add_spectra(buffer, start, blocks, length, turn, power, harmonic):
                    harmonic_count += blocks * length
        levels, stride = _thinned_levels(old, new_levels)
        return Sums(
            old.count + count,
            moment_sums,
            tooth_sums,
            power,
            power_count,
            harmonic,
            harmonic_count,
            levels,
            old.spans + new_levels.shape[1],
            stride,
        )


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


def _thinned_levels(sums: Sums, new: NDArray[np.float64]) -> tuple[NDArray[np.float64], int]:
    """Evenly spaced spans' levels and their stride: all at first, then every second, fourth and so on."""
    stride = sums.level_stride
    kept = np.concatenate((sums.levels, new[:, -sums.spans % stride :: stride]), axis=1)
    while kept.shape[1] > _MAX_LEVELS:
        kept, stride = kept[:, ::2], 2 * stride
    return kept, stride
