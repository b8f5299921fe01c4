"""Where the cutting edge ran before it wore, from the photo beside a worn region or from the region."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, map_coordinates

from wearflow.recordings.photo import Mask, Photo, grey

Values = NDArray[np.float64]
Points = NDArray[np.float64]
"""Of shape (count, 2): x and y in the photo, whole numbers being pixel centres."""

# Neighbours on a border lie up to √2 apart, so a step this long holds a point of each side of a region.
STEP_PX = 1.5
_SEARCH_SIDE_PX = 640
_ANGLES = 360
_VOTE_SPREAD = np.arange(-10, 11)  # a step in brightness gives its own direction to about 5 degrees
_CANDIDATES = 10
# Corner wear may run further across the edge than along it, but a long thin land never does.
_MAX_WIDTH_RATIO = 2.2


@dataclass(frozen=True)
class Line:
    inward: Values
    """The unit normal that points into the tool."""
    offset: float

    @property
    def direction(self) -> Values:
        return np.array([-self.inward[1], self.inward[0]])

    def depth(self, points: Points) -> Values:
        return points @ self.inward - self.offset

    def point(self, along: float, depth: float) -> tuple[float, float]:
        x, y = along * self.direction + (self.offset + depth) * self.inward
        return float(x), float(y)

    def profile(self, border: Points) -> tuple[Values, Values, Values]:
        """For each worn step along the line: its place, and the depths of the region's near and far side."""
        along, depth = border @ self.direction, self.depth(border)
        step = ((along - along.min()) / STEP_PX).astype(np.intp)
        count = np.bincount(step)
        near, far = np.full(len(count), np.inf), np.full(len(count), -np.inf)
        np.minimum.at(near, step, depth - 0.5)
        np.maximum.at(far, step, depth + 0.5)
        worn = count > 0
        return np.bincount(step, along)[worn] / count[worn], near[worn], far[worn]


@dataclass(frozen=True)
class _Steps:
    """The places near a region, but outside all wear, where the brightness changes sharply."""

    points: Points
    normals: Points
    weights: Values
    spacing_px: float
    """The photo is searched at a reduced size; this many of its pixels make one there."""


def find_edge_line(photo: Photo, mask: Mask, border: Points) -> Line:
    """The original edge of the region whose border pixels are given."""
    sides = cv2.minAreaRect(border.astype(np.float32))[1]
    width, length = min(sides) + 1, max(sides) + 1
    hull = cv2.convexHull(border.astype(np.float32))[:, 0].astype(np.float64)
    steps = _brightness_steps(photo, mask, border, length)
    best, best_score = None, 0.0
    for rough in _lines_beside(steps, hull, width):
        line, support = _refine(rough, steps, hull)
        score = support * _closeness(line, border, width, steps.spacing_px)
        if score > best_score:
            best, best_score = line, score
    return best or _straight_side(photo, border, hull, width)


