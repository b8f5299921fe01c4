"""A cut's levels: one point for each channel every twentieth of a second, however the samples arrive."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from wearflow.force.bands.tuning import TUNING
from wearflow.force.channels import Floats, Mask
from wearflow.kernels import kernel
from wearflow.records.roles import Role
from wearflow.records.samples import Samples

_FEWEST_SAMPLES = 4  # that give a spread
_AIR_POINTS = 5
_PIVOT, _SUM, _SQUARES, _FRACTIONAL = range(4)


@dataclass(frozen=True)
class Signal:
    """How a cut's levels are measured. A band holds only for cuts that agree in all of it."""

    channels: tuple[str, ...]
    roles: tuple[Role, ...]
    rate_hz: float
    zeroed: bool

    @cached_property
    def point_samples(self) -> int:
        fewest = 1 if set(self.roles) == {"drive"} else _FEWEST_SAMPLES
        return max(round(TUNING.point_s * self.rate_hz), fewest)

    @property
    def point_s(self) -> float:
        return self.point_samples / self.rate_hz

    def of_role(self, *roles: Role) -> Mask:
        return _among(self.roles, roles)


@lru_cache(maxsize=256)
def _among(roles: tuple[Role, ...], some: tuple[Role, ...]) -> Mask:
    return np.array([role in some for role in roles])


class LevelMeter:
    """A drive's level is its RMS, and so is that of a force with a zero. Any other's is its spread.

    A point is NaN where its channel clipped or samples are missing, and 0 where a sensor stood still.
    """

    def __init__(self, signal: Signal, zero: Floats | None, sums: Floats | None = None) -> None:
        width = len(signal.channels)
        self.size = signal.point_samples
        self.sums = np.zeros((width, 4)) if sums is None else sums.copy()
        self._zero = np.zeros(width) if zero is None else zero
        self._drives = signal.of_role("drive")
        self._with_mean = signal.of_role("drive", "force", "other") if signal.zeroed else self._drives
        self._stride = math.ceil(self.size / TUNING.point_samples)

    @property
    def resolution(self) -> Floats:
        """1 for a drive that has given only whole numbers, as a load in percent does; else 0."""
        return (self._drives & (self.sums[:, _FRACTIONAL] == 0)).astype(np.float64)

    def spoil(self, channels: Mask | slice) -> None:
        """Makes the point that is under way NaN."""
        self.sums[channels, _SUM] = np.nan

    def add(self, position: int, samples: Samples) -> Samples:
        """The points that these samples complete, as (channels, n). They start `position` into the cut."""
        samples = np.ascontiguousarray(samples)
        return _add(
            samples, position, self.size, self._stride, self._zero, self._with_mean, self._drives, self.sums
        )


def level_in_air(signal: Signal, zero: Floats | None, air: Samples) -> Floats | None:
    """The median of its last few points, if it has any. It is never 0, which stands for unknown."""
    points = LevelMeter(signal, zero).add(0, air[:, -_AIR_POINTS * signal.point_samples :])
    if not points.size:
        return None
    return np.maximum(np.sort(points, axis=1)[:, (points.shape[1] - 1) // 2].astype(np.float64), 1e-30)


@kernel
def _add(
    samples: Samples,
    position: int,
    size: int,
    stride: int,
    zero: Floats,
    with_mean: Mask,
    drives: Mask,
    sums: Floats,
) -> Samples:
    """Sums run in order and in double precision, so chunking cannot change a bit."""
    end, first, taken = position + samples.shape[1], position // size, (size + stride - 1) // stride
    points = np.empty((len(samples), end // size - first), np.float32)
    for channel in range(len(samples)):
        row, kept = samples[channel], sums[channel]
        pivot, total, squares = kept[_PIVOT], kept[_SUM], kept[_SQUARES]
        for point in range(first, (end + size - 1) // size):
            start = point * size - position
            if start >= 0:
                pivot, total, squares = np.float64(row[start]), 0.0, 0.0
                if pivot % 1 > 0:
                    kept[_FRACTIONAL] = 1
            index, stop = start if start >= 0 else start % stride, min(start + size, len(row))
            while index < stop:
                offset, index = row[np.uint64(index)] - pivot, index + stride
                total += offset
                squares += offset * offset
            if point - first < points.shape[1]:
                variance = (squares - total * total / taken) / taken
                mean = pivot - zero[channel] + total / taken
                holds_mean = with_mean[channel] and (drives[channel] or variance > 0)
                points[channel, point - first] = math.sqrt(abs(variance + mean * mean * holds_mean))
        kept[_PIVOT], kept[_SUM], kept[_SQUARES] = pivot, total, squares
    return points
