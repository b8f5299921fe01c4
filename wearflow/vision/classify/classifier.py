"""A fitted wear classifier: describe, fuse, decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.classify.descriptors import METHODS, READS, Descriptors, describe, length
from wearflow.vision.classify.ordinal import OrdinalModel, alarm_level
from wearflow.vision.classify.regions import Labels, Matrix
from wearflow.vision.classify.svm import IntersectionSvm
from wearflow.vision.classify.transduction import CoTransduction
from wearflow.vision.interface import Parts

Learner = OrdinalModel | IntersectionSvm | CoTransduction
_LEARNERS: dict[str, type[Learner]] = {"default": OrdinalModel, "co-transduction": CoTransduction}


class _Description(BaseModel):
    method: str
    classes: tuple[str, ...] = Field(min_length=2)
    alarm: float = Field(gt=0, le=1)


@dataclass(frozen=True)
class WearClassifier:
    method: str
    classes: tuple[str, ...]
    """From the least to the most worn."""
    learners: tuple[Learner, ...]
    alarm: float = 1.0
    """From this probability on, the most worn class is called even if another is likelier."""

    def describe(self, photo: Photo, mask: Mask) -> Descriptors:
        return describe(READS[self.method], lambda: photo, mask)

    def fuse(self, descriptors: Descriptors) -> dict[str, float]:
        if not descriptors:
            return {name: float(name == self.classes[0]) for name in self.classes}
        chances = [
            learner.probabilities(stack([descriptors], names), len(self.classes))[0]
            for learner, names in zip(self.learners, _inputs(self.method), strict=True)
        ]
        return dict(zip(self.classes, np.mean(chances, axis=0).tolist(), strict=True))

    def decide(self, probabilities: Mapping[str, float]) -> str:
        """A tie goes to the more worn class."""
        if probabilities[self.classes[-1]] >= self.alarm:
            return self.classes[-1]
        return max(reversed(self.classes), key=probabilities.__getitem__)

    def classify(self, photo: Photo, mask: Mask) -> str:
        return self.decide(self.fuse(self.describe(photo, mask)))

    def to_parts(self) -> Parts:
        arrays = {
            f"{index}.{name}": getattr(learner, name)
            for index, learner in enumerate(self.learners)
            for name in learner.AXES
        }
        return {"method": self.method, "classes": list(self.classes), "alarm": self.alarm}, arrays

    @classmethod
    def from_parts(cls, description: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "WearClassifier":
        stored = _Description.model_validate(description)
        count = len(stored.classes)
        if stored.method not in METHODS:
            raise ValueError(f"the classifier's method {stored.method!r} is unknown")
        if len(set(stored.classes)) < count:
            raise ValueError("the classifier names a class twice")
        kind = _LEARNERS.get(stored.method, IntersectionSvm)
        learners = []
        for index, names in enumerate(_inputs(stored.method)):
            sizes = {"classes": count, "steps": count - 1, "pairs": count * (count - 1) // 2}
            sizes["columns"] = sum(map(length, names))
            own = {name: _checked(arrays, f"{index}.{name}", axes, sizes) for name, axes in kind.AXES.items()}
            if (own["span"] <= 0).any():
                raise ValueError("the classifier's scales are not all positive")
            learners.append(kind(**own))
        return cls(stored.method, stored.classes, tuple(learners), stored.alarm)


def train(examples: Sequence[Example], method: str = "default") -> WearClassifier:
    if method not in METHODS:
        raise InputError(f"there is no classifier {method!r}; choose from {', '.join(METHODS)}")
    rated = [example for example in examples if example.wear_class is not None]
    described, sizes = [], []
    for example in rated:
        mask = example.mask()
        sizes.append(worn_size(mask))
        described.append(describe(READS[method], example.photo, mask))
    classes, labels = ordered_classes(rated, sizes)
    return fit(method, classes, described, labels, tool_numbers(rated))


def fit(
    method: str, classes: tuple[str, ...], described: Sequence[Descriptors], labels: Labels, tools: Labels
) -> WearClassifier:
    kind = _LEARNERS.get(method, IntersectionSvm)
    tables = [stack(described, names) for names in _inputs(method)]
    learners = tuple(kind.fit(rows, labels, tools) for rows in tables)
    alarm = alarm_level(tables[0], labels, tools) if kind is OrdinalModel else 1.0
    return WearClassifier(method, classes, learners, alarm)


def worn_size(mask: Mask) -> float:
    return np.count_nonzero(mask) / max(mask.shape) ** 2


def ordered_classes(rated: Sequence[Example], sizes: Sequence[float]) -> tuple[tuple[str, ...], Labels]:
    """The classes by their worn regions' median size, and each example's place among them."""
    names = [str(example.wear_class) for example in rated]
    by_class: dict[str, list[float]] = {}
    for name, size in zip(names, sizes, strict=True):
        by_class.setdefault(name, []).append(size)
    if len(by_class) < 2:
        raise InputError(
            f"a classifier needs photos of two or more wear classes, and these have {len(by_class)}; "
            "fill in the wear_class column of labels.csv"
        )
    classes = tuple(sorted(by_class, key=lambda name: (np.median(by_class[name]), np.mean(by_class[name]))))
    return classes, np.array([classes.index(name) for name in names], dtype=np.intp)


def tool_numbers(examples: Sequence[Example]) -> Labels:
    return np.unique([example.tool for example in examples], return_inverse=True)[1]


def stack(described: Sequence[Descriptors], names: Sequence[str]) -> Matrix:
    """A row for each region: the named descriptors end to end, or zeros for an empty mask."""
    blank = np.zeros(sum(map(length, names)))
    return np.array([np.concatenate([one[name] for name in names]) if one else blank for one in described])


def _inputs(method: str) -> list[tuple[str, ...]]:
    """The descriptors that each of the method's learners reads."""
    return [(name,) for name in READS[method]] if method == "late-fusion" else [READS[method]]


def _checked(
    arrays: Mapping[str, NDArray[Any]], key: str, axes: tuple[str, ...], sizes: dict[str, int]
) -> Matrix:
    """The first array to have an axis that is not in `sizes` sets its size for the rest."""
    array = arrays.get(key)
    if array is None or array.dtype.kind != "f" or not array.size or not np.isfinite(array).all():
        raise ValueError(f"the classifier's array {key} is missing or does not hold finite numbers")
    if array.ndim != len(axes) or any(
        sizes.setdefault(axis, size) != size for axis, size in zip(axes, array.shape, strict=True)
    ):
        raise ValueError(f"the classifier's array {key} has the wrong shape, {array.shape}")
    return array.astype(np.float64)
