"""Cutting a mask down to its worn regions, and parting those by direction."""

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.recordings.photo import Mask
from wearflow.vision.interface import Matrix, Vector

SQUARE_PX = 128
_ACROSS_RATIO = 1.5


def part_regions(mask: Mask) -> tuple[Mask, Mask]:
    """The regions along the cutting edge (the paper's complete ones), then those across it (incomplete).

    The edge runs along the crop's longer side. A roundish chip belongs to the edge in view.
    """
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    along, across = stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]
    if mask.shape[0] > mask.shape[1]:
        along, across = across, along
    incomplete = mask & (across > _ACROSS_RATIO * along)[np.asarray(labels, np.intp)]
    return mask & ~incomplete, incomplete


def cropped(mask: Mask) -> NDArray[np.uint8]:
    """A mask that is not empty, cut to its bounding box, as 0 and 1."""
    pixels = mask.astype(np.uint8)
    left, top, width, height = cv2.boundingRect(pixels)
    return pixels[top : top + height, left : left + width]


def squared(mask: Mask) -> Matrix:
    """The region centred in a square of fixed size, in grey levels from 0 to 1."""
    region = cropped(mask)
    side = max(region.shape)
    margins = [((side - size) // 2, (side - size + 1) // 2) for size in region.shape]
    method = cv2.INTER_AREA if side > SQUARE_PX else cv2.INTER_LINEAR
    square = np.pad(region, margins).astype(np.float32)
    return cv2.resize(square, (SQUARE_PX, SQUARE_PX), interpolation=method).astype(np.float64)


def outlines(mask: Mask) -> list[NDArray[np.int32]]:
    """The (x, y) of each region's outer boundary pixels, clockwise on the screen."""
    found, _ = cv2.findContours(cropped(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [np.asarray(outline[::-1, 0], np.int32) for outline in found]


def outline_points(mask: Mask, count: int) -> tuple[Matrix, Vector]:
    """Evenly spaced points round the longest outline, from the farthest from its centre; and that centre."""
    outline = max(outlines(mask), key=len).astype(np.float64)
    moments = cv2.moments(outline.astype(np.float32))
    area = moments["m00"]
    centre = np.array([moments["m10"], moments["m01"]]) / area if area else outline.mean(axis=0)
    outline = np.roll(outline, -int(np.argmax(np.hypot(*(outline - centre).T))), axis=0)
    closed = np.vstack([outline, outline[:1]])
    travelled = np.r_[0, np.cumsum(np.hypot(*np.diff(closed, axis=0).T))]
    stops = np.linspace(0, travelled[-1], count, endpoint=False)
    return np.column_stack([np.interp(stops, travelled, axis) for axis in closed.T]), centre
