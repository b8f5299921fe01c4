"""The features of docs/features.md in vectorised numpy and scipy, sharing no code with wearflow.

It is both the oracle of the tests and the peer of the benchmark, so it is written to be fast: all
channels at once, products in place of powers, one batched FFT, and no pass over the samples made twice.
"""

import math

import numpy as np
import scipy.fft
from scipy.signal.windows import hann


def reference_features(runs, channels, rate_hz, rpm=None, flutes=None, zero=None):
    """`runs` are the stretches between gaps, each float32 (channels, n)."""
    zero = np.zeros(len(channels)) if zero is None else np.asarray(zero, float)
    runs = [run - zero[:, None] for run in runs if run.size]
    turn = 60 * rate_hz / rpm if rpm and flutes and 60 * rate_hz / rpm / flutes >= 4 else None
    span = min(2 ** math.ceil(math.log2(max(8, 0.08 * rate_hz, 8 * (turn or 0)))), 2**18)
    with np.errstate(invalid="ignore", divide="ignore"):
        found = _amplitudes(runs[0] if len(runs) == 1 else np.hstack(runs))
        found["steady_rms"] = _steady_rms(runs, span)
        found |= _spectral(runs, max(span, 1024), rate_hz, turn)
        if turn:
            found |= _milling(runs, span, turn / flutes, flutes)
    return {
        f"{channel}__{name}": float(value)
        for name, values in found.items()
        for channel, value in zip(channels, values, strict=True)
        if np.isfinite(value)
    }


def _amplitudes(x):
    count = x.shape[1]
    mean, low, high = x.mean(axis=1), x.min(axis=1), x.max(axis=1)
    centred = x - mean[:, None]
    squared = centred * centred
    variance = squared.mean(axis=1)
    rms, peak = np.sqrt(variance + mean**2), np.maximum(high, -low)
    return {
        "mean": mean,
        "std": np.sqrt(variance),
        "rms": rms,
        "min": low,
        "max": high,
        "p2p": high - low,
        "peak": peak,
        "skew": np.vecdot(squared, centred) / count / variance**1.5,
        "kurtosis": np.vecdot(squared, squared) / count / variance**2,
        "crest": peak / rms,
        "abs_mean": np.abs(x, out=centred).mean(axis=1),
    }


def _blocks(runs, length):
    """Arrays of (channels, blocks, samples): each run's whole blocks, then what is left of it."""
    for run in runs:
        end = run.shape[1] // length * length
        if end:
            yield run[:, :end].reshape(len(run), -1, length)
        if end < run.shape[1]:
            yield run[:, None, end:]


def _steady_rms(runs, span):
    levels = np.hstack([np.sqrt(np.vecdot(part, part) / part.shape[2]) for part in _blocks(runs, span)])
    while levels.shape[1] > 256:
        levels = levels[:, ::2]
    return np.median(levels, axis=1)


def _spectral(runs, size, rate_hz, turn):
    bins = np.arange(size // 2 + 1)
    power = count = harmonic = harmonic_count = 0
    for part in _blocks(runs, size):
        length = part.shape[2]
        if length < 4:
            continue
        window = hann(length, sym=False)
        frames = part - part.mean(axis=2, keepdims=True)
        frames *= window
        spectra = scipy.fft.rfft(frames.astype(np.float32), size)  # single precision, as in wearflow
        added = (np.abs(spectra).astype(float) ** 2).sum(axis=1) * length / (size * (window @ window))
        added[:, 1:-1] *= 2
        power, count = power + added, count + part[0].size
        if turn and length >= 5 * turn:
            centres = np.array([h * size / turn for h in range(1, 13) if h < turn / 2])
            near = (np.abs(bins - centres[:, None]) <= 2 * size / length).any(axis=0)
            harmonic, harmonic_count = harmonic + added[:, near].sum(axis=1), harmonic_count + part[0].size
    if not count:
        return {}
    hz = bins * rate_hz / size
    lobe = power * ((np.abs(bins - 1 - power[:, 1:].argmax(axis=1)[:, None]) <= 2) & (bins > 0))
    found = {"centroid_hz": power @ hz / power.sum(axis=1), "dominant_hz": lobe @ hz / lobe.sum(axis=1)}
    bands = np.split(power, [size // 128, size // 32, size // 8], axis=1)
    for name, band in zip(("low", "mid_low", "mid_high", "high"), bands, strict=True):
        found[f"band_{name}"] = np.sqrt(band.sum(axis=1) / count)
    if harmonic_count:
        found["harmonic_power"] = harmonic / harmonic_count
    return found


def _milling(runs, span, period, flutes):
    channels = []
    for channel in range(len(runs[0])):
        parts = [_periods(part[channel], span, period) for part in _blocks(runs, span)]
        channels.append(_compare_periods(*np.concatenate(parts, axis=1), flutes))
    return {name: [found[name] for found in channels] for name in channels[0]}


def _periods(x, span, period):
    """Size, sum, sum of squares, lowest and highest of each period: (5, spans, periods), padded with NaN."""
    length, energy = x.shape[1], x * x
    wave = np.exp(2j * np.pi * np.arange(length) / period)
    cosine, sine = (energy @ (wave - wave.mean()).view(float).reshape(-1, 2)).T
    first = period * (0.5 + np.arctan2(sine, cosine) / (2 * np.pi))
    edges = (first[:, None] + period * np.arange(int(span / period) + 2) + 0.5).astype(int)
    whole = edges[:, 1:] <= length
    flat = edges + length * np.arange(len(x))[:, None]
    used = (edges <= length) & (flat < x.size)
    starts, wanted = flat[used], np.pad(whole, ((0, 0), (0, 1)))[used]
    found = np.full((5, *whole.shape), np.nan)
    found[0][whole] = np.diff(edges)[whole]
    for row, reduce, values in ((1, np.add, x), (2, np.add, energy), (3, np.minimum, x), (4, np.maximum, x)):
        found[row][whole] = reduce.reduceat(values.ravel(), starts)[wanted]
    return found


def _compare_periods(size, total, squares, low, high, flutes):
    def known(values):
        return values[~np.isnan(values)]

    def neighbours(series):
        both = ~np.isnan(series[:, 1:])
        return series[:, :-1][both], series[:, 1:][both]

    def average(values):
        return values.sum() / values.size

    peaks, steps = np.maximum(high, -low), np.diff(total / size)
    (a0, a1), (p0, p1), (d0, d1) = neighbours(high - low), neighbours(peaks), neighbours(steps)
    slope = np.zeros_like(d0)
    slope[1:] = np.nan_to_num(np.cumsum(d0 * d1) / np.cumsum(d0 * d0))[:-1]
    residual = d1 - slope.clip(-1, 1) * d0
    turns = peaks[:, : peaks.shape[1] // flutes * flutes].reshape(-1, flutes)
    peaks, steps = known(peaks), np.abs(known(steps))
    return {
        "max_force_level": average(known(turns.max(axis=1))),
        "total_amplitude": average(known(high - low)),
        "amplitude_ratio": np.maximum(a0, a1).sum() / np.minimum(a0, a1).sum(),
        "peak_rate": np.abs(p1 - p0).sum() / (p1 + p0).sum(),
        "first_difference": average(steps),
        "second_difference": average(np.abs(d1 - d0)),
        "incremental_change": average(steps + np.abs(a1 - a0)),
        "residual_error": average(np.abs(residual)),
        "residual_squares": flutes * average(residual**2),
        "variable_force": np.sqrt(np.nansum(squares - total**2 / size) / np.nansum(size)),
        "tooth_peak_std": np.sqrt(average((peaks - average(peaks)) ** 2)),
    }
