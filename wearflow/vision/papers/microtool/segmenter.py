"""The paper's method with one rig's numbers."""

from dataclasses import dataclass

import cv2
import numpy as np

from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.papers.microtool.area import find_area, frame_of
from wearflow.vision.papers.microtool.rig import METHODS, Layout, Tuning
from wearflow.vision.papers.microtool.unworn import UnwornFlank
from wearflow.vision.papers.microtool.wear import worn_region


@dataclass(frozen=True)
class RigSegmenter:
    method: str
    layout: Layout
    tuning: Tuning
    unworn: UnwornFlank | None = None
    """If there is one, the segmenter sees how each place departs from it, and not the photo's own greys."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"the method {self.method!r} is not one of {', '.join(METHODS)}")

    def segment(self, photo: Photo) -> Mask:
        """Empty for a new tool. Raises UnusablePhoto if a line, the area or the wear's border is missing."""
        frame = frame_of(photo, self.layout.long_side_px)
        area = find_area(frame, self.layout)
        area = self.unworn.departure(area) if self.unworn else area
        mask = area.strip.paint(worn_region(area, self.tuning, self.method), frame.grey.shape)
        return resized(mask, photo.shape)


def resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    if mask.shape == shape[:2]:
        return mask
    return cv2.resize(
        mask.astype(np.uint8), (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT
    ).view(bool)
