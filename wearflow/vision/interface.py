"""What the image methods learn from, take and give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError

Photo = NDArray[np.uint8]
"""Upright, 8 bit: grey of shape (height, width), or BGR of shape (height, width, 3)."""

Mask = NDArray[np.bool_]
"""Of the photo's height and width; true where the tool is worn."""

Parts = tuple[dict[str, Any], dict[str, NDArray[Any]]]
"""A fitted method as a model file holds it: a JSON description, and arrays."""


class UnusablePhoto(InputError):
    """The photo was read but cannot be judged. It gets no result, never zero wear."""


@dataclass(frozen=True)
class Example:
    """A marked photo. The pixels are read at each call, since a whole dataset may not fit in memory."""

    file: str
    tool: str
    """Photos of one tool are alike, so they stay on one side of any split."""
    photo: Callable[[], Photo]
    mask: Callable[[], Mask]
    order: float | None = None
    wear_class: str | None = None
    pixel_size_um: float | None = None
    vb_um: float | None = None
