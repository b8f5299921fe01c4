"""COCO's JSON file of instances: polygons and run-length masks for many photos."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask
from pydantic import BaseModel

from wearflow.datasets.marks.marks import Coordinate, Marks, Shape, Size, from_runs
from wearflow.recordings.photo import Mask


class _Runs(BaseModel):
    counts: list[int] | str
    """Down the columns; as text where they are compressed."""
    size: Size


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    segmentation: list[list[Coordinate]] | _Runs | None = None

    def draw(self, size: Size) -> Mask:
        outline = self.segmentation
        if not isinstance(outline, _Runs):
            return fill_polygons(outline or [], size)
        if outline.size != size:
            raise ValueError("its size is not its photo's")
        if isinstance(outline.counts, list):
            return from_runs(outline.counts, size[::-1]).T
        runs = {"size": list(size), "counts": outline.counts.encode("ascii")}
        mask = _decoded(runs)
        # pycocotools leaves the pixels beyond runs that end early as it found them in memory.
        if np.count_nonzero(mask) != coco_mask.area(runs):
            raise ValueError("its runs do not fill the photo")
        return mask


class _Image(BaseModel):
    id: int | str
    file_name: str
    height: int | None = None
    width: int | None = None


class _Category(BaseModel):
    id: int | str
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(path: Path, content: Any) -> list[tuple[str, Marks]]:
    """Each photo's name and marks."""
    file = _File.model_validate(content)
    labels = {str(category.id): category.name for category in file.categories}
    shapes = defaultdict(list)
    for one in file.annotations:
        label = labels.get(str(one.category_id), str(one.category_id))
        shapes[str(one.image_id)].append(Shape((label,), one.draw if one.segmentation else None))
    if strays := shapes.keys() - {str(image.id) for image in file.images}:
        raise ValueError(f"an annotation belongs to the image {min(strays)!r}, which is not listed")
    return [
        (
            one.file_name,
            Marks(path, (one.height, one.width) if one.height and one.width else None, shapes[str(one.id)]),
        )
        for one in file.images
    ]


def fill_polygons(polygons: Sequence[Sequence[float]], size: Size) -> Mask:
    """Each polygon is x, y, x, y and so on, measured from the photo's corner."""
    if any(len(polygon) % 2 for polygon in polygons):
        raise ValueError("a polygon has an x without its y")
    # Under three points enclose nothing, and pycocotools would take two for a box.
    closed = [list(polygon) for polygon in polygons if len(polygon) >= 6]
    return (
        _decoded(coco_mask.merge(coco_mask.frPyObjects(closed, *size)))
        if closed
        else np.zeros(size, np.bool_)
    )


def _decoded(runs: dict[str, Any]) -> Mask:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of its use of NumPy
        return coco_mask.decode(runs) > 0
