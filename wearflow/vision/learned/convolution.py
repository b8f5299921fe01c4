"""A 3 × 3 convolution with a ReLU, and its gradients, as matrix products. Maps are (channel, row, column).

Rows are laid end to end, so a step sideways is a step of one. The last column of each result is set to
zero, which keeps a row's end from leaking into the next row's start.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Maps = NDArray[Any]


def convolve(maps: Maps, kernel: Maps, bias: Maps) -> tuple[Maps, Maps]:
    """The result, and the stacked input that `gradients` needs.

    `kernel` has a row for each sideways step and output, and a column for each downward step and input.
    """
    stacked = _shifted(maps, maps.shape[2])
    result = _summed(kernel @ stacked, 1)
    result += bias[:, None]
    result = result.clip(0, np.inf, out=result).reshape(-1, *maps.shape[1:])
    result[:, :, -1] = 0
    return result, stacked


def gradients(of_result: Maps, result: Maps, stacked: Maps) -> tuple[Maps, Maps, Maps]:
    """Of the kernel and the bias, after the shifted gradient that `input_gradient` needs."""
    of_sums = of_result * (result > 0)
    shifted = _shifted(of_sums, 1)
    return shifted, shifted @ stacked.T, of_sums.sum(axis=(1, 2))


def input_gradient(shifted: Maps, kernel: Maps, shape: tuple[int, ...]) -> Maps:
    """Of the input maps, whose rows and columns are those of `shape`."""
    return _summed(kernel.T @ shifted, shape[2]).reshape(-1, *shape[1:])


def halved(maps: Maps) -> Maps:
    """The sum of each 2 × 2 block."""
    rows = maps[:, ::2] + maps[:, 1::2]
    return rows[:, :, ::2] + rows[:, :, 1::2]


def doubled_onto(maps: Maps, finer: Maps) -> Maps:
    """The sum of `finer` and the maps at twice their size."""
    wide = np.empty((*maps.shape[:2], 1, finer.shape[2]), maps.dtype)
    wide[:, :, 0, ::2] = wide[:, :, 0, 1::2] = maps
    return (wide + finer.reshape(*maps.shape[:2], 2, -1)).reshape(finer.shape)


def _shifted(maps: Maps, step: int) -> Maps:
    """Three copies, one above the other: a step late, as they are, and a step early."""
    flat = maps.reshape(len(maps), -1)
    copies = np.empty((3, *flat.shape), flat.dtype)
    copies[0, :, :step], copies[0, :, step:] = 0, flat[:, :-step]
    copies[1] = flat
    copies[2, :, :-step], copies[2, :, -step:] = flat[:, step:], 0
    return copies.reshape(-1, flat.shape[1])


def _summed(copies: Maps, step: int) -> Maps:
    """The transpose of `_shifted`. It overwrites its input."""
    late, total, early = copies.reshape(3, -1, copies.shape[1])
    total[:, :-step] += late[:, step:]
    total[:, step:] += early[:, :-step]
    return total
