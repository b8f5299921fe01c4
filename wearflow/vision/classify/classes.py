"""Wear classes in their order, as every classifier learns and names them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask
from wearflow.vision.interface import Labels

T = TypeVar("T")


@dataclass(frozen=True)
class Rated(Generic[T]):
    """What a classifier learns from: for each photo with a class, its description, class and tool."""

    classes: tuple[str, ...]
    """From the least to the most worn, by the median size of their regions."""
    described: Sequence[T]
    labels: Labels
    tools: Labels

    @classmethod
    def of(cls, examples: Sequence[Example], describe: Callable[[Example, Mask], T]) -> "Rated[T]":
        rated = [example for example in examples if example.wear_class is not None]
        described, sizes = [], dict[str, list[float]]()
        for example in rated:
            mask = example.mask()
            sizes.setdefault(str(example.wear_class), []).append(mask.sum() / max(mask.shape) ** 2)
            described.append(describe(example, mask))
        if len(sizes) < 2:
            raise InputError(
                f"a classifier needs photos of two or more wear classes, and these have {len(sizes)}; "
                "fill in the wear_class column of labels.csv"
            )
        classes = tuple(sorted(sizes, key=lambda name: (np.median(sizes[name]), np.mean(sizes[name]))))
        labels = np.array([classes.index(str(example.wear_class)) for example in rated], dtype=np.intp)
        return cls(classes, described, labels, np.unique([e.tool for e in rated], return_inverse=True)[1])


def check_classes(classes: tuple[str, ...]) -> None:
    if not 2 <= len(set(classes)) == len(classes):
        raise ValueError("the classifier needs two or more classes, each named once")


def unworn(classes: tuple[str, ...]) -> dict[str, float]:
    """The probabilities for a photo with no worn region."""
    return {name: float(name == classes[0]) for name in classes}


def likeliest(classes: tuple[str, ...], probabilities: Mapping[str, float]) -> str:
    """A tie goes to the more worn class."""
    return max(reversed(classes), key=probabilities.__getitem__)
