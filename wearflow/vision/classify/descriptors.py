"""Which descriptors each method reads."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.classify import contours, shapes
from wearflow.vision.classify.appearance import appearance
from wearflow.vision.classify.regions import Vector

Descriptors = dict[str, Vector]
"""By name. An empty mask has none."""

APPEARANCE = "appearance"
_OF_MASK: dict[str, Callable[[Mask], Vector]] = {
    "shapefeat": shapes.shapefeat,
    "borchiz": contours.borchiz,
    "azibo": contours.azibo,
    "zmeg": contours.zmeg,
    "hog": shapes.oriented_gradients,
    "shape-context": shapes.shape_context,
}
READS: dict[str, tuple[str, ...]] = {
    "default": (APPEARANCE,),
    **{name: (name,) for name in _OF_MASK},
    **dict.fromkeys(("early-fusion", "co-transduction", "late-fusion"), ("borchiz", "shapefeat")),
}
METHODS = tuple(READS)


def describe(names: Iterable[str], photo: Callable[[], Photo], mask: Mask) -> Descriptors:
    """Only our own descriptor reads the photo."""
    if not mask.any():
        return {}
    return {name: appearance(photo(), mask) if name == APPEARANCE else _OF_MASK[name](mask) for name in names}


@cache
def length(name: str) -> int:
    return len(describe([name], lambda: np.zeros((8, 8), np.uint8), np.eye(8, dtype=np.bool_))[name])
