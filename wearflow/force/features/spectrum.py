"""A cut's power spectrum, averaged over Hann-windowed blocks, and the features read from it."""

import math
from functools import lru_cache

import numpy as np
import scipy.fft
from numba import njit
from numpy.typing import NDArray

from wearflow.force.features.moments import VECTOR_MATH
from wearflow.records.samples import Samples

MIN_SAMPLES = 4
MIN_TURNS = 5  # in fewer revolutions, the lobes of neighbouring harmonics overlap
_HARMONICS = 12
_LOBE_BINS = 2  # half the width of a Hann window's main lobe
_BANDS = ("band_low", "band_mid_low", "band_mid_high", "band_high")
_BAND_DIVISORS = (128, 32, 8)  # the bands meet at the sample rate over these


def add_spectra(
    samples: Samples,
    start: int,
    blocks: int,
    length: int,
    turn: float,
    power: NDArray[np.float64],
    harmonic: NDArray[np.float64],
) -> bool:
    """Adds the power of blocks of `length` samples, each weighted by its length.

    `turn` is the samples in a revolution, or infinity. Returns whether the harmonics were resolved.
    """
    size = 2 * (power.shape[1] - 1)
    window, scale, lobes = _plan(length, size, turn)
    spectra = scipy.fft.rfft(_taper(samples, start, blocks, window, size))
    _add_power(spectra.view(np.float32), scale, lobes, power, harmonic)
    return len(lobes) > 0


@lru_cache(maxsize=32)
def _plan(length: int, size: int, turn: float) -> tuple[Samples, float, NDArray[np.int64]]:
    """The window, the scale that makes the bins sum to length × variance, and each harmonic's bins."""
    window = np.sin(np.pi / length * np.arange(length)) ** 2
    scale = 2 / (size * 3 / 8)  # both sides of the spectrum; 3/8 is the window's mean square
    half_width = _LOBE_BINS * size / length
    centres = [h * size / turn for h in range(1, _HARMONICS + 1) if 2 * h < turn <= length / MIN_TURNS]
    lobes = [(math.ceil(at - half_width), min(int(at + half_width), size // 2) + 1) for at in centres]
    return window.astype(np.float32), scale, np.array(lobes, np.int64).reshape(-1, 2)


@njit(cache=True, nogil=True, fastmath=VECTOR_MATH)
def _taper(samples: Samples, start: int, blocks: int, window: Samples, size: int) -> Samples:
    """Each block less its mean, windowed and padded with zeros, as (channels, blocks, size)."""
    length = len(window)
    frames = np.empty((len(samples), blocks, size), np.float32)
    for channel in range(len(samples)):
        for block in range(blocks):
            values = samples[channel, start + block * length : start + (block + 1) * length]
            frame = frames[channel, block]
            total = 0.0
            for i in range(length):
                total += values[i]
            mean = total / length
            for i in range(length):
                frame[i] = np.float32(values[i] - mean) * window[i]
            for i in range(length, size):
                frame[i] = 0
    return frames


@njit(cache=True, nogil=True)
def _add_power(
    spectra: Samples,
    scale: float,
    lobes: NDArray[np.int64],
    power: NDArray[np.float64],
    harmonic: NDArray[np.float64],
) -> None:
    """`spectra` holds real and imaginary parts in turn."""
    bins = power.shape[1]
    added = np.empty(bins)
    for channel in range(len(spectra)):
        for i in range(bins):
            added[i] = 0
        for block in range(spectra.shape[1]):
            parts = spectra[channel, block]
            for i in range(bins):
                real, imaginary = np.float64(parts[2 * i]), np.float64(parts[2 * i + 1])
                added[i] += real * real + imaginary * imaginary
        added[0] /= 2  # these two bins have no mirror image
        added[bins - 1] /= 2
        for i in range(bins):
            power[channel, i] += scale * added[i]
        for lobe in range(len(lobes)):
            for i in range(lobes[lobe, 0], lobes[lobe, 1]):
                harmonic[channel] += scale * added[i]


def spectral_features(power: NDArray[np.float64], count: int, rate_hz: float) -> dict[str, float]:
    """Of one channel, whose `power` was summed over `count` samples."""
    size = 2 * (len(power) - 1)
    bands = np.add.reduceat(power, [0, *(size // divisor for divisor in _BAND_DIVISORS)]).tolist()
    features = {name: math.sqrt(band / count) for name, band in zip(_BANDS, bands, strict=True)}
    if total := sum(bands):
        bins = np.arange(len(power), dtype=np.float64)
        top = 1 + int(power[1:].argmax())
        lobe = slice(max(top - _LOBE_BINS, 1), top + _LOBE_BINS + 1)
        features["centroid_hz"] = float((power * bins).sum()) / total * rate_hz / size
        features["dominant_hz"] = float((power[lobe] * bins[lobe]).sum() / power[lobe].sum()) * rate_hz / size
    return features
