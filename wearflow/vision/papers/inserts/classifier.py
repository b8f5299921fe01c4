"""A fitted classifier of the insert paper: describe a region, fuse the learners' answers, decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.classify.classes import Rated, check_classes, likeliest, unworn
from wearflow.vision.interface import check_arrays
from wearflow.vision.papers.inserts.descriptors import METHODS, READS, Descriptors, describe, length, stack
from wearflow.vision.papers.inserts.svm import IntersectionSvm
from wearflow.vision.papers.inserts.transduction import CoTransduction


@dataclass(frozen=True)
class Learner:
    reads: tuple[str, ...]
    """The descriptors that it takes, end to end."""
    machine: IntersectionSvm | CoTransduction


@dataclass(frozen=True)
class PaperClassifier:
    classes: tuple[str, ...]
    """From the least to the most worn."""
    learners: tuple[Learner, ...]
    """Late fusion has two; every other method has one."""

    def __post_init__(self) -> None:
        check_classes(self.classes)
        if not self.learners:
            raise ValueError("the classifier has no learner")
        count = len(self.classes)
        for learner in self.learners:
            sizes = {"columns": sum(map(length, learner.reads)), "pairs": count * (count - 1) // 2}
            check_arrays("classifier", learner.machine, learner.machine.AXES, classes=count, **sizes)

    def describe(self, photo: Photo, mask: Mask) -> Descriptors:
        return describe({name for learner in self.learners for name in learner.reads}, mask)

    def fuse(self, descriptors: Descriptors) -> dict[str, float]:
        """The probability of each class."""
        if not descriptors:
            return unworn(self.classes)
        chances = [
            learner.machine.probabilities(stack([descriptors], learner.reads), len(self.classes))[0]
            for learner in self.learners
        ]
        return dict(zip(self.classes, np.mean(chances, axis=0).tolist(), strict=True))

    def decide(self, probabilities: Mapping[str, float]) -> str:
        return likeliest(self.classes, probabilities)


def train(examples: Sequence[Example], method: str) -> PaperClassifier:
    if method not in METHODS:
        raise InputError(f"there is no classifier {method!r}; choose from {', '.join(METHODS)}")
    return fit(method, Rated.of(examples, lambda _, mask: describe(READS[method], mask)))


def fit(method: str, rated: Rated[Descriptors]) -> PaperClassifier:
    machine = CoTransduction if method == "co-transduction" else IntersectionSvm
    inputs = [(name,) for name in READS[method]] if method == "late-fusion" else [READS[method]]
    learners = (
        Learner(reads, machine.fit(stack(rated.described, reads), rated.labels, rated.tools))
        for reads in inputs
    )
    return PaperClassifier(rated.classes, tuple(learners))
