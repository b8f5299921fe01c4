"""The fitted segmenter."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.learned.features import Picture, channels, describe
from wearflow.vision.learned.network import Network
from wearflow.vision.learned.trees import Floats, Trees
from wearflow.vision.learned.unet import CELLS_MULTIPLE, UNet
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
    unet: UNet | None = None
    """Models of the first release have none."""

    def __post_init__(self) -> None:
        check_range(self, "long_side_px", 1, MAX_LONG_SIDE_PX)
        for name in ("threshold", "least_peak", "least_overview"):
            check_range(self, name, 0, 1)
        if len(self.stages) != STAGES or not all(self.stages):
            raise ValueError("the segmenter lacks a stage")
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
        if peak(belief) < self.least_peak:
            return np.zeros(photo.shape[:2], np.bool_)
        opinions = [belief]
        if self.unet:
            # The second time it frames the region by its own answer, which may reach beyond the first frame.
            for _ in range(2):
                opinions.append(outline(self.unet, self.framing, picture, opinions[-1]))
        return self.decide(opinions, picture.grey.shape, photo.shape)

    def decide(
        self, opinions: Sequence[Belief], picture_shape: tuple[int, ...], photo_shape: tuple[int, ...]
    ) -> Mask:
        grid = whole(picture_shape, picture_shape[0] * picture_shape[1])
        total = sum((redraw(belief, grid) for belief in opinions[1:]), redraw(opinions[0], grid))
        return np.greater(cv2.resize(total, photo_shape[1::-1]), self.threshold * len(opinions))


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
            found += probability(window.mirrored)[:, ::-1] + redraw(belief, window)
            found = np.asarray(cv2.GaussianBlur(found / 3, (7, 3), sigmaX=1.5, sigmaY=0.5), np.float32)
        answer.append((window, found))
    return answer


def outline(unet: UNet, framing: Framing, picture: Picture, belief: Belief) -> Belief:
    """The U-Net's answer in close-ups of the likely regions: each averaged with its mirror image's."""

    def probability(window: Window) -> Floats:
        return expit(unet.log_odds(channels(picture, window))[0]).astype(np.float32)

    windows = framing.in_multiples_of(CELLS_MULTIPLE).close_ups(belief)
    return [(one, (probability(one) + probability(one.mirrored)[:, ::-1]) / np.float32(2)) for one in windows]


def peak(belief: Belief) -> float:
    return max(float(cv2.blur(probability, (5, 3)).max()) for _, probability in belief)
