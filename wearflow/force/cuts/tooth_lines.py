"""Tells milling from air with nothing to compare it to: teeth put a signal's power into spectral lines."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wearflow.records.samples import Samples

_MIN_SAMPLES = 24
_MAINS_HZ = (50.0, 60.0)
_LINE_OVER_FLOOR = 15.0
_FLOOR_BINS = 41
_DRIFT_BINS = 3
_SLOW_HZ = 15.0
_LINE_SHARE = 0.7  # a spindle running in air puts lines into the signal too, but weaker ones
_TOOTH_SHARE = 0.3  # enough where the strongest line is at the stated tooth-passing frequency


def shows_teeth(samples: Samples, rate_hz: float, tooth_hz: float | None) -> bool:
    """Whether a tool is milling. Two channels must agree where there are two, as one may be a tachometer."""
    count = samples.shape[1]
    if count < _MIN_SAMPLES:
        return False
    live = samples[np.ptp(samples, axis=1) > 0].astype(np.float64)
    if not len(live):
        return False
    time, window = _ramp_and_window(count)
    live -= live.mean(axis=1, keepdims=True)
    live -= (live @ time)[:, None] * time
    power = np.abs(np.fft.rfft(live * window)) ** 2
    # Drift and changes of load fill the lowest bins, and say nothing either way.
    slow_bins = max(_DRIFT_BINS, min(round(_SLOW_HZ * count / rate_hz), power.shape[1] // 8))
    ranked = np.sort(power[:, slow_bins:])
    peaked = power[ranked[:, -1] > _LINE_OVER_FLOOR * ranked[:, ranked.shape[1] // 2]]  # most air ends here
    return sum(_has_teeth(row, slow_bins, rate_hz / count, rate_hz, tooth_hz) for row in peaked) >= min(
        2, len(live)
    )


@lru_cache(maxsize=8)
def _ramp_and_window(count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A ramp of unit length, to take a trend out with, and a Hann window."""
    ramp = np.linspace(-1, 1, count)
    return ramp / np.linalg.norm(ramp), np.hanning(count)


def _running_median(values: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """As SciPy's, mirrored at the ends. Importing that would take a fifth of a short command."""
    windows = sliding_window_view(np.pad(values, (size // 2, (size - 1) // 2), "reflect"), size)
    return np.sort(windows)[:, size // 2]


def _has_teeth(
    power: NDArray[np.float64], slow_bins: int, bin_hz: float, rate_hz: float, tooth_hz: float | None
) -> bool:
    floor = _running_median(power, min(_FLOOR_BINS, len(power)))
    lines = np.where(power > _LINE_OVER_FLOOR * floor, power, 0.0)
    lines[:slow_bins] = 0
    total = power[slow_bins:].sum()
    strongest_hz = lines.argmax() * bin_hz

    def is_strongest(frequency_hz: float) -> bool:
        alias_hz = abs(math.remainder(frequency_hz, rate_hz))
        return bool(abs(strongest_hz - alias_hz) <= bin_hz)

    if tooth_hz and is_strongest(tooth_hz):
        return bool(lines.sum() > _TOOTH_SHARE * total)
    return bool(lines.sum() > _LINE_SHARE * total) and not any(map(is_strongest, _MAINS_HZ))
