"""What the default classifier sees: the region's size and width, and how rough it and its border are.

Nothing here depends on the photo's size, its exposure or the direction of the edge.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wearflow.recordings.photo import Mask, Photo, grey
from wearflow.vision.interface import Matrix, Vector

MEASURES = 7
_SIDE_PX = 360
"""Lengths below are in pixels of a photo with this long side."""
_BORDER_PX = 14
_PROFILE_PX = 5
_CONTRAST = (0.25, 3.0)
"""Against the tool beside the region. Darker is background; brighter is a glint, which the camera clips."""
_BLACK, _SHADOW = 0.1, 0.7
"""Against the tool beside the region: a shadow on the tool lies between these."""


def appearance(photo: Photo, mask: Mask) -> Vector:
    """Roots of the measures, which evens out their spread and keeps zero for no wear."""
    if not mask.any():
        return np.zeros(MEASURES)
    cover = _resized(mask)
    levels = _resized(grey(photo))
    rows, columns = np.nonzero(cover)
    weights = cover[rows, columns]
    points = np.column_stack([rows, columns]) - np.average([rows, columns], axis=1, weights=weights)
    variances, axes = np.linalg.eigh((points.T * weights) @ points / weights.sum())
    shape = [weights.sum(), np.sqrt(abs(variances[0])), _greatest_width(points @ axes[:, 1], weights)]
    region = cover >= cover.max() / 2
    distance = cv2.distanceTransform((~region).astype(np.uint8), cv2.DIST_L2, 5)
    return np.sqrt([*shape, *_texture(levels, distance, axes[:, 1]), *_shadows(levels, distance)])


def _resized(image: NDArray[np.generic]) -> Matrix:
    size = [max(1, round(side * _SIDE_PX / max(image.shape))) for side in image.shape[::-1]]
    return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA).astype(np.float64)


def _greatest_width(along: Vector, weights: Vector) -> float:
    steps = np.rint(along - along.min()).astype(np.intp)
    widths = ndimage.uniform_filter1d(np.bincount(steps, weights), _PROFILE_PX, mode="constant")
    return float(widths.max())


def _texture(levels: Matrix, distance: NDArray[Any], direction: Vector) -> list[float]:
    """Chips and cracks make steep slopes of brightness. Even flank wear varies little along the edge."""
    around = distance <= _BORDER_PX
    beside = around & (distance > 2)
    # The upper quartile is on the tool even where half of the border is dark background.
    contrast = levels / max(float(np.percentile(levels[beside if beside.any() else around], 75)), 1)
    tool = ndimage.binary_erosion(contrast > _CONTRAST[0], iterations=3)
    level = np.log(np.clip(contrast, *_CONTRAST))
    down, across = (ndimage.gaussian_filter(level, 1.2, order=order) for order in ((1, 0), (0, 1)))
    steepness = down**2 + across**2
    lengthwise = (down * direction[0] + across * direction[1]) ** 2
    energies = [
        steepness[around & tool].sum() / max(1, np.count_nonzero(around & tool)),
        lengthwise[(distance == 0) & tool].sum(),
    ]
    return list(np.sqrt(energies))


def _shadows(levels: Matrix, distance: NDArray[Any]) -> list[float]:
    """The area in shadow at the region, and how uneven the tool is beside it. A chip leaves a dark hollow."""
    beside = (distance > 2) & (distance <= _BORDER_PX)
    lit = levels > _BLACK * np.percentile(levels[beside], 75) if beside.any() else beside
    if not (beside := beside & lit).any():
        return [0.0, 0.0]
    contrast = levels / np.median(levels[beside])
    shadow = (
        (contrast < _SHADOW) & (distance < _BORDER_PX / 2 + 1) & ndimage.binary_erosion(lit, iterations=2)
    )
    return [float(shadow.sum()), float(np.log(contrast[beside]).var())]
