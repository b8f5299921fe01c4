"""Amplitude features of any channel, from running sums of powers."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wearflow.records.samples import Samples

MOMENTS = np.dtype([(name, "f8") for name in ("pivot", "s1", "s2", "s3", "s4", "magnitude", "low", "high")])
"""A channel's sums. Powers are taken about a pivot, its first sample, so that an offset costs no digits."""

VECTOR_MATH = {"reassoc", "contract", "nsz"}
"""Lets sums run in SIMD lanes. Their order then depends on a loop's length, which chunking never changes."""


@njit(cache=True, nogil=True)
def rank(value: np.float32) -> np.int32:
    """An integer that sorts as `value` does. numba vectorises min and max of integers, but not of floats."""
    bits = np.float32(value).view(np.int32)
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@njit(cache=True, nogil=True)
def unrank(key: np.int32) -> float:
    return np.float64(np.int32(key ^ ((key >> 31) & 0x7FFFFFFF)).view(np.float32))


@njit(cache=True, nogil=True, fastmath=VECTOR_MATH)
def add_moments(
    samples: Samples, count: int, span: int, zero: NDArray[np.float64], sums: NDArray[np.void]
) -> NDArray[np.float64]:
    """Adds the first `count` samples to `sums`. Returns the RMS of each `span`, as (channels, spans)."""
    levels = np.empty((len(samples), (count + span - 1) // span))
    for channel in range(len(samples)):
        total = sums[channel]
        pivot, air = total["pivot"], zero[channel]
        for index in range(levels.shape[1]):
            values = samples[channel, index * span : min(count, (index + 1) * span)]
            s1 = s2 = s3 = s4 = magnitude = energy = 0.0
            low = high = rank(values[0])
            for i in range(len(values)):
                value = values[i]
                low, high = min(low, rank(value)), max(high, rank(value))
                deviation, zeroed = value - pivot, value - air
                square = deviation * deviation
                s1 += deviation
                s2 += square
                s3 += square * deviation
                s4 += square * square
                magnitude += abs(zeroed)
                energy += zeroed * zeroed
            total["s1"] += s1
            total["s2"] += s2
            total["s3"] += s3
            total["s4"] += s4
            total["magnitude"] += magnitude
            total["low"] = min(total["low"], unrank(low))
            total["high"] = max(total["high"], unrank(high))
            levels[channel, index] = math.sqrt(energy / len(values))
    return levels


def amplitude_features(sums: np.void, count: int, zero: float) -> dict[str, float]:
    pivot, s1, s2, s3, s4, magnitude, low, high = sums.item()
    shift, r2, r3, r4 = s1 / count, s2 / count, s3 / count, s4 / count
    variance = max(r2 - shift**2, 0.0)
    mean = pivot - zero + shift
    rms = math.sqrt(variance + mean**2)
    peak = max(high - zero, zero - low)
    features = {
        "mean": mean,
        "std": math.sqrt(variance),
        "rms": rms,
        "abs_mean": magnitude / count,
        "min": low - zero,
        "max": high - zero,
        "p2p": high - low,
        "peak": peak,
    }
    if variance:
        features["skew"] = (r3 - 3 * shift * r2 + 2 * shift**3) / variance**1.5
        features["kurtosis"] = (r4 - 4 * shift * r3 + 6 * shift**2 * r2 - 3 * shift**4) / variance**2
    if rms:
        features["crest"] = peak / rms
    return features
