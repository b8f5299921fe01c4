"""A marked photo, as the image methods learn from it."""

from collections.abc import Callable
from dataclasses import dataclass

from wearflow.recordings.photo import Mask, Photo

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
