"""The array type of the model's parts, and how stored ones are checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def checked(
    arrays: Mapping[str, NDArray[Any]], name: str, shape: tuple[int | None, ...], least: float = -np.inf
) -> Floats:
    """The finite array `name`. None in `shape` stands for any length from two up."""
    if name not in arrays:
        raise ValueError(f"the array {name} is missing")
    array = np.asarray(arrays[name])
    fits = array.ndim == len(shape) and all(
        length >= 2 if wanted is None else length == wanted
        for length, wanted in zip(array.shape, shape, strict=True)
    )
    if not fits:
        raise ValueError(f"the array {name} has the shape {array.shape}, not {shape}")
    if array.dtype.kind != "f" or not np.all(np.isfinite(array) & (array >= least)):
        raise ValueError(f"the array {name} holds values that no training gives")
    return array.astype(np.float64)
