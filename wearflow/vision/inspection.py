"""One photo through a model: segment, describe, fuse. The flow, `inspect` and `evaluate` share these."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.interface import UnusablePhoto
from wearflow.vision.measure import WearMeasure, measure_wear
from wearflow.vision.model import ImageModel
from wearflow.vision.photos.cropping import EdgeView, split_edges
from wearflow.vision.photos.views import UNFAMILIAR, KnownViews


@dataclass(frozen=True)
class Edge:
    """One cutting edge of a photo, filled in step by step."""

    photo: Photo
    mask: Mask
    view: EdgeView | None = None
    """Where it lies in a whole insert."""
    measure: WearMeasure | None = None
    descriptors: Any = None


@dataclass(frozen=True)
class Finding:
    """Of the whole photo. Where it shows several edges, the worst counts."""

    mask: Mask
    measure: WearMeasure
    wear_class: str | None
    class_probabilities: dict[str, float] | None
    vb_error_px: float | None = None
    """One standard deviation of VB max."""


def examine(model: ImageModel, photo: Photo) -> Finding | str:
    """All three steps. Where there is no result, the problem in words."""
    try:
        return fuse(model, describe(model, segment(model, photo)))
    except UnusablePhoto as problem:
        return str(problem)


def segment(model: ImageModel, photo: Photo) -> list[Edge]:
    """Raises `UnusablePhoto`."""
    if problem := model.check.problem(photo):
        raise UnusablePhoto(problem)
    views = split_edges(photo) if model.kind == "insert" else []
    whole_insert = len(views) > 1
    if isinstance(known := model.views, KnownViews):
        seen = [view.photo for view in views] if whole_insert else [photo]
        if np.mean([known.resemblance(one) for one in seen]) < known.least_resemblance:
            raise UnusablePhoto(UNFAMILIAR)
    if not whole_insert:
        return [Edge(photo, model.segmenter.segment(photo))]
    return [Edge(view.photo, view.own(model.segmenter.segment(view.photo)), view) for view in views]


def describe(model: ImageModel, edges: list[Edge]) -> list[Edge]:
    return [
        replace(
            edge,
            measure=measure_wear(edge.photo, edge.mask),
            descriptors=model.classifier.describe(edge.photo, edge.mask) if model.classifier else None,
        )
        for edge in edges
    ]


def fuse(model: ImageModel, edges: list[Edge]) -> Finding:
    mask = np.logical_or.reduce([edge.view.restore(edge.mask) if edge.view else edge.mask for edge in edges])
    measures = [_in_photo(edge.measure, edge.view) for edge in edges if edge.measure]
    measure = replace(
        max(measures, key=lambda measure: measure.vb_max_px),
        area_px=int(mask.sum()),
        outline=[polygon for measure in measures for polygon in measure.outline],
    )
    side_px = max(edges[0].mask.shape)
    error = model.width_error.deviation_px(measure.vb_max_px, side_px) if model.width_error else None
    if (classifier := model.classifier) is None:
        return Finding(mask, measure, None, None, error)
    verdicts = [(classifier.decide(p), p) for p in (classifier.fuse(edge.descriptors) for edge in edges)]
    wear_class, chances = max(
        verdicts, key=lambda v: (classifier.classes.index(v[0]), v[1][classifier.classes[-1]])
    )
    rounded = {name: round(chances[name], 4) for name in classifier.classes}
    return Finding(mask, measure, wear_class, rounded, error)


def _in_photo(measure: WearMeasure, view: EdgeView | None) -> WearMeasure:
    if view is None:
        return measure

    def moved(points: Any) -> Any:
        return points and tuple(map(tuple, view.to_photo(np.array(points, float)).tolist()))

    outline: Any = [[(round(x), round(y)) for x, y in moved(polygon)] for polygon in measure.outline]
    return replace(
        measure, edge_line=moved(measure.edge_line), vb_max_line=moved(measure.vb_max_line), outline=outline
    )
