"""Which descriptors each method reads."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import numpy as np

from wearflow.recordings.photo import Mask
from wearflow.vision.interface import Matrix, Vector
from wearflow.vision.papers.inserts import contours, shapes

Descriptors = dict[str, Vector]
"""By name. An empty mask has none."""

_OF_MASK: dict[str, Callable[[Mask], Vector]] = {
    "shapefeat": shapes.shapefeat,
    "borchiz": contours.borchiz,
    "azibo": contours.azibo,
    "zmeg": contours.zmeg,
    "hog": shapes.oriented_gradients,
    "shape-context": shapes.shape_context,
}
READS: dict[str, tuple[str, ...]] = {
    **{name: (name,) for name in _OF_MASK},
    **dict.fromkeys(("early-fusion", "co-transduction", "late-fusion"), ("borchiz", "shapefeat")),
}
METHODS = tuple(READS)
# Only converted models read these.
_OF_MASK |= {
    f"{one.__name__} of the region": partial(one, whole_crop=False)
    for one in (contours.borchiz, contours.azibo, contours.zmeg)
}


def describe(names: Iterable[str], mask: Mask) -> Descriptors:
    return {name: _OF_MASK[name](mask) for name in names} if mask.any() else {}


@cache
def length(name: str) -> int:
    if name not in _OF_MASK:
        raise ValueError(f"the classifier's descriptor {name!r} is unknown")
    return len(_OF_MASK[name](np.eye(8, dtype=np.bool_)))


def stack(described: Sequence[Descriptors], names: Sequence[str]) -> Matrix:
    """A row for each region: the named descriptors end to end, or zeros for an empty mask."""
    blank = np.zeros(sum(map(length, names)))
    return np.array([np.concatenate([one[name] for name in names]) if one else blank for one in described])
