"""A cut's power spectrum, averaged over Hann-windowed blocks, and the features read from it."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.force.features.vectors import VECTOR_MATH, aligned, inner_loop
from wearflow.kernels import kernel
from wearflow.records.samples import Samples

MIN_SAMPLES = 4
MOST_BLOCKS = 4
"""Of a channel, in one call."""
_MIN_TURNS = 5  # in fewer revolutions, the lobes of neighbouring harmonics overlap
_HARMONICS = 12
_LOBE_BINS = 2  # half the width of a Hann window's main lobe
_FEATURES = ("band_low", "band_mid_low", "band_mid_high", "band_high", "centroid_hz", "dominant_hz")
_ONE_THREAD_SAMPLES = 98_000  # OpenCV shares a larger transform among threads, which costs more than it saves


@lru_cache(maxsize=32)
def hann(length: int) -> Samples:
    window = aligned((length,), np.float32)
    window[:] = np.sin(np.pi / length * np.arange(length)) ** 2
    return window


@kernel
def taper(values: Samples, mean: float, window: Samples, frame: Samples) -> None:
    """Fills `frame` with the values less their mean, windowed and padded with zeros."""
    coarse = np.float32(mean)
    fine = np.float32(mean - coarse)  # in two parts, a large offset costs single precision no digits
    for i in range(len(window)):
        frame[i] = (values[i] - coarse - fine) * window[i]
    for i in range(len(window), len(frame)):
        frame[i] = 0


def add_spectra(
    frames: Samples, length: int, turn: float, power: NDArray[np.float64], harmonic: NDArray[np.float64]
) -> bool:
    """Adds the power of blocks of `length` samples, each weighted by its length.

    `frames` are the tapered blocks, channel after channel, and are written over. `turn` is the samples in a
    revolution, or infinity. Returns whether the harmonics were resolved.
    """
    step = max(_ONE_THREAD_SAMPLES // frames.shape[1], 1)
    for start in range(0, len(frames), step):
        rows = frames[start : start + step]
        cv2.dft(rows, rows, cv2.DFT_ROWS)  # three times as fast as SciPy's, on x86
    return _add_power(frames, length, turn, power, harmonic)


@kernel(fastmath=VECTOR_MATH)
def _add_power(
    spectra: Samples, length: int, turn: float, power: NDArray[np.float64], harmonic: NDArray[np.float64]
) -> bool:
    """OpenCV packs a spectrum as the real first bin, real and imaginary parts in turn, the real last bin."""
    blocks, size, resolved = len(spectra) // len(power), spectra.shape[1], turn <= length / _MIN_TURNS
    scale = 2 / (size * 3 / 8)  # both sides of the spectrum; 3/8 is the window's mean square
    half_width, squares, added = _LOBE_BINS * size / length, np.empty(size), np.empty(size // 2 + 1)
    for channel in range(len(power)):
        first = channel * blocks
        for i in range(size):
            total = 0.0
            for block in range(MOST_BLOCKS):  # a fixed count, so that the loop around it runs in lanes
                total += (block < blocks) * np.float64(spectra[first + min(block, blocks - 1), i]) ** 2
            squares[i] = total
        added[0], added[-1] = squares[0] / 2, squares[-1] / 2  # these two bins have no mirror image
        for i in range(1, size // 2):
            added[i] = squares[2 * i - 1] + squares[2 * i]
        for i in range(len(added)):
            power[channel, i] += scale * added[i]
        for order in range(1, min(_HARMONICS + 1, math.ceil(turn / 2)) if resolved else 0):
            centre = order * size / turn
            for i in range(math.ceil(centre - half_width), min(int(centre + half_width) + 1, len(added))):
                harmonic[channel] += scale * added[i]
    return resolved


def spectral_features(power: NDArray[np.float64], count: int, rate_hz: float) -> dict[str, float]:
    """Of one channel, whose `power` was summed over `count` samples. A silent one's frequencies are NaN."""
    return dict(zip(_FEATURES, _read(power, 1 + power[1:].argmax(), count, rate_hz), strict=True))


@kernel(error_model="numpy")
def _read(power: NDArray[np.float64], top: int, count: int, rate_hz: float) -> tuple[float, ...]:
    size = 2 * (len(power) - 1)
    edges = 0, size // 128, size // 32, size // 8, len(power)  # the bands meet at the sample rate over these
    bands, moment = np.empty(4), 0.0
    for band in range(4):
        bands[band], band_moment = _sum_and_moment(power, edges[band], edges[band + 1])
        moment += band_moment
    lobe, lobe_moment = _sum_and_moment(power, max(top - _LOBE_BINS, 1), top + _LOBE_BINS + 1)
    low, mid_low, mid_high, high = np.sqrt(bands / count)
    bin_hz = rate_hz / size
    return low, mid_low, mid_high, high, moment / sum(bands) * bin_hz, lobe_moment / lobe * bin_hz


@inner_loop
def _sum_and_moment(power: NDArray[np.float64], start: int, stop: int) -> tuple[float, float]:
    """Of these bins' power: its sum, and its sum weighted by each bin's number."""
    bins, total, moment = power[start:stop], 0.0, 0.0
    for i in range(len(bins)):
        total += bins[i]
        moment += bins[i] * (start + i)
    return total, moment
