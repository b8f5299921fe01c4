"""Cuts a photo of a whole insert into its four cutting edges.

It takes a square or rhombic insert with a centre hole or screw, wholly in view on a plain background. Any
other photo is a single edge. The edges go anticlockwise from the lowest, each turned to lie level at the
bottom, and wear at a corner goes to the nearer one.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.recordings.photo import Mask, Photo, grey

Points = NDArray[np.float64]
"""Shape (n, 2): x, y."""

_SEARCH_PX = 400
_DIAGONAL_PER_DISC_RADIUS = 4.92  # the insert paper's
_DEPTH = 0.36  # of a view, as a share of the way to the opposite edge
_MARGIN = 0.08  # of background around a view, as a share of the edge's length


@dataclass(frozen=True, eq=False)
class EdgeView:
    """One cutting edge, at the whole photo's scale."""

    photo: Photo
    whole_shape: tuple[int, int]
    placement: NDArray[np.float64] | None = None
    """The affine map from the view into the whole photo; None where the view is the whole photo."""
    share: Mask | None = None
    """The part of the view that is nearer to this edge than to the others, so wear is counted once."""

    def crop(self, mask: Mask) -> Mask:
        """A mask of the whole photo, as this view sees it."""
        if self.placement is None or self.share is None:
            return mask
        return _warp_mask(mask, self.placement, self.share.shape) & self.share

    def own(self, mask: Mask) -> Mask:
        """A mask of this view, without what belongs to the neighbouring edges."""
        return mask if self.share is None else mask & self.share

    def restore(self, mask: Mask) -> Mask:
        """A mask of this view, at its place in the whole photo."""
        if self.placement is None or self.share is None:
            return mask
        return _warp_mask(mask & self.share, cv2.invertAffineTransform(self.placement), self.whole_shape)

    def to_photo(self, points: NDArray[Any]) -> Points:
        points = np.asarray(points, np.float64)
        return points if self.placement is None else points @ self.placement[:, :2].T + self.placement[:, 2]


@dataclass(frozen=True)
class _Insert:
    corners: Points
    """Anticlockwise as seen, starting with the edge that is lowest in the photo."""
    disc_radius_px: float
    background: tuple[float, ...]


def split_edges(photo: Photo) -> list[EdgeView]:
    """A whole insert's edges, anticlockwise from the lowest; any other photo as it is."""
    insert = _find_insert(photo)
    if insert is None:
        return [EdgeView(photo, (photo.shape[0], photo.shape[1]))]
    return [_view(photo, insert, np.roll(insert.corners, -edge, axis=0)) for edge in range(4)]


def _find_insert(photo: Photo) -> _Insert | None:
    scale = min(_SEARCH_PX / max(photo.shape[:2]), 1.0)
    size = [max(round(length * scale), 1) for length in photo.shape[1::-1]]
    small = np.asarray(cv2.resize(photo, size, interpolation=cv2.INTER_AREA), np.uint8)
    levels = cv2.medianBlur(grey(small), 5)
    rim = _rim(levels)
    level = float(np.median(rim))
    apart = cv2.absdiff(levels, np.full_like(levels, round(level)))
    otsu = cv2.threshold(apart, 0, 1, cv2.THRESH_OTSU)[0]
    # Otsu alone may part the bright wear from the rest; the lower thresholds part the insert from the ground.
    floor = float(np.quantile(np.abs(rim - level), 0.9)) + 4
    for threshold in sorted({max(share * otsu, floor) for share in (0.25, 0.5, 1.0)}):
        outline = _outline(apart > threshold)
        corners = None if outline is None else _corners(outline)
        if corners is None or not (hole_px := _hole_radius(levels, corners)):
            continue
        stretch = np.array(photo.shape[1::-1]) / size
        corners = (corners + 0.5) * stretch - 0.5
        diagonal = float(np.linalg.norm(corners[:2] - corners[2:], axis=1).max())
        # On a slim rhombus the paper's disc would reach the edges.
        radius = min(diagonal / _DIAGONAL_PER_DISC_RADIUS, 0.6 * _inradius(corners))
        background = np.atleast_1d(np.median(_rim(small), axis=0))
        return _Insert(corners, max(radius, 1.08 * hole_px / scale), tuple(background.tolist()))
    return None


