"""ShapeFeat, and the paper's two baselines. Each takes a mask that is not empty."""

import numpy as np
from skimage import feature, measure  # which load their parts only when these are used

from wearflow.recordings.photo import Mask
from wearflow.vision.interface import Vector
from wearflow.vision.papers.inserts.regions import cropped, outline_points, outlines, squared

SHAPE_FEATURES = (
    "convex area",
    "eccentricity",
    "perimeter",
    "equivalent diameter",
    "extent",
    "filled area",
    "minor axis",
    "major axis",
    "R",
    "solidity",
)
_CONTEXT_POINTS = 100
_CONTEXT_RADII = np.geomspace(1 / 8, 2, 5)[:-1]
_CONTEXT_ANGLES = 12


def shapefeat(mask: Mask) -> Vector:
    """The values of SHAPE_FEATURES, in pixels. Separate patches count as one region."""
    (region,) = measure.regionprops(cropped(mask))
    minor, major = region.axis_minor_length, region.axis_major_length
    return np.array(
        [
            region.area_convex,
            region.eccentricity,
            sum(map(len, outlines(mask))),
            region.equivalent_diameter_area,
            region.extent,
            region.area_filled,
            minor,
            major,
            minor / major if major else 1,
            region.solidity,
        ],
        dtype=np.float64,
    )


def oriented_gradients(mask: Mask) -> Vector:
    return feature.hog(squared(mask), orientations=9, pixels_per_cell=(32, 32), cells_per_block=(2, 2))


def shape_context(mask: Mask) -> Vector:
    """The log-polar histogram of the outline as seen from one of its points, averaged over the points."""
    points, _ = outline_points(mask, _CONTEXT_POINTS)
    x, y = (points[None] - points[:, None])[~np.eye(len(points), dtype=bool)].T
    distance = np.hypot(x, y)
    ring = np.searchsorted(_CONTEXT_RADII * distance.mean(), distance)
    # Sectors are centred on the axes, along which most of a worn band's outline runs.
    sector = np.rint(np.arctan2(y, x) / (2 * np.pi) * _CONTEXT_ANGLES).astype(np.intp) % _CONTEXT_ANGLES
    bins = (len(_CONTEXT_RADII) + 1) * _CONTEXT_ANGLES
    return np.bincount(ring * _CONTEXT_ANGLES + sector, minlength=bins) / len(distance)
