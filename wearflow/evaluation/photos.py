"""Every image method beside the naive baseline, from the photo alone, on tools that it did not train on."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from sklearn.model_selection import GroupKFold

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.evaluation.photo_scores import ImageEvaluation, PhotoScore, class_result, mask_result, overlap
from wearflow.recordings.photo import Mask, Photo
from wearflow.vision import inspection
from wearflow.vision.interface import UnusablePhoto
from wearflow.vision.measure import measure_wear
from wearflow.vision.model import DEFAULT_METHOD, METHODS, ImageModel, edge_examples, train
from wearflow.vision.papers import inserts, microtool
from wearflow.vision.results import Inspection

FOLDS = 4
USUAL_REGION = "usual-region"
"""The naive segmenter: wherever the training photos are most often worn."""
MAJORITY = "majority"
_GRID_PX = 256


@dataclass(frozen=True)
class _Split:
    training: list[Example]
    tested: list[Example]


def evaluate(
    examples: Sequence[Example],
    kind: str,
    methods: Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImageEvaluation:
    if unknown := set(methods) - set(METHODS[kind]):
        raise InputError(
            f"there is no {kind} method {min(unknown)!r}; choose from {', '.join(METHODS[kind])}"
        )
    if len(examples) < 4:
        raise InputError(f"an evaluation needs at least 4 marked photos, and there are {len(examples)}")
    examples, small_masks = _measured(examples)
    how, splits = _splits(examples)
    scores: dict[str, list[PhotoScore]] = defaultdict(list)
    failures: dict[str, str] = {}
    done, total = itertools.count(1), sum(len(split.tested) for split in splits)
    classes: dict[str, None] = {}
    for split in splits:
        model = train(split.training, kind)
        classes |= dict.fromkeys(model.classifier.classes if model.classifier else ())
        rivals = _rivals(model, split.training, methods or METHODS[kind], failures)
        baseline = _baseline(split.training, small_masks)
        for example in split.tested:
            photo, truth = example.photo(), example.mask()
            blank = PhotoScore.of(example)
            scores[USUAL_REGION].append(baseline(blank, photo, truth))
            edges = _edges(model, photo)
            scores[DEFAULT_METHOD].append(_score(blank, model, photo, truth, edges, draw=True))
            for method, rival in rivals.items():
                own = edges if rival.segmenter is model.segmenter else _edges(rival, photo)
                scores[method].append(_score(blank, rival, photo, truth, own))
            progress(next(done), total)
    whole = {method: scored for method, scored in scores.items() if method not in failures}
    segmenters = [m for m in (DEFAULT_METHOD, USUAL_REGION, *microtool.METHODS) if m in whole]
    named = {DEFAULT_METHOD: whole[DEFAULT_METHOD], MAJORITY: whole[USUAL_REGION]}
    named |= {method: whole[method] for method in inserts.METHODS if method in whole}
    return ImageEvaluation(
        split=how,
        masks=tuple(mask_result(method, whole[method]) for method in segmenters),
        classes=tuple(class_result(m, scored, tuple(classes)) for m, scored in named.items() if classes),
        photos=tuple(whole[DEFAULT_METHOD]),
        failures=failures,
    )


def _measured(examples: Sequence[Example]) -> tuple[list[Example], dict[Example, Photo]]:
    """Each mask is measured and shrunk once, for all the folds."""
    measured = []
    for example in examples:
        mask = example.mask()
        small = cv2.resize(mask.astype(np.uint8) * 255, (_GRID_PX,) * 2, interpolation=cv2.INTER_AREA)
        width_px = measure_wear(example.photo(), mask).vb_max_px
        measured.append((replace(example, marked_vb_px=width_px), np.asarray(small, np.uint8)))
    return [example for example, _ in measured], dict(measured)


def _splits(examples: Sequence[Example]) -> tuple[str, list[_Split]]:
    tools = [example.tool for example in examples]
    if len(set(tools)) == 1:
        ordered = sorted(examples, key=lambda example: example.order or 0)
        how = "every other photo of the one tool, which says little about a new tool"
        return how, [_Split(ordered[::2], ordered[1::2])]
    folds = GroupKFold(min(FOLDS, len(set(tools)))).split(tools, groups=tools)
    splits = [_Split([examples[i] for i in kept], [examples[i] for i in out]) for kept, out in folds]
    return f"{len(splits)} folds by tool", splits


def _rivals(
    model: ImageModel, training: list[Example], methods: Sequence[str], failures: dict[str, str]
) -> dict[str, ImageModel]:
    """The default with one part swapped, since its segmenter is what takes long to train."""
    rivals, edges = {}, edge_examples(training, model.kind)
    for method in methods:
        try:
            if method in microtool.METHODS:
                rivals[method] = replace(
                    model, segmenter=microtool.train(edges, method), classifier=None, width_error=None
                )
            elif method != DEFAULT_METHOD and model.classifier:
                rivals[method] = replace(model, classifier=inserts.train(edges, method))
        except InputError as error:
            failures[method] = str(error)
    return rivals


def _edges(model: ImageModel, photo: Photo) -> list[inspection.Edge] | str:
    try:
        return inspection.segment(model, photo)
    except UnusablePhoto as problem:
        return str(problem)


def _score(
    blank: PhotoScore,
    model: ImageModel,
    photo: Photo,
    truth: Mask,
    edges: list[inspection.Edge] | str,
    draw: bool = False,
) -> PhotoScore:
    """A photo that is turned down scores zero."""
    finding = edges if isinstance(edges, str) else inspection.fuse(model, inspection.describe(model, edges))
    if draw:
        blank = replace(
            blank, overlay_jpeg=Inspection(photo, finding, blank.pixel_size_um).small_overlay(truth)
        )
    if isinstance(finding, str):
        return replace(blank, problem=finding)
    return replace(
        blank,
        overlap=overlap(finding.mask, truth),
        wear_class=finding.wear_class,
        vb_max_px=finding.measure.vb_max_px,
        vb_deviation_px=finding.vb_error_px,
    )


def _baseline(
    training: list[Example], small_masks: dict[Example, Photo]
) -> Callable[[PhotoScore, Photo, Mask], PhotoScore]:
    """Answers without looking: the usual region, the commonest class and the median width."""
    widths_px = [example.marked_vb_px or 0.0 for example in training]
    worn = np.mean([small_masks[example] for example in training], axis=0) / 255
    usual = (worn >= np.quantile(worn, 1 - worn.mean())).astype(np.uint8)  # of the mean worn area
    labels = Counter(example.wear_class for example in training if example.wear_class)
    majority = labels.most_common(1)[0][0] if labels else None

    def answer(blank: PhotoScore, photo: Photo, truth: Mask) -> PhotoScore:
        mask = cv2.resize(usual, photo.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
        return replace(
            blank, overlap=overlap(mask, truth), wear_class=majority, vb_max_px=float(np.median(widths_px))
        )

    return answer