def _brightness_steps(photo: Photo, mask: Mask, border: Points, length: float) -> _Steps:
    reach = max(length, 0.25 * max(mask.shape))
    left, top = np.maximum(border.min(axis=0) - reach, 0).astype(int)
    right, bottom = np.minimum(border.max(axis=0) + reach + 1, mask.shape[::-1]).astype(int)
    # OpenCV reduces by a whole factor several times faster than by any other.
    factor = min(-(-max(right - left, bottom - top) // _SEARCH_SIDE_PX), right - left, bottom - top)
    size = (int((right - left) // factor), int((bottom - top) // factor))
    window = np.s_[top : top + size[1] * factor, left : left + size[0] * factor]
    small = grey(np.asarray(cv2.resize(photo[window], size, interpolation=cv2.INTER_AREA), np.uint8))
    worn = cv2.resize(mask[window].astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)

    smooth = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1.2)
    dx, dy = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    ridges = cv2.Canny((8 * dx).astype(np.int16), (8 * dy).astype(np.int16), 60, 120, L2gradient=True)
    rows, columns = np.nonzero((ridges > 0) & (cv2.dilate(worn, np.ones((7, 7), np.uint8)) == 0))
    gradient = np.column_stack([dx[rows, columns], dy[rows, columns]]).astype(np.float64)
    strength = np.hypot(*gradient.T)
    normals = gradient / strength[:, None]
    points = np.column_stack([columns, rows]).astype(np.float64)

    # The top of a parabola through three slopes places each step between pixels.
    slope = np.hypot(dx, dy)
    before, after = _sample(slope, points - normals), _sample(slope, points + normals)
    shift = 0.5 * (after - before) / np.maximum(2 * strength - before - after, 1e-6)
    points += np.clip(shift, -0.7, 0.7)[:, None] * normals
    points = (points + 0.5) * factor - 0.5 + (left, top)
    return _Steps(points, normals, strength, float(factor))


def _sample(image: NDArray[np.float32], points: Points) -> Values:
    return map_coordinates(image, points.T[::-1], output=np.float64, order=1, mode="nearest")


def _lines_beside(steps: _Steps, hull: Points, width: float) -> list[Line]:
    """The strongest straight lines that graze the region: a Hough transform in which only those may win."""
    if not len(steps.points):
        return []
    angles = np.arange(_ANGLES) * np.pi / _ANGLES
    cos, sin = np.cos(angles), np.sin(angles)
    extent = hull @ np.array([cos, sin])
    low, high = extent.min(axis=0)[:, None], extent.max(axis=0)[:, None]
    allowed = (high - low)[:, 0] <= _MAX_WIDTH_RATIO * width
    slack = 0.3 * width + 3 * steps.spacing_px

    own = np.rint(np.arctan2(steps.normals[:, 1], steps.normals[:, 0]) * _ANGLES / np.pi).astype(np.intp)
    voter, spread = np.nonzero(allowed[(own[:, None] + _VOTE_SPREAD) % _ANGLES])
    angle = (own[voter] + _VOTE_SPREAD[spread]) % _ANGLES
    start = low - slack - 8 * steps.spacing_px
    cells = int((_MAX_WIDTH_RATIO * width + 2 * slack) / steps.spacing_px) + 17
    offset = steps.points[voter, 0] * cos[angle] + steps.points[voter, 1] * sin[angle]
    cell = np.rint((offset - start[angle, 0]) / steps.spacing_px).astype(np.intp)
    near = (cell >= 0) & (cell < cells)
    tally = np.bincount((angle * cells + cell)[near], steps.weights[voter[near]], _ANGLES * cells)
    votes = tally.reshape(_ANGLES, cells).astype(np.float32)
    # A rough surface votes for every line through it; an edge stands out from its neighbours.
    peaks = cv2.blur(votes, (3, 1)) - cv2.blur(votes, (15, 1))
    offsets = start + np.arange(cells) * steps.spacing_px
    grazing = np.minimum(np.abs(offsets - low), np.abs(offsets - high)) <= slack
    rows, columns = np.nonzero(
        grazing & (peaks > 0) & (peaks == cv2.dilate(peaks, np.ones((5, 5), np.uint8)))
    )

    lines = []
    for best in np.argsort(-peaks[rows, columns])[:_CANDIDATES]:
        row, column = rows[best], columns[best]
        sign = 1.0 if 2 * offsets[row, column] < low[row, 0] + high[row, 0] else -1.0
        lines.append(Line(sign * np.array([cos[row], sin[row]]), sign * float(offsets[row, column])))
    return lines


def _refine(line: Line, steps: _Steps, hull: Points) -> tuple[Line, float]:
    """Fit a rough line to its steps beyond the worn length, and say how strongly they show it."""
    close = np.abs(line.depth(steps.points)) < 6 * steps.spacing_px
    close &= np.abs(steps.normals @ line.inward) > np.cos(np.radians(15))
    along, worn = steps.points @ line.direction, hull @ line.direction
    close &= (along < worn.min()) | (along > worn.max())
    points, weights = steps.points[close], steps.weights[close]
    for tolerance in (2.0, 1.5, 1.0):
        on = np.abs(line.depth(points)) < tolerance * steps.spacing_px
        if on.sum() < 25:
            return line, 0.0
        line = _tilt(line, points[on] @ line.direction, line.depth(points[on]), weights[on])
    return line, float(weights[on].sum())


def _tilt(line: Line, along: Values, depth: Values, weights: Values) -> Line:
    """The weighted least-squares line through points that are given relative to a line close to it."""
    mid_along, mid_depth = np.average(along, weights=weights), np.average(depth, weights=weights)
    lever = along - mid_along
    slope = (weights * lever) @ (depth - mid_depth) / max(float((weights * lever) @ lever), 1e-9)
    inward = (line.inward - slope * line.direction) / np.hypot(1, slope)
    return Line(inward, float(inward @ line.point(float(mid_along), float(mid_depth))))


def _closeness(line: Line, border: Points, width: float, spacing_px: float) -> float:
    """1 if the region lies right along the line, falling to 0 where the line cannot be its edge."""
    _, near, far = line.profile(border)
    thickness = float(np.mean(far - near))
    gap = float(np.mean(np.abs(near))) / (thickness + 2 * spacing_px)
    cuts_through = np.quantile(near, 0.2) < -0.3 * np.quantile(far - near, 0.9) - 1.5
    if cuts_through or gap > 0.6 or far.max() > _MAX_WIDTH_RATIO * width + spacing_px:
        return 0.0
    return float(np.exp(-3 * gap))


def _straight_side(photo: Photo, border: Points, hull: Points, width: float) -> Line:
    """The long side of the region that is straightest and borders on what looks most like background."""
    centre = hull.mean(axis=0)
    sides = np.roll(hull, -1, axis=0) - hull
    lengths = np.hypot(*sides.T)
    best, best_score = Line(np.array([0.0, -1.0]), -hull[:, 1].max() - 0.5), 0.0
    for side in np.argsort(-lengths)[: min(6, np.count_nonzero(lengths))]:
        inward = np.array([-sides[side, 1], sides[side, 0]]) / lengths[side]
        inward *= 1 if (centre - hull[side]) @ inward >= 0 else -1
        if np.ptp(hull @ inward) > 1.5 * width:
            continue
        line = Line(inward, float(hull[side] @ inward) - 0.5)
        line = _settle(line, *line.profile(border)[:2])
        along, near, far = line.profile(border)
        beyond = _brightness(photo, line, along, near - 3 - 0.2 * width)
        contrast = np.median(np.abs(_brightness(photo, line, along, (near + far) / 2) - beyond))
        # The background is out of focus, whereas the flank shows its grinding marks.
        roughness = np.mean(np.abs(beyond - gaussian_filter1d(beyond, 4)))
        score = (contrast + 10) / (np.mean(np.abs(near)) + 0.5 + 0.05 * width) / (roughness + 1)
        if score > best_score:
            best, best_score = line, score
    return best


def _settle(line: Line, along: Values, near: Values) -> Line:
    """Fit the near side's outer quartile, which bridges a receded stretch and ignores a bump."""
    points = along[:, None] * line.direction + (line.offset + near)[:, None] * line.inward
    for _ in range(12):
        gap = line.depth(points)
        line = _tilt(
            line, points @ line.direction, gap, np.where(gap < 0, 3, 1) / np.maximum(np.abs(gap), 0.3)
        )
    return line


def _brightness(photo: Photo, line: Line, along: Values, depth: Values) -> Values:
    points = along[:, None] * line.direction + (line.offset + depth)[:, None] * line.inward
    x, y = np.clip(np.rint(points), 0, np.array(photo.shape[1::-1]) - 1).astype(np.intp).T
    return photo[y, x].reshape(len(x), -1).mean(axis=1)