def _rim(image: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _outline(foreground: Mask) -> NDArray[Any] | None:
    """Of the largest object, if that is convex and wholly in view."""
    contours = cv2.findContours(foreground.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not contours:
        return None
    outline = max(contours, key=cv2.contourArea)
    area = cv2.contourArea(outline)
    if area < max(0.02 * foreground.size, 900) or area < 0.9 * cv2.contourArea(cv2.convexHull(outline)):
        return None
    points = outline[:, 0]
    at_border = (points == 0) | (points == np.array(foreground.shape[::-1]) - 1)
    return outline if at_border.any(axis=1).mean() < 0.1 else None


def _corners(outline: NDArray[Any]) -> Points | None:
    """Where the sides' lines meet, if the outline is a parallelogram with perhaps rounded corners."""
    hull = cv2.convexHull(outline)
    rough = cv2.approxPolyN(hull, 4).reshape(-1, 2).astype(np.float64)
    if len(rough) != 4:
        return None
    points, lines = outline[:, 0].astype(np.float64), []
    for start, side in zip(rough, np.roll(rough, -1, axis=0) - rough, strict=True):
        along, off = ((points - start) @ np.array([side, [-side[1], side[0]]]).T / (side @ side)).T
        near = points[(np.abs(along - 0.5) < 0.35) & (np.abs(off) < 0.06)]
        if len(near) < 10:
            return None
        dx, dy, x, y = cv2.fitLine(near.astype(np.float32), cv2.DIST_HUBER, 0, 0.01, 0.01).ravel().tolist()
        lines.append([-dy, dx, dy * x - dx * y])
    meets = np.cross(lines, np.roll(lines, 1, axis=0))
    if np.abs(meets[:, 2]).min() < 0.4:  # the sine of the corner's angle
        return None
    corners = meets[:, :2] / meets[:, 2:]
    sides = np.roll(corners, -1, axis=0) - corners
    lengths = np.linalg.norm(sides, axis=1)
    area = cv2.contourArea(corners.astype(np.float32), oriented=True)
    skew = np.linalg.norm(sides[0] + sides[2])
    if lengths.min() < 0.55 * lengths.max() or skew > 0.15 * lengths.mean():
        return None
    if not 0.88 < cv2.contourArea(hull) / abs(area) < 1.05:
        return None
    corners = corners[::-1] if area > 0 else corners
    lowest = int(np.argmax((corners + np.roll(corners, -1, axis=0))[:, 1]))
    return np.roll(corners, -lowest, axis=0)


def _inradius(corners: Points) -> float:
    return float(_depths(corners, corners.mean(axis=0)).min())


def _depths(corners: Points, points: NDArray[Any]) -> NDArray[np.float64]:
    """How far inside each side the points lie; the sides are the last axis."""
    sides = np.roll(corners, -1, axis=0) - corners
    inward = np.column_stack([sides[:, 1], -sides[:, 0]]) / np.linalg.norm(sides, axis=1, keepdims=True)
    return points @ inward.T - (corners * inward).sum(axis=1)


def _hole_radius(levels: NDArray[Any], corners: Points) -> float | None:
    """The outermost ring about the centre where the brightness steps nearly all the way round.

    So a hole counts whether it shows the background or a screw.
    """
    reach = round(0.8 * _inradius(corners))
    if reach < 10:
        return None
    centre = corners.mean(axis=0).tolist()
    polar = cv2.warpPolar(levels, (reach, 72), centre, reach, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS)
    steps = np.abs(polar[:, 3:].astype(np.float32) - polar[:, :-3])
    slack = np.ones((1, 2 * max(reach // 25, 1) + 1), np.uint8)  # the hole may lie a little off centre
    rings = np.quantile(cv2.dilate(steps, slack), 0.2, axis=0)
    rings[: reach // 6] = 0
    found = np.flatnonzero(rings > max(6.0, 4 * float(np.median(steps)), 0.4 * rings.max()))
    return float(found[-1] + 1.5 - slack.size // 2) if found.size else None


def _view(photo: Photo, insert: _Insert, corners: Points) -> EdgeView:
    """The edge from the first corner to the second, which runs left to right along the bottom."""
    length = float(np.linalg.norm(corners[1] - corners[0]))
    cos, sin = (corners[1] - corners[0]) / length
    turn = np.array([[cos, -sin], [sin, cos]])
    turned = (corners - corners[0]) @ turn
    depth, margin = -_DEPTH * turned[2:, 1].mean(), _MARGIN * length
    left = min(0, _DEPTH * turned[3, 0]) - margin
    right = length + max(0, _DEPTH * (turned[2, 0] - length)) + margin
    origin = np.array([left, -depth - margin])
    size = (round(right - left), round(depth + 2 * margin))
    placement = np.column_stack([turn, corners[0] + turn @ origin])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(photo, placement, size, flags=flags, borderValue=insert.background)
    view[: round(margin)] = insert.background
    inside = turned - origin
    x, y = inside.mean(axis=0).round().astype(int).tolist()
    cv2.circle(view, (x, y), round(insert.disc_radius_px), insert.background, cv2.FILLED)
    # The share lies between the bisectors of the two corners.
    sides = inside[[3, 2]] - inside[:2]
    rays = sides / np.linalg.norm(sides, axis=1, keepdims=True) + [[1, 0], [-1, 0]]
    runs = rays[:, 0] / rays[:, 1]
    bounds = inside[:2, 0] + (np.arange(size[1])[:, None] - inside[0, 1]) * runs
    columns = np.arange(size[0])
    share = (columns >= bounds[:, :1] - 1) & (columns <= bounds[:, 1:] + 1)
    return EdgeView(np.asarray(view, np.uint8), (photo.shape[0], photo.shape[1]), placement, share)


def _warp_mask(mask: Mask, to_source: NDArray[Any], shape: tuple[int, ...]) -> Mask:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(mask.astype(np.uint8) * np.uint8(255), to_source, shape[::-1], flags=flags) > 127
