"""Amplitude features of any channel, from running sums of powers."""

import math

import numpy as np
from numpy.typing import NDArray

from wearflow.force.features.vectors import greater, inner_loop, lesser
from wearflow.records.samples import Samples

MOMENTS = np.dtype([(name, "f8") for name in ("pivot", "s1", "s2", "s3", "s4", "magnitude", "low", "high")])
"""A channel's sums. Powers are taken about a pivot, its first sample, so that an offset costs no digits."""


@inner_loop
def add_span(
    values: Samples, zero: float, wave: NDArray[np.float64], sums: np.void
) -> tuple[float, float, float, float]:
    """Adds one channel's samples to `sums`, and gives what others need of the same pass over them.

    That is their sum about the pivot, their energy, and that energy times the first two rows of `wave`.
    """
    pivot, cosines, sines = sums["pivot"], wave[0], wave[1]
    s1 = s2 = s3 = s4 = magnitude = energy = cosine = sine = 0.0
    low = high = values[0]
    for i in range(len(values)):
        value = values[i]
        low, high = lesser(low, value), greater(high, value)
        deviation, zeroed = value - pivot, value - zero
        square, power = deviation * deviation, zeroed * zeroed
        s1 += deviation
        s2 += square
        s3 += square * deviation
        s4 += square * square
        magnitude += abs(zeroed)
        energy += power
        cosine += power * cosines[i]
        sine += power * sines[i]
    sums["s1"] += s1
    sums["s2"] += s2
    sums["s3"] += s3
    sums["s4"] += s4
    sums["magnitude"] += magnitude
    sums["low"], sums["high"] = min(sums["low"], low), max(sums["high"], high)
    return s1, energy, cosine, sine


def amplitude_features(sums: tuple[float, ...], count: int, zero: float) -> dict[str, float]:
    pivot, s1, s2, s3, s4, magnitude, low, high = sums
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
