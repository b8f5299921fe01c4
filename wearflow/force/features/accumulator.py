"""Reduces a cut to its features as its samples arrive, in bounded memory. See docs/features.md.

Samples wait in a buffer of fixed size, and the kernels run only when it is full or the signal breaks off.
They therefore see the same arrays however the stream was chunked, and give the same bits.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any, Self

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


class FeatureAccumulator:
    """The features of one cut. `zero` is each channel's level in air, and is subtracted."""

    def __init__(
        self,
        channels: Sequence[str],
        rate_hz: float,
        spindle_rpm: float | None = None,
        flutes: int | None = None,
        zero: NDArray[Any] | None = None,
    ) -> None:
        self._channels = tuple(channels)
        self._rate_hz, self._spindle_rpm, self._flutes = rate_hz, spindle_rpm, flutes
        width = len(self._channels)
        self._zero = np.zeros(width) if zero is None else np.array(zero, np.float64).reshape(width)
        self._turn = _samples_per_turn(rate_hz, spindle_rpm, flutes)
        self._span = _span(rate_hz, self._turn)
        self._block = max(self._span, _MIN_BLOCK)
        batch = max(self._block, min(_BATCH_BLOCKS * self._block, _MAX_BATCH))
        self._buffer = np.empty((width, batch), np.float32)
        self._waiting = 0
        self._sums: dict[str, Any] = {
            "count": 0,
            "moments": np.zeros(width, moments.MOMENTS),
            "teeth": np.zeros(width, teeth.TEETH),
            "power": np.zeros((width, self._block // 2 + 1)),
            "power_count": 0,
            "harmonic": np.zeros(width),
            "harmonic_count": 0,
            "levels": np.empty((width, 0)),
            "spans": 0,
            "level_stride": 1,
        }

    def add(self, samples: Samples) -> None:
        """Takes the next samples, as (channels, n)."""
        batch, at = self._buffer.shape[1], 0
        while taken := min(batch - self._waiting, samples.shape[1] - at):
            self._buffer[:, self._waiting : self._waiting + taken] = samples[:, at : at + taken]
            self._waiting += taken
            at += taken
            if self._waiting == batch:
                self._absorb(self._sums)
                self._waiting = 0

    def gap(self, missing_samples: int) -> None:
        """Marks lost samples. Blocks and tooth periods start afresh after them."""
        if missing_samples > 0:
            self._absorb(self._sums)
            self._waiting = 0

    def finish(self) -> dict[str, float]:
        """The features so far, as `<channel>__<feature>`. What cannot be measured is absent."""
        sums = {name: copy.copy(value) for name, value in self._sums.items()}
        self._absorb(sums)
        if not sums["count"]:
            return {}
        levels = np.sort(sums["levels"])
        medians = (levels[:, (levels.shape[1] - 1) // 2] + levels[:, levels.shape[1] // 2]) / 2
        features: dict[str, float] = {}
        for index, channel in enumerate(self._channels):
            found = moments.amplitude_features(
                sums["moments"][index], sums["count"], self._zero[index].item()
            )
            found["steady_rms"] = medians[index].item()
            if sums["power_count"]:
                found |= spectrum.spectral_features(sums["power"][index], sums["power_count"], self._rate_hz)
            if self._flutes:
                found |= teeth.tooth_features(sums["teeth"][index], self._flutes)
            if sums["harmonic_count"]:
                found["harmonic_power"] = sums["harmonic"][index].item() / sums["harmonic_count"]
            features |= {f"{channel}__{name}": value for name, value in found.items() if math.isfinite(value)}
        return features

    def snapshot(self) -> dict[str, Any]:
        return {
            "channels": list(self._channels),
            "rate_hz": self._rate_hz,
            "spindle_rpm": self._spindle_rpm,
            "flutes": self._flutes,
            "zero": self._zero.copy(),
            "waiting": self._buffer[:, : self._waiting].copy(),
            "sums": copy.deepcopy(self._sums),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        restored = cls(
            state["channels"], state["rate_hz"], state["spindle_rpm"], state["flutes"], state["zero"]
        )
        restored._sums = copy.deepcopy(state["sums"])
        restored.add(state["waiting"])
        return restored

    def _absorb(self, sums: dict[str, Any]) -> None:
        """Adds the waiting samples to `sums`."""
        buffer, count = self._buffer, self._waiting
        if not count:
            return
        if not sums["count"]:
            for name in ("pivot", "low", "high"):
                sums["moments"][name] = buffer[:, 0]
        sums["count"] += count
        _keep_levels(sums, moments.add_moments(buffer, count, self._span, self._zero, sums["moments"]))
        if self._flutes and self._turn < math.inf:
            period = self._turn / self._flutes
            teeth.add_teeth(buffer, count, self._span, period, self._flutes, self._zero, sums["teeth"])
        whole, rest = divmod(count, self._block)
        for start, blocks, length in ((0, whole, self._block), (count - rest, 1, rest)):
            if blocks and length >= spectrum.MIN_SAMPLES:
                sums["power_count"] += blocks * length
                if spectrum.add_spectra(
                    buffer, start, blocks, length, self._turn, sums["power"], sums["harmonic"]
                ):
                    sums["harmonic_count"] += blocks * length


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


def _keep_levels(sums: dict[str, Any], levels: NDArray[np.float64]) -> None:
    """Keeps evenly spaced spans' levels: all at first, then every second, every fourth and so on."""
    stride = sums["level_stride"]
    kept = np.concatenate((sums["levels"], levels[:, -sums["spans"] % stride :: stride]), axis=1)
    while kept.shape[1] > _MAX_LEVELS:
        kept, stride = kept[:, ::2], 2 * stride
    sums.update(levels=kept, level_stride=stride, spans=sums["spans"] + levels.shape[1])
