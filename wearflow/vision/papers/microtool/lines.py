"""Edge maps, and straight lines through them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.recordings.photo import Mask
from wearflow.vision.papers.microtool.rig import LineSearch

Grey = NDArray[np.uint8]
Points = NDArray[np.float64]
"""Rows of x and y."""

ANGLE_STEP_DEG = 0.2
MAX_PEAKS = 4
MAX_VOTERS = 20_000
FACING_COSINE = 0.9
"""An edge pixel votes only if its gradient is within about 25 degrees of the line's normal."""
MIN_PROMINENCE = 2.5
"""Of a peak over the mean votes. Noise and texture vote for all lines alike."""


@dataclass(frozen=True)
class Line:
    """The points p with p · normal = offset."""

    angle_rad: float
    offset_px: float
    length_px: float = 0.0
    """How much of it was seen."""

    @property
    def normal(self) -> NDArray[np.float64]:
        return np.array([np.cos(self.angle_rad), np.sin(self.angle_rad)])

    @property
    def tangent(self) -> NDArray[np.float64]:
        return np.array([np.sin(self.angle_rad), -np.cos(self.angle_rad)])

    def depth_px(self, points: Points) -> NDArray[np.float64]:
        return points @ self.normal - self.offset_px


def points_of(mask: Mask) -> NDArray[np.intp]:
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return np.column_stack([columns, rows])


def edge_map(smooth: Grey, low: float, high: float, angle_deg: float) -> tuple[Mask, NDArray[np.intp]]:
    """Thin edges, and their pixels that face `angle_deg`. Equal thresholds give the thinned Sobel map."""
    dx, dy = cv2.spatialGradient(smooth, borderType=cv2.BORDER_REPLICATE)
    edges = cv2.Canny(dx, dy, low, high, L2gradient=True) > 0
    points = points_of(edges)
    gx, gy = (gradient[points[:, 1], points[:, 0]].astype(np.float32) for gradient in (dx, dy))
    angle_rad = np.radians(angle_deg)
    facing = np.abs(gx * np.cos(angle_rad) + gy * np.sin(angle_rad)) >= FACING_COSINE * np.hypot(gx, gy)
    return edges, points[facing]


def hough_peaks(points: Points, search: LineSearch, step_px: int) -> list[Line]:
    """The strongest lines of the search, strongest first. `step_px` is the spacing of the points' grid."""
    centre = np.array([search.x_px, search.y_px])
    turns = int(search.angle_slack_deg / ANGLE_STEP_DEG)
    angles_rad = np.radians(search.angle_deg + ANGLE_STEP_DEG * np.arange(-turns, turns + 1))
    reach = int(search.slack_px / step_px) + 1
    width = 2 * reach + 3  # a bin at each end takes the votes that fall outside
    stride = len(points) // MAX_VOTERS + 1
    points = points[::stride]
    normals = np.array([np.cos(angles_rad), np.sin(angles_rad)], np.float32)
    bins = np.rint(((points - centre) / step_px).astype(np.float32) @ normals).clip(-reach - 1, reach + 1)
    cells = bins.astype(np.intp) + (reach + 1 + width * np.arange(len(angles_rad)))

    def count(voters: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.bincount(voters.ravel(), minlength=len(angles_rad) * width).reshape(-1, width)[:, 1:-1]

    votes = count(cells)
    floor = max(MIN_PROMINENCE * votes.mean(), 2)
    free = np.ones(len(points), bool)
    peaks: list[Line] = []
    while len(peaks) < MAX_PEAKS and votes.max() > floor:
        turn, place = np.unravel_index(votes.argmax(), votes.shape)
        line = Line(angles_rad[turn], float(normals[:, turn] @ centre + (place - reach) * step_px))
        for _ in range(2):  # the bins are too coarse to measure wear from
            near = free & (np.abs(line.depth_px(points)) <= 1.5 * step_px)
            line = fit_line(points[near], line)
        peaks.append(Line(line.angle_rad, line.offset_px, float(near.sum() * step_px * stride)))
        votes -= count(cells[near])
        free &= ~near
    return peaks


def outermost(peaks: list[Line], search: LineSearch) -> Line | None:
    """The border of a wear land is a line too, often the stronger one, but it lies further in."""
    longest_px = max((peak.length_px for peak in peaks), default=0.0)
    strong = [
        peak for peak in peaks if peak.length_px >= max(search.peak_share * longest_px, search.min_length_px)
    ]
    return max(
        strong, key=lambda line: float(line.depth_px(np.array([search.x_px, search.y_px]))), default=None
    )


def fit_line(points: Points, near: Line) -> Line:
    """The least-squares line through points that lie about `near`, facing the same way."""
    if len(points) < 2:
        return near
    along, depth = points @ near.tangent, near.depth_px(points)
    along -= along.mean()
    turned = Line(near.angle_rad + float(np.arctan2(along @ depth, along @ along)), 0.0)
    return Line(turned.angle_rad, float(points.mean(axis=0) @ turned.normal))
