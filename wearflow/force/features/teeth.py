"""Milling features, which compare each tooth period with the ones before it. See docs/features.md.

Periods are laid anew in every span, to start where the signal is weakest. Laid blindly they would split a
tooth's pulse, and on real slots the differences would vary fortyfold with the angle at which a cut began.

The list follows a public note on the family of Zhou, Pang, Lewis and Zhong (studylib.net/doc/6705460); the
definitions are ours. No tachometer is needed. Periods are rounded to whole samples, which adds to the
differences where a period has few. Where a control reports the speed as it changes, its median over the cut
so far is used. Entry and exit are not trimmed.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wearflow.force.features.vectors import aligned, greater, inner_loop, lesser
from wearflow.kernels import kernel
from wearflow.records.samples import Samples

_PERIODS = ("periods", "samples", "scatter", "amplitude", "peak_mean", "peak_scatter", "turns", "turn_peaks")
_PAIRS = ("pairs", "step", "amplitude_step", "amplitude_pair", "peak_step", "peak_pair")
_TRIPLES = ("triples", "bend", "lag_product", "lag_square", "residual", "residual_square")
_SUMS = (*_PERIODS, *_PAIRS, *_TRIPLES)
TEETH = np.dtype([(name, "f8") for name in _SUMS])
"""A channel's sums over one, two and three neighbouring periods."""


@lru_cache(maxsize=64)
def tooth_wave(span: int, period: float) -> NDArray[np.float64]:
    """The cosine and the sine at the tooth frequency along a span, then the running sum of each."""
    angle, wave = 2 * np.pi / period * np.arange(span), aligned((4, span), np.float64)
    wave[:2] = np.cos(angle), np.sin(angle)
    wave[2:] = wave[:2].cumsum(axis=1)
    return wave


@kernel
def weakest_phase(count: int, energy: float, cosine: float, sine: float, wave: NDArray[np.float64]) -> float:
    """Where, from 0 to 1, the squared signal's wave at the tooth frequency has its trough."""
    mean = energy / count
    angle = math.atan2(sine - mean * wave[3, count - 1], cosine - mean * wave[2, count - 1])
    return 0.5 + angle / (2 * math.pi)


@inner_loop
def _reduce(values: Samples, start: int, end: int, pivot: float) -> tuple[float, float, float, float]:
    s1 = s2 = 0.0
    low = high = values[start]
    for i in range(np.uint64(start), np.uint64(end)):  # unsigned, so that no index is tested for its sign
        value = values[i]
        low, high = lesser(low, value), greater(high, value)
        deviation = value - pivot
        s1 += deviation
        s2 += deviation * deviation
    return s1, s2, np.float64(low), np.float64(high)


@kernel(error_model="numpy", forceinline=True)  # as it holds an `inner_loop`
def add_periods(
    values: Samples, first: float, period: float, flutes: int, zero: float, sums: np.void
) -> None:
    """Adds the whole periods from sample `first` on."""
    pivot = np.float64(values[0])
    last_mean = last_step = last_amplitude = last_peak = turn_peak = 0.0
    start = int(first + 0.5)
    for index in range(len(values)):
        end = int(first + (index + 1) * period + 0.5)
        if end > len(values):
            break
        s1, s2, low, high = _reduce(values, start, end, pivot)
        mean, amplitude, peak = s1 / (end - start), high - low, max(high - zero, zero - low)
        step = mean - last_mean
        sums["periods"] += 1
        sums["samples"] += end - start
        sums["scatter"] += s2 - s1 * mean
        sums["amplitude"] += amplitude
        surprise = peak - sums["peak_mean"]  # Welford's update
        sums["peak_mean"] += surprise / sums["periods"]
        sums["peak_scatter"] += surprise * (peak - sums["peak_mean"])
        turn_peak = max(turn_peak, peak)
        if (index + 1) % flutes == 0:
            sums["turns"] += 1
            sums["turn_peaks"] += turn_peak
            turn_peak = 0.0
        if index >= 1:
            sums["pairs"] += 1
            sums["step"] += abs(step)
            sums["amplitude_step"] += abs(amplitude - last_amplitude)
            sums["amplitude_pair"] += amplitude + last_amplitude
            sums["peak_step"] += abs(peak - last_peak)
            sums["peak_pair"] += peak + last_peak
        if index >= 2:
            slope = sums["lag_product"] / sums["lag_square"] if sums["lag_square"] else 0.0
            residual = step - min(max(slope, -1.0), 1.0) * last_step
            sums["triples"] += 1
            sums["bend"] += abs(step - last_step)
            sums["residual"] += abs(residual)
            sums["residual_square"] += residual * residual
            sums["lag_product"] += step * last_step
            sums["lag_square"] += last_step * last_step
        start, last_mean, last_step, last_amplitude, last_peak = end, mean, step, amplitude, peak


def tooth_features(sums: tuple[float, ...], flutes: int) -> dict[str, float]:
    total = dict(zip(_SUMS, sums, strict=True))
    pair, difference = total["amplitude_pair"], total["amplitude_step"]
    means = {
        "max_force_level": (total["turn_peaks"], total["turns"]),
        "total_amplitude": (total["amplitude"], total["periods"]),
        "amplitude_ratio": (pair + difference, pair - difference),  # the larger over the smaller
        "peak_rate": (total["peak_step"], total["peak_pair"]),
        "first_difference": (total["step"], total["pairs"]),
        "second_difference": (total["bend"], total["triples"]),
        "incremental_change": (total["step"] + difference, total["pairs"]),
        "residual_error": (total["residual"], total["triples"]),
        "residual_squares": (flutes * total["residual_square"], total["triples"]),
    }
    variances = {
        "variable_force": (total["scatter"], total["samples"]),
        "tooth_peak_std": (total["peak_scatter"], total["periods"]),
    }
    return {name: top / bottom for name, (top, bottom) in means.items() if bottom > 0} | {
        name: math.sqrt(max(top, 0.0) / bottom) for name, (top, bottom) in variances.items() if bottom > 0
    }
