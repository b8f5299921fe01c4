"""Contour descriptors in the style of ZMEG, aZIBO and B-ORCHIZ. Each takes a mask that is not empty."""

import cv2
import numpy as np
from scipy.special import eval_jacobi

from wearflow.recordings.photo import Mask
from wearflow.vision.interface import Matrix, Vector
from wearflow.vision.papers.inserts.regions import SQUARE_PX, cropped, outline_points, outlines, squared

ZERNIKE_ORDERS = tuple((n, m) for n in range(11) for m in range(n % 2, n + 1, 2))
_DIRECTIONS = 8
_CHAIN_STEPS = 36


def zmeg(mask: Mask, whole_crop: bool = True) -> Vector:
    moments, region = _framed(mask, whole_crop)
    return np.r_[moments, gradient_pairs(region).ravel()]


def azibo(mask: Mask, whole_crop: bool = True) -> Vector:
    moments, region = _framed(mask, whole_crop)
    return np.r_[moments, commonest_first(gradient_pairs(region)).ravel()]


def borchiz(mask: Mask, whole_crop: bool = True) -> Vector:
    moments, region = _framed(mask, whole_crop)
    return np.r_[moments, commonest_first(gradient_pairs(region)).ravel(), orientation_chain(region)]


def _framed(mask: Mask, whole_crop: bool) -> tuple[Vector, Mask]:
    """The Zernike magnitudes, and the region whose contour is followed.

    Resizing the whole crop keeps the region's size, which says most about wear. The first release scaled
    the region alone to fill the disc, and its models still do.
    """
    if not whole_crop:
        return zernike_magnitudes(squared(mask)), mask
    image = cv2.resize(mask.astype(np.float32), (SQUARE_PX, SQUARE_PX), interpolation=cv2.INTER_AREA)
    return zernike_magnitudes(image.astype(np.float64), SQUARE_PX / np.sqrt(2)), image >= image.max() / 2


def zernike_magnitudes(image: Matrix, radius_px: float | None = None) -> Vector:
    """For each of ZERNIKE_ORDERS, on a disc about the centroid: by default the least that holds it all."""
    rows, columns = np.nonzero(image)
    weights = image[rows, columns]
    place = columns + 1j * rows
    place -= np.average(place, weights=weights)
    radius = radius_px or np.abs(place).max() + 0.5
    inside = np.abs(place) <= radius
    place, weights = place[inside] / radius, weights[inside]
    argument = 1 - 2 * np.abs(place) ** 2
    turned = weights[:, None] * np.vander(place, ZERNIKE_ORDERS[-1][0] + 1, increasing=True)
    # But for its sign, the radial polynomial is rho**m times a Jacobi polynomial.
    sums = [(n + 1) * (eval_jacobi((n - m) // 2, m, 0, argument) @ turned[:, m]) for n, m in ZERNIKE_ORDERS]
    return np.abs(sums) / (np.pi * radius**2)


def gradient_pairs(mask: Mask) -> Matrix:
    """The share of neighbouring boundary pixels that have each pair of gradient directions."""
    region = np.pad(cropped(mask), 1)
    across, down = cv2.spatialGradient(region)
    pairs = np.zeros((_DIRECTIONS, _DIRECTIONS))
    for outline in outlines(mask):
        x, y = outline.T + 1
        angle = np.arctan2(down[y, x], across[y, x])
        direction = np.rint(angle / (2 * np.pi) * _DIRECTIONS).astype(np.intp) % _DIRECTIONS
        np.add.at(pairs, (direction, np.roll(direction, -1)), 1)
    return pairs / pairs.sum()


def commonest_first(pairs: Matrix) -> Matrix:
    """The same matrix however the region is turned."""
    first = int(np.argmax(pairs.sum(axis=1)))
    return np.roll(pairs, (-first, -first), axis=(0, 1))


def orientation_chain(mask: Mask) -> Vector:
    """The direction of each equal step round the outline, in turns from the major axis."""
    points, centre = outline_points(mask, _CHAIN_STEPS)
    offsets = points - centre
    axis = np.linalg.eigh(offsets.T @ offsets).eigenvectors[:, -1]
    if axis @ offsets[0] < 0:
        axis = -axis
    x, y = (np.roll(points, -1, axis=0) - points).T
    # Steps along a band lie on the axis, so the scale wraps across the axis, where few steps point.
    return ((np.arctan2(y, x) - np.arctan2(axis[1], axis[0])) / (2 * np.pi) + 0.25) % 1
