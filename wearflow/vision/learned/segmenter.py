"""The fitted segmenter, and its stored form."""

from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.vision.interface import Mask, Parts, Photo
from wearflow.vision.learned.features import Picture, describe
from wearflow.vision.learned.trees import Trees
from wearflow.vision.learned.windows import Belief, Framing, Window, redraw, whole

OVERVIEWS = 2
"""The first stages see the whole photo; the rest see close-ups."""
STAGES = 4
MAX_LONG_SIDE_PX = 1280
_TREE_ARRAYS = ("feature", "threshold", "leaf")


@dataclass(frozen=True)
class LearnedSegmenter:
    long_side_px: int
    """The size that photos are brought to."""
    framing: Framing
    stages: tuple[Trees, ...]
    threshold: float
    least_peak: float
    """A photo in which no cell is this likely to be worn shows no wear."""

    def segment(self, photo: Photo) -> Mask:
        picture = Picture.of(photo, self.long_side_px)
        belief: Belief = ()
        for stage, trees in enumerate(self.stages):
            belief = look(trees, picture, windows_of(stage, self.framing, picture, belief), belief)
        if peak(belief) < self.least_peak:
            return np.zeros(photo.shape[:2], np.bool_)
        probability = redraw(belief, whole(picture.grey.shape, picture.grey.size))
        return np.greater(cv2.resize(probability, photo.shape[1::-1]), self.threshold)

    def to_parts(self) -> Parts:
        description = {
            "long_side_px": self.long_side_px,
            "framing": asdict(self.framing),
            "threshold": self.threshold,
            "least_peak": self.least_peak,
        }
        stages = enumerate(self.stages)
        return description, {
            f"{name}{n}": getattr(trees, name) for n, trees in stages for name in _TREE_ARRAYS
        }

    @classmethod
    def from_parts(cls, description: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> "LearnedSegmenter":
        try:
            stored = description["framing"]
            framing = Framing(
                _number(stored, "angle", -2, 2),
                _number(stored, "agreement", 0, 1),
                _number(stored, "length_px", 0, 4 * MAX_LONG_SIDE_PX),
                _number(stored, "width_px", 0, 4 * MAX_LONG_SIDE_PX),
                int(_number(stored, "columns", 8, 256)),
                int(_number(stored, "rows", 8, 256)),
                int(_number(stored, "most_regions", 1, 16)),
            )
            segmenter = cls(
                int(_number(description, "long_side_px", 1, MAX_LONG_SIDE_PX)),
                framing,
                tuple(Trees(*(arrays[f"{name}{n}"] for name in _TREE_ARRAYS)) for n in range(STAGES)),
                _number(description, "threshold", 0, 1),
                _number(description, "least_peak", 0, 1),
            )
        except (KeyError, TypeError) as error:
            raise ValueError(f"a part of the segmenter is missing or of the wrong type: {error}") from None
        blank, window = Picture(np.zeros((8, 8), np.uint8), 1.0), whole((8, 8))
        for stage, trees in enumerate(segmenter.stages):
            belief = [(window, np.zeros((8, 8), np.float32))] if stage else []
            trees.check(len(describe(blank, window, belief)))
        return segmenter


def windows_of(stage: int, framing: Framing, picture: Picture, belief: Belief) -> list[Window]:
    overview = [whole(picture.grey.shape)]
    return overview if stage < OVERVIEWS else framing.close_ups(belief) or overview


def look(trees: Trees, picture: Picture, windows: list[Window], belief: Belief) -> Belief:
    return [
        (window, trees.probability(describe(picture, window, belief)).reshape(window.rows, window.columns))
        for window in windows
    ]


def peak(belief: Belief) -> float:
    return max(float(cv2.blur(probability, (5, 3)).max()) for _, probability in belief)


def _number(stored: dict[str, Any], name: str, low: float, high: float) -> float:
    if not low <= stored[name] <= high:
        raise ValueError(f"the segmenter's {name} is {stored[name]}, outside {low} to {high}")
    return float(stored[name])
