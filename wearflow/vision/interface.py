"""What the image methods share: their arrays, and the error for a photo that they cannot judge."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError

Vector = NDArray[np.float64]
Matrix = NDArray[np.float64]
Labels = NDArray[np.intp]


class UnusablePhoto(InputError):
    """The photo was read but cannot be judged. It gets no result, never zero wear."""


def check_arrays(what: str, learner: object, axes: Mapping[str, tuple[str, ...]], **sizes: int) -> None:
    """Raises `ValueError` unless each named array of the learner is finite and has those axes.

    The first array to have an axis that is not in `sizes` sets its size for the rest.
    """
    for name, own in axes.items():
        array = getattr(learner, name)
        if array.dtype.kind != "f" or not array.size or not np.isfinite(array).all():
            raise ValueError(f"the {what}'s array {name} does not hold finite numbers")
        if array.ndim != len(own) or any(
            sizes.setdefault(axis, size) != size for axis, size in zip(own, array.shape, strict=True)
        ):
            raise ValueError(f"the {what}'s array {name} has the wrong shape, {array.shape}")
    if "span" in axes and (vars(learner)["span"] <= 0).any():
        raise ValueError(f"the {what}'s scales are not all positive")
