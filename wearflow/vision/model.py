"""A trained image model of either kind: a photo check, a segmenter and, given classes, a classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from wearflow.datasets.example import WEAR_LABEL, Example
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, Photo
from wearflow.storage.codec import Format
from wearflow.storage.modelfile import load_model, pack, write_model
from wearflow.vision import classify, learned
from wearflow.vision.papers import inserts, microtool
from wearflow.vision.photos.cropping import EdgeView, split_edges
from wearflow.vision.photos.quality import PhotoCheck
from wearflow.vision.photos.views import KnownViews, MeanPattern
from wearflow.vision.width_error import WidthError

KINDS = ("insert", "microtool")
DEFAULT_METHOD = "default"
METHODS = {"insert": (DEFAULT_METHOD, *inserts.METHODS), "microtool": (DEFAULT_METHOD, *microtool.METHODS)}
"""The insert paper's methods are classifiers; the micro-tool paper's are segmenters."""


@dataclass(frozen=True)
class ImageModel:
    kind: str
    method: str
    check: PhotoCheck
    segmenter: learned.LearnedSegmenter | microtool.RigSegmenter
    classifier: classify.WearClassifier | inserts.PaperClassifier | None
    views: KnownViews | MeanPattern
    width_error: WidthError | None
    wear_label: str = WEAR_LABEL
    """What wear was called in its annotations, and so in the suggestions that it makes."""
    converted_id: str | None = None
    """The id that it had in the format of an earlier release."""

    def __post_init__(self) -> None:
        if self.method not in METHODS.get(self.kind, ()):
            raise ValueError(f"there is no {self.kind} method {self.method!r}")

    @cached_property
    def id(self) -> str:
        return self.converted_id or pack(self.kind, FORMAT, self).id

    def resemblance(self, photo: Photo) -> float:
        """From −1 to 1: how like the training photos it is."""
        if self.kind != "insert" or isinstance(self.views, MeanPattern):
            return self.views.resemblance(photo)
        return float(np.mean([self.views.resemblance(view.photo) for view in split_edges(photo)]))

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
    segmenter: learned.LearnedSegmenter | microtool.RigSegmenter
    if method in microtool.METHODS:
        segmenter = microtool.train(edges, method)
        tried = [replace(edge, mask=partial(_found, segmenter, edge)) for edge in edges]
        met = edges
    else:
        segmenter, tried = learned.train_and_try(edges, progress)
        # Found regions are less extreme than drawn ones, so the default learns from those that it will meet.
        met = [replace(edge, mask=partial(_met, edge, one)) for edge, one in zip(edges, tried, strict=True)]
    classifier: classify.WearClassifier | inserts.PaperClassifier | None = None
    if has_classes(examples):
        classifier = inserts.train(edges, method) if method in inserts.METHODS else classify.train(met)
    check, views, error = PhotoCheck.fit(examples), KnownViews.fit(edges), WidthError.fit(edges, tried)
    return ImageModel(kind, method, check, segmenter, classifier, views, error, examples[0].label)


def _found(segmenter: microtool.RigSegmenter, example: Example) -> Mask:
    return segmenter.segment(example.photo())


def _met(marked: Example, tried: Example) -> Mask:
    """The found region, unless it or the marked one is empty."""
    given, found = marked.mask(), tried.mask()
    return found if found.any() and given.any() else given


def has_classes(examples: Sequence[Example]) -> bool:
    return len({example.wear_class for example in examples} - {None}) > 1


def edge_examples(examples: Sequence[Example], kind: str) -> list[Example]:
    """A whole insert becomes its four edges. Only the most worn one keeps its class and its width."""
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
                vb_um=example.vb_um if index == worst else None,
                marked_vb_px=None,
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


def save(model: ImageModel, path: Path) -> None:
    write_model(path, pack(model.kind, FORMAT, model))


def load(path: Path) -> ImageModel:
    return load_model(path, KINDS, FORMAT)
