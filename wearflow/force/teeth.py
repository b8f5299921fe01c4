"""Milling features, which compare each tooth period with the ones before it. See docs/features.md."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wearflow.force.moments import VECTOR_MATH, rank, unrank
from wearflow.records.samples import Samples

_OPEN_PERIOD = ("filled", "s1", "s2", "low", "high")
_RUN = ("index", "last_mean", "last_step", "last_amplitude", "last_peak", "turn_teeth", "turn_peak")
_PERIODS = ("periods", "samples", "scatter", "amplitude", "peak_mean", "peak_scatter", "turns", "turn_peaks")
_PAIRS = ("pairs", "step", "amplitude_step", "amplitude_pair", "peak_step", "peak_pair")
_TRIPLES = ("triples", "bend", "lag_product", "lag_square", "residual", "residual_square")
TEETH = np.dtype([(name, "f8") for name in (*_OPEN_PERIOD, *_RUN, *_PERIODS, *_PAIRS, *_TRIPLES)])
"""A channel's unfinished period, what it recalls since the last gap, and sums over 1, 2 and 3 periods."""


def end_run(sums: NDArray[np.void]) -> None:
    """Forgets the unfinished period and revolution, so that nothing spans a gap."""
    for name in ("filled", "index", "turn_teeth", "turn_peak"):
        sums[name] = 0


@njit(cache=True, nogil=True, error_model="numpy")
def add_teeth(
    samples: Samples,
    count: int,
    period: float,
    flutes: int,
    pivot: NDArray[np.float64],
    zero: NDArray[np.float64],
    sums: NDArray[np.void],
) -> None:
    """Adds the first `count` samples. `period` is in samples; each period starts at the nearest one."""
    for channel in range(len(samples)):
        tooth, at = sums[channel], 0
        while at < count:
            size = int((tooth["index"] + 1) * period + 0.5) - int(tooth["index"] * period + 0.5)
            taken = min(size - int(tooth["filled"]), count - at)
            s1, s2, low, high = _reduce(samples[channel, at : at + taken], pivot[channel])
            at += taken
            if tooth["filled"]:
                s1, s2 = s1 + tooth["s1"], s2 + tooth["s2"]
                low, high = min(low, tooth["low"]), max(high, tooth["high"])
            tooth["filled"] += taken
            if tooth["filled"] < size:
                tooth["s1"], tooth["s2"], tooth["low"], tooth["high"] = s1, s2, low, high
                continue
            mean = s1 / size
            tooth["filled"] = 0
            tooth["samples"] += size
            tooth["scatter"] += s2 - s1 * mean
            _add_period(tooth, mean, high - low, max(high - zero[channel], zero[channel] - low), flutes)


@njit(cache=True, nogil=True, fastmath=VECTOR_MATH)
def _reduce(values: Samples, pivot: float) -> tuple[float, float, float, float]:
    s1 = s2 = 0.0
    low = high = rank(values[0])
    for i in range(len(values)):
        value = values[i]
        low, high = min(low, rank(value)), max(high, rank(value))
        deviation = value - pivot
        s1 += deviation
        s2 += deviation * deviation
    return s1, s2, unrank(low), unrank(high)


@njit(cache=True, nogil=True, error_model="numpy")
def _add_period(tooth: np.void, mean: float, amplitude: float, peak: float, flutes: int) -> None:
    tooth["periods"] += 1
    tooth["amplitude"] += amplitude
    surprise = peak - tooth["peak_mean"]  # Welford's update
    tooth["peak_mean"] += surprise / tooth["periods"]
    tooth["peak_scatter"] += surprise * (peak - tooth["peak_mean"])
    tooth["turn_peak"] = max(tooth["turn_peak"], peak)
    tooth["turn_teeth"] += 1
    if tooth["turn_teeth"] == flutes:
        tooth["turns"] += 1
        tooth["turn_peaks"] += tooth["turn_peak"]
        tooth["turn_teeth"] = tooth["turn_peak"] = 0.0
    step, last_step = mean - tooth["last_mean"], tooth["last_step"]
    if tooth["index"] >= 1:
        tooth["pairs"] += 1
        tooth["step"] += abs(step)
        tooth["amplitude_step"] += abs(amplitude - tooth["last_amplitude"])
        tooth["amplitude_pair"] += amplitude + tooth["last_amplitude"]
        tooth["peak_step"] += abs(peak - tooth["last_peak"])
        tooth["peak_pair"] += peak + tooth["last_peak"]
    if tooth["index"] >= 2:
        slope = tooth["lag_product"] / tooth["lag_square"] if tooth["lag_square"] else 0.0
        residual = step - min(max(slope, -1.0), 1.0) * last_step
        tooth["triples"] += 1
        tooth["bend"] += abs(step - last_step)
        tooth["residual"] += abs(residual)
        tooth["residual_square"] += residual * residual
        tooth["lag_product"] += step * last_step
        tooth["lag_square"] += last_step * last_step
    tooth["index"] += 1
    tooth["last_mean"], tooth["last_step"] = mean, step
    tooth["last_amplitude"], tooth["last_peak"] = amplitude, peak


def tooth_features(sums: np.void, flutes: int) -> dict[str, float]:
    total = dict(zip(sums.dtype.names or (), sums.item(), strict=True))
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
