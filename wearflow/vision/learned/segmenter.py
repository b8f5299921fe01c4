"""The fitted segmenter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit

from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.learned.features import Picture, describe
from wearflow.vision.learned.network import Network
from wearflow.vision.learned.trees import Floats, Trees
from wearflow.vision.learned.windows import (
    MAX_LONG_SIDE_PX,
    Belief,
    Framing,
    Window,
    check_range,
    redraw,
    whole,
)

OVERVIEWS = 2
"""The first stages see the whole photo; the rest see close-ups."""
STAGES = 4
FOLDS = 3

Member = tuple[Trees, Network]
"""What one stage learnt with one fold of the photos left out."""


@dataclass(frozen=True)
class LearnedSegmenter:
    long_side_px: int
    """The size that photos are brought to."""
    framing: Framing
    stages: tuple[tuple[Member, ...], ...]
    threshold: float
    least_peak: float
    """A photo in which no cell is this likely to be worn shows no wear."""
    least_overview: float
    """The same for the last overview. Shown a close-up of nothing, the later stages may imagine wear."""

    def __post_init__(self) -> None:
        check_range(self, "long_side_px", 1, MAX_LONG_SIDE_PX)
        for name in ("threshold", "least_peak", "least_overview"):
            check_range(self, name, 0, 1)
        if len(self.stages) != STAGES or not all(self.stages):
            raise ValueError(f"the segmenter does not have its {STAGES} stages")
        blank, window = Picture(np.zeros((8, 8), np.uint8), 1.0), whole((8, 8))
        for stage, members in enumerate(self.stages):
            belief = [(window, np.zeros((8, 8), np.float32))] if stage else []
            feature_count = len(describe(blank, window, belief))
            for trees, network in members:
                trees.check(feature_count)
                network.check(feature_count)

    def segment(self, photo: Photo) -> Mask:
        picture = Picture.of(photo, self.long_side_px)
        belief: Belief = ()
        for stage, members in enumerate(self.stages):
            belief = look(stage, members, self.framing, picture, belief)
            if stage == OVERVIEWS - 1 and peak(belief) < self.least_overview:
                return np.zeros(photo.shape[:2], np.bool_)
        return self.decide(belief, picture.grey.shape, photo.shape)

    def decide(self, belief: Belief, picture_shape: tuple[int, ...], photo_shape: tuple[int, ...]) -> Mask:
        if peak(belief) < self.least_peak:
            return np.zeros(photo_shape[:2], np.bool_)
        probability = redraw(belief, whole(picture_shape, picture_shape[0] * picture_shape[1]))
        return np.greater(cv2.resize(probability, photo_shape[1::-1]), self.threshold)


def windows_of(stage: int, framing: Framing, picture: Picture, belief: Belief) -> list[Window]:
    overview = [whole(picture.grey.shape)]
    return overview if stage < OVERVIEWS else framing.close_ups(belief) or overview


def look(stage: int, members: Sequence[Member], framing: Framing, picture: Picture, belief: Belief) -> Belief:
    """One stage's answer, given the answer of the stage before."""

    def probability(window: Window) -> Floats:
        features = describe(picture, window, belief)
        log_odds = np.mean([learner.log_odds(features) for member in members for learner in member], axis=0)
        return expit(log_odds).astype(np.float32).reshape(window.rows, window.columns)

    answer = []
    for window in windows_of(stage, framing, picture, belief):
        found = probability(window)
        if stage == STAGES - 1:
            # The mirror image and the stage before are two more opinions.
            found += probability(replace(window, length_px=-window.length_px))[:, ::-1] + redraw(
                belief, window
            )
            found = np.asarray(cv2.GaussianBlur(found / 3, (7, 3), sigmaX=1.5, sigmaY=0.5), np.float32)
        answer.append((window, found))
    return answer


def peak(belief: Belief) -> float:
    return max(float(cv2.blur(probability, (5, 3)).max()) for _, probability in belief)
