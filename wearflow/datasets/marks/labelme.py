"""Labelme's JSON files, one for each photo. Shapes cover the pixels that Labelme's own export gives them."""

import base64
import io
import json
import math
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, Field

from wearflow.datasets.marks.marks import Coordinate, Marks, Shape, Size, placed
from wearflow.recordings.photo import MAX_PHOTO_PIXELS, Mask

_VERSION = "5.4.1"
"""A release of Labelme whose layout we write."""
_NO_REGION = ("line", "linestrip", "point", "points")
_SLACK = 0.05
"""Of a region's thickness: how far a written polygon may stray, so that it has few points to drag."""


class _Shape(BaseModel):
    label: str
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1)
    shape_type: str | None = None
    mask: str | None = None

    def draw(self, size: Size) -> Mask:
        if self.shape_type == "mask":
            left, top = self.points[0]
            return placed(_patch(self.mask or ""), round(left), round(top), size)
        canvas = Image.new("1", size[::-1])
        pen, points = ImageDraw.Draw(canvas), self.points
        if self.shape_type == "circle" and len(points) == 2:
            (x, y), radius = points[0], math.dist(*points)
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=1, outline=1)
        elif self.shape_type == "rectangle" and len(points) > 1:
            pen.rectangle([*np.min(points, axis=0), *np.max(points, axis=0)], fill=1, outline=1)
        elif self.shape_type in (None, "polygon", "oriented_rectangle") and len(points) > 2:
            pen.polygon(points, fill=1, outline=1)
        else:
            raise ValueError(f"there is no {self.shape_type or 'polygon'!r} of {len(points)} points")
        return np.asarray(canvas)


class _File(BaseModel):
    shapes: list[_Shape]
    height: int | None = Field(None, alias="imageHeight")
    width: int | None = Field(None, alias="imageWidth")


def read_labelme(path: Path, content: Any) -> Marks:
    file = _File.model_validate(content)
    shapes = [Shape((one.label,), None if one.shape_type in _NO_REGION else one.draw) for one in file.shapes]
    return Marks(path, (file.height, file.width) if file.height and file.width else None, shapes)


def _patch(text: str) -> Mask:
    try:
        with Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise ValueError("its mask is larger than any photo")
            return np.asarray(image.convert("L")) > 0
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("its mask is no PNG") from error


def labelme_text(mask: Mask, label: str, photo: Path, folder: Path) -> str:
    """The regions as polygons, for a file in `folder`. Holes are filled."""
    shapes = []
    for border in cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        slack_px = max(0.6, _SLACK * 2 * cv2.contourArea(border) / len(border))
        points = cv2.approxPolyDP(border, slack_px, closed=True)[:, 0].astype(float).tolist()
        points += points[-1:] * (3 - len(points))  # a polygon needs three, even round a single row of pixels
        shape = {"label": label, "points": points, "shape_type": "polygon", "group_id": None, "flags": {}}
        shapes.append(shape | {"description": "suggested by wearflow"})
    photo, folder = photo.resolve(), folder.resolve()
    way = Path(os.path.relpath(photo, folder)) if photo.anchor == folder.anchor else photo
    image = {
        "imagePath": way.as_posix(),
        "imageData": None,
        "imageHeight": len(mask),
        "imageWidth": mask.shape[1],
    }
    return json.dumps({"version": _VERSION, "flags": {}, "shapes": shapes} | image, indent=1)
