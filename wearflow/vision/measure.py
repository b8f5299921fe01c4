"""A worn region's area, outline and flank wear (VB), in pixels.

VB runs from the original edge, square to it, to the far side of the land, so it can exceed the region's
width. The land is the largest region, with others along the same edge; the rest count as area only. A median
filter removes hairs. The gap between the edge line and the region counts as lost material, and material stuck
on outside the line does not. At a corner, the sharper edge is measured. Notch and corner wear are part of VB
max. The terms follow ISO 8688, but this is no test to that standard.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.edge_line import Line, find_edge_line

Point = tuple[float, float]
Segment = tuple[Point, Point]
Polygon = list[tuple[int, int]]
Border = NDArray[np.int32]

MAX_OUTLINE_POINTS = 300
_MAX_REGIONS = 24
# A region under this share of the largest one's area is a speck.
_SPECK_SHARE = 0.02


@dataclass(frozen=True)
class WearMeasure:
    area_px: int
    vb_max_px: float
    vb_mean_px: float
    edge_line: Segment | None
    """The original cutting edge, along the worn length. None for an empty mask."""
    vb_max_line: Segment | None
    """From the edge to the far side of the land, where that is widest."""
    outline: list[Polygon]
    """The largest regions, largest first, simplified and without their holes."""


def measure_wear(photo: Photo, mask: Mask) -> WearMeasure:
    """VB runs from the original cutting edge, square to it, to the far side of the wear land."""
    if mask.shape != photo.shape[:2]:
        raise InputError(
            f"The mask has the shape {mask.shape} and its photo {photo.shape[:2]}. "
            "Give a mask of the photo's height and width."
        )
    mask = mask.astype(bool, copy=False)
    regions = _regions(mask)
    if not regions:
        return WearMeasure(0, 0.0, 0.0, None, None, [])

    line = find_edge_line(photo, mask, regions[0].astype(np.float64))
    land = _along_edge(regions, line)
    border = np.concatenate(land).astype(np.float64)
    if len(land) > 1:
        line = find_edge_line(photo, mask, border)

    along, near, far = line.profile(border)
    # Should the line be wrong, or the edge curved, the gap to it must not pass for much lost material.
    start = np.maximum(near - 0.5 * np.max(far - near), 0)
    raw = np.maximum(far - start, 1)
    widths = median_filter(raw, size=max(5, len(raw) // 50) | 1, mode="mirror")
    vb_max = float(widths.max())
    widest = int(np.argmin(np.abs(raw - vb_max) + (vb_max - widths)))
    return WearMeasure(
        area_px=int(np.count_nonzero(mask)),
        vb_max_px=vb_max,
        vb_mean_px=min(float(widths.mean()), vb_max),
        edge_line=(line.point(along[0] - 0.5, 0), line.point(along[-1] + 0.5, 0)),
        vb_max_line=(
            line.point(along[widest], start[widest]),
            line.point(along[widest], start[widest] + vb_max),
        ),
        outline=_outline(regions),
    )


def _regions(mask: Mask) -> list[Border]:
    """The border pixels of the largest regions, largest first."""
    pixels = np.ascontiguousarray(mask).view(np.uint8)
    contours, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [np.asarray(c[:, 0], np.int32) for c in sorted(contours, key=_area, reverse=True)[:_MAX_REGIONS]]


def _area(border: cv2.typing.MatLike) -> float:
    """In pixels, by Pick's theorem: a polygon through pixel centres leaves out half of its border."""
    return cv2.contourArea(border) + len(border) / 2 + 1


def _along_edge(regions: list[Border], line: Line) -> list[Border]:
    """The largest region, and those that are part of the same land. The rest count only as area."""
    largest = _area(regions[0])
    width = float(np.ptp(line.depth(regions[0].astype(np.float64)))) + 1
    land = [regions[0]]
    for region in regions[1:]:
        share, depth = _area(region) / largest, line.depth(region.astype(np.float64))
        # A large piece may lie behind the first, where a dark streak has split the land lengthwise.
        reach = (1.3 if share > 0.3 else 0.3) * width + 2
        # A long region that runs away from this edge is the land of the next edge.
        runs_across = np.ptp(depth) > max(2 * width, 3.5 * float(np.ptp(region @ line.direction)))
        if share >= _SPECK_SHARE and depth.min() <= reach and depth.mean() > -1 and not runs_across:
            land.append(region)
    return land


def _outline(regions: list[Border]) -> list[Polygon]:
    tolerance_px = 0.7
    while True:
        polygons = [cv2.approxPolyDP(region, tolerance_px, closed=True)[:, 0] for region in regions]
        if sum(map(len, polygons)) <= MAX_OUTLINE_POINTS:
            return [[(int(x), int(y)) for x, y in polygon] for polygon in polygons]
        tolerance_px *= 1.6
