"""A trained image model of either kind: a photo check, a segmenter and, given classes, a classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.datasets.example import WEAR_LABEL, Example
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, Photo, grey
from wearflow.storage.codec import Format
from wearflow.storage.modelfile import load_model, pack, write_model
from wearflow.vision import classify, learned
from wearflow.vision.interface import check_arrays
from wearflow.vision.papers import inserts, microtool
from wearflow.vision.photos.cropping import EdgeView, split_edges
from wearflow.vision.photos.quality import PhotoCheck

KINDS = ("insert", "microtool")
DEFAULT_METHOD = "default"
METHODS = {"insert": (DEFAULT_METHOD, *inserts.METHODS), "microtool": (DEFAULT_METHOD, *microtool.METHODS)}
"""The insert paper's methods are classifiers; the micro-tool paper's are segmenters."""

_LOOK_PX = 12


@dataclass(frozen=True)
class ImageModel:
    kind: str
    method: str
    check: PhotoCheck
    segmenter: learned.LearnedSegmenter | microtool.RigSegmenter
    classifier: classify.WearClassifier | inserts.PaperClassifier | None
    look: NDArray[np.float32]
    """The training photos' mean pattern of light and dark."""
    wear_label: str = WEAR_LABEL
    """What wear was called in its annotations, and so in the suggestions that it makes."""
    converted_id: str | None = None
    """The id that it had in the format of an earlier release."""

    def __post_init__(self) -> None:
        if self.method not in METHODS.get(self.kind, ()):
            raise ValueError(f"there is no {self.kind} method {self.method!r}")
        check_arrays("model", self, {"look": ("cells",)}, cells=_LOOK_PX**2)

    @cached_property
    def id(self) -> str:
        return self.converted_id or pack(self.kind, FORMAT, self).id

    def resemblance(self, photo: Photo) -> float:
        return float(self.look @ _look(photo))

    def save(self, path: str | Path) -> None:
        save(self, Path(path))


FORMAT = Format("image_model", ImageModel)


def train(
    examples: Sequence[Example],
    kind: str,
    method: str = DEFAULT_METHOD,
    progress: Callable[[int, int], None] | None = None,
) -> ImageModel:
    if method not in METHODS[kind]:
        raise InputError(f"there is no {kind} method {method!r}; choose from {', '.join(METHODS[kind])}")
    if method != DEFAULT_METHOD and kind == "insert" and not has_classes(examples):
        raise InputError(
            f"{method} tells wear classes apart; give labels.csv a wear_class column with two or more"
        )
    edges = edge_examples(examples, kind)
    rig = method in microtool.METHODS
    segmenter, tried = (
        (microtool.train(edges, method), edges) if rig else learned.train_and_try(edges, progress)
    )
    classifier: classify.WearClassifier | inserts.PaperClassifier | None = None
    if has_classes(examples):
        # Found regions are less extreme than drawn ones, so the default learns from those that it will meet.
        classifier = (
            classify.train(tried) if rig or method == DEFAULT_METHOD else inserts.train(edges, method)
        )
    look = np.mean([_look(example.photo()) for example in examples[:: len(examples) // 10 + 1]], axis=0)
    return ImageModel(kind, method, PhotoCheck.fit(examples), segmenter, classifier, look, examples[0].label)


def has_classes(examples: Sequence[Example]) -> bool:
    return len({example.wear_class for example in examples} - {None}) > 1


def edge_examples(examples: Sequence[Example], kind: str) -> list[Example]:
    """A whole insert becomes its four edges. Only the most worn one keeps its class."""
    if kind != "insert":
        return list(examples)
    edges = []
    for example in examples:
        views = split_edges(example.photo())
        if len(views) == 1:
            edges.append(example)
            continue
        mask = example.mask()
        worst = int(np.argmax([view.crop(mask).sum() for view in views]))
        edges += [
            replace(
                example,
                photo=partial(_edge_photo, example, index),
                mask=partial(_edge_mask, example, index),
                wear_class=example.wear_class if index == worst else None,
            )
            for index in range(len(views))
        ]
    return edges


def _edge(example: Example, index: int) -> EdgeView:
    return split_edges(example.photo())[index]


def _edge_photo(example: Example, index: int) -> Photo:
    return _edge(example, index).photo


def _edge_mask(example: Example, index: int) -> Mask:
    return _edge(example, index).crop(example.mask())


def _look(photo: Photo) -> NDArray[np.float32]:
    small = (
        cv2.resize(grey(photo), (_LOOK_PX, _LOOK_PX), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    )
    small -= small.mean()
    return small / max(float(np.linalg.norm(small)), 1e-6)


def save(model: ImageModel, path: Path) -> None:
    write_model(path, pack(model.kind, FORMAT, model))


def load(path: Path) -> ImageModel:
    return load_model(path, KINDS, FORMAT)
