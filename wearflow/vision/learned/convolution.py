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
    result = np.maximum(result, 0, out=result).reshape(-1, *maps.shape[1:])
    result[:, :, -1] = 0
    return result, stacked


def gradients(of_result: Maps, kernel: Maps, result: Maps, stacked: Maps) -> tuple[Maps, Maps, Maps]:
    """Of the input maps, the kernel and the bias."""
    of_sums = of_result * (result > 0)
    shifted = _shifted(of_sums, 1)
    of_maps = _summed(kernel.T @ shifted, result.shape[2]).reshape(-1, *result.shape[1:])
    return of_maps, shifted @ stacked.T, of_sums.sum(axis=(1, 2))


def halved(maps: Maps) -> Maps:
    """The sum of each 2 × 2 block."""
    rows = maps[:, ::2] + maps[:, 1::2]
    return rows[:, :, ::2] + rows[:, :, 1::2]


def doubled(maps: Maps) -> Maps:
    return maps.repeat(2, axis=2).repeat(2, axis=1)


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
