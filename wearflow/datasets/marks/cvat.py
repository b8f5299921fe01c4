"""CVAT's own XML, in the layout "CVAT for images"."""

from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from pydantic import TypeAdapter

from wearflow.datasets.marks.coco import fill_polygons
from wearflow.datasets.marks.marks import Coordinate, Marks, Shape, Size, from_runs, placed
from wearflow.recordings.photo import MAX_PHOTO_PIXELS, Mask

_REGIONS = ("polygon", "box", "ellipse", "mask")
_COORDINATES = TypeAdapter(list[Coordinate])


def read_cvat(path: Path, root: Element) -> list[tuple[str, Marks]]:
    """Each photo's name and marks."""
    if root.find("track") is not None and root.find("image") is None:
        raise ValueError('it is an export for video; export it as "CVAT for images"')
    marked = []
    for image in root.findall("image"):
        shapes = [
            Shape((element.get("label", ""),), partial(_draw, element) if element.tag in _REGIONS else None)
            for element in image
            if element.tag != "tag"  # which says something of the whole photo
        ]
        height, width = map(int, _numbers(image, "height", "width"))
        marked.append((image.get("name", ""), Marks(path, (height, width), shapes)))
    return marked


def _numbers(element: Element, *names: str) -> list[float]:
    return _COORDINATES.validate_python([element.get(name) for name in names])


def _draw(element: Element, size: Size) -> Mask:
    if element.tag == "polygon":
        points = element.get("points", "").replace(";", ",").split(",")
        return fill_polygons([_COORDINATES.validate_python(points)], size)
    if element.tag == "mask":
        left, top, width, height = map(int, _numbers(element, "left", "top", "width", "height"))
        if width * height > MAX_PHOTO_PIXELS:
            raise ValueError("it is larger than any photo")
        runs = [int(run) for run in element.get("rle", "").split(",")]
        return placed(from_runs(runs, (height, width)), left, top, size)
    (turn_deg,) = _COORDINATES.validate_python([element.get("rotation", 0)])  # clockwise, about the centre
    if element.tag == "box":
        left_x, top_y, right_x, bottom_y = _numbers(element, "xtl", "ytl", "xbr", "ybr")
        centre, sides = ((left_x + right_x) / 2, (top_y + bottom_y) / 2), (right_x - left_x, bottom_y - top_y)
        return fill_polygons([cv2.boxPoints((centre, sides, turn_deg)).ravel().tolist()], size)
    x, y, along, across = map(round, _numbers(element, "cx", "cy", "rx", "ry"))
    if min(along, across) < 0:
        raise ValueError("its radius is negative")
    return (
        cv2.ellipse(np.zeros(size, np.uint8), (x, y), (along, across), turn_deg, 0, 360, (1,), cv2.FILLED) > 0
    )
