"""The array type of the filters, and the check that a model's arrays pass before a kernel may see them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

HUGE = 1e100
"""No number in a model or a cut is larger, which keeps products and squares finite."""
LONGEST_AXIS = 4096
"""Far above any that training gives; it bounds the cost of a step."""


def check_array(
    name: str,
    array: NDArray[Any],
    shape: tuple[int | None, ...],
    low: float = -HUGE,
    high: float = HUGE,
    dtype: type[np.generic] = np.float64,
) -> tuple[int, ...]:
    """Gives the array's shape, or raises ValueError. None in `shape` stands for any length."""
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if not fits or array.dtype != dtype:
        raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, not {np.dtype(dtype)} of {shape}")
    if not ((low <= array) & (array <= high)).all():
        raise ValueError(f"{name} holds a value that is not from {low:g} to {high:g}")
    return array.shape


def check_names(what: str, names: tuple[Any, ...]) -> None:
    if len(names) > LONGEST_AXIS or not all(isinstance(name, str) for name in names):
        raise ValueError(f"the {what} are not a list of up to {LONGEST_AXIS} names")
