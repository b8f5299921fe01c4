"""The fitted default classifier: describe a region, weigh the classes, decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.datasets.example import Example
from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.classify.appearance import MEASURES, appearance
from wearflow.vision.classify.classes import Rated, check_classes, likeliest, unworn
from wearflow.vision.classify.ordinal import OrdinalModel, alarm_level
from wearflow.vision.interface import Vector, check_arrays


@dataclass(frozen=True)
class WearClassifier:
    classes: tuple[str, ...]
    """From the least to the most worn."""
    ordinal: OrdinalModel
    alarm: float
    """From this probability on, the most worn class is called even if another is likelier."""

    def __post_init__(self) -> None:
        check_classes(self.classes)
        steps = len(self.classes) - 1
        check_arrays("classifier", self.ordinal, OrdinalModel.AXES, columns=MEASURES, steps=steps)
        if not 0 < self.alarm <= 1:
            raise ValueError(f"the classifier's alarm level is {self.alarm}, outside 0 to 1")

    def describe(self, photo: Photo, mask: Mask) -> Vector:
        return appearance(photo, mask)

    def fuse(self, measures: Vector) -> dict[str, float]:
        """The probability of each class."""
        if not measures.any():
            return unworn(self.classes)
        return dict(zip(self.classes, self.ordinal.probabilities(measures[None])[0].tolist(), strict=True))

    def decide(self, probabilities: Mapping[str, float]) -> str:
        if probabilities[self.classes[-1]] >= self.alarm:
            return self.classes[-1]
        return likeliest(self.classes, probabilities)


def train(examples: Sequence[Example]) -> WearClassifier:
    return fit(Rated.of(examples, lambda example, mask: appearance(example.photo(), mask)))


def fit(rated: Rated[Vector]) -> WearClassifier:
    rows = np.array(rated.described)
    return WearClassifier(
        rated.classes, OrdinalModel.fit(rows, rated.labels), alarm_level(rows, rated.labels, rated.tools)
    )
