"""A marked photo, as the image methods learn from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from wearflow.recordings.photo import Mask, Photo

T = TypeVar("T")

WEAR_LABEL = "wear"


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
    label: str = WEAR_LABEL
    """What wear is called in its annotations."""
    marked_vb_px: float | None = None
    """VB max on its mask, if that has been measured already."""

    @property
    def true_vb_px(self) -> float | None:
        """As a person measured it, or else as it was marked."""
        if self.vb_um is None or not self.pixel_size_um:
            return self.marked_vb_px
        return self.vb_um / self.pixel_size_um


def spread_out(items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly from the first to the last."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]
