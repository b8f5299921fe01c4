"""The area of interest: the flank between the main line, the secondary line and the tool's contour."""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.recordings.photo import Mask, Photo, grey
from wearflow.vision.interface import UnusablePhoto
from wearflow.vision.papers.microtool.lines import (
    Grey,
    Line,
    Points,
    edge_map,
    hough_peaks,
    outermost,
    points_of,
)
from wearflow.vision.papers.microtool.rig import Layout, LineSearch

COARSE_SIDE_PX = 1280
MIN_SIDE_PX = 16
MIN_SPREAD = 8.0
"""Keeps the thresholds of a blank frame above its noise."""
RIM = 4
"""Coarse pixels to either side of a line that still belong to it."""
SPECK = 12
"""An edge of fewer coarse pixels is dust or noise, not contour."""
FAR_SHARE = 0.75
"""Beyond this share of the area's depth the flank is taken to be unworn."""
CURE = "check that the tool is in view, in focus and placed as in the training photos"


@dataclass(frozen=True)
class Frame:
    """A photo at the working size, and a coarse smooth copy in which to look for lines."""

    grey: Grey
    coarse: Grey
    step_px: int
    spread: float


@dataclass(frozen=True)
class Strip:
    """A grid along the main line: columns follow the edge and rows go into the flank."""

    to_photo: NDArray[np.float64]
    """The affine map from column and row to x and y."""
    size: tuple[int, int]

    def sample(self, image: Grey, step_px: int = 1) -> Grey:
        matrix = (self.to_photo - [0, 0, (step_px - 1) / 2]) / step_px
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cast(
            Grey, cv2.warpAffine(image, matrix, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        )

    def place(self, points: Points) -> Points:
        return points @ self.to_photo[:, :2].T + self.to_photo[:, 2]

    def locate(self, points: Points) -> Points:
        return (points - self.to_photo[:, 2]) @ np.linalg.inv(self.to_photo[:, :2]).T

    def polygon(self, corners: Points) -> Mask:
        canvas = np.zeros(self.size[::-1], np.uint8)
        cv2.fillConvexPoly(canvas, np.rint(16 * self.locate(corners)).astype(np.int32), (1,), shift=4)
        return canvas.view(bool)

    def paint(self, mask: Mask, shape: tuple[int, ...]) -> Mask:
        """A mask on this grid as a mask of the photo. Only the box around it is computed."""
        painted = np.zeros(shape, bool)
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        corners = self.place(_corners((height + 2, width + 2)) + np.array([x - 1, y - 1]))
        left, top = np.floor(corners.min(axis=0)).astype(int).clip(0)
        right, bottom = np.ceil(corners.max(axis=0) + 1).astype(int).clip(0)
        box = painted[top:bottom, left:right]
        if box.size:
            matrix = self.to_photo - [[0, 0, left], [0, 0, top]]
            box[:] = cv2.warpAffine(
                mask.view(np.uint8), matrix, box.shape[::-1], flags=cv2.INTER_NEAREST
            ).view(bool)
        return painted


@dataclass(frozen=True)
class Area:
    strip: Strip
    grey: Grey
    inside: Mask
    far: Mask
    spread: float
    first_px: int
    """Where its first column lies along the edge, from the main search's point."""


def frame_of(photo: Photo, long_side_px: int) -> Frame:
    levels: NDArray[Any] = grey(photo)
    height, width = (round(side * long_side_px / max(levels.shape)) for side in levels.shape)
    if min(height, width) < MIN_SIDE_PX:
        raise UnusablePhoto(f"the photo is too small or narrow to hold a cutting edge; {CURE}")
    if (height, width) != levels.shape:
        levels = cv2.resize(levels, (width, height), interpolation=cv2.INTER_AREA)
    step = 1 if long_side_px <= COARSE_SIDE_PX else 2
    whole = levels[: height // step * step, : width // step * step]
    coarse = cv2.GaussianBlur(
        cv2.resize(whole, (width // step, height // step), interpolation=cv2.INTER_AREA), (7, 7), 1
    )
    spread = max(float(cv2.meanStdDev(coarse)[1].item()), MIN_SPREAD)
    return Frame(cast(Grey, levels), cast(Grey, coarse), step, spread)


def main_peaks(frame: Frame, search: LineSearch) -> list[Line]:
    threshold = search.threshold * frame.spread
    _, points = edge_map(frame.coarse, threshold, threshold, search.angle_deg)
    return hough_peaks(points.astype(float) * frame.step_px + (frame.step_px - 1) / 2, search, frame.step_px)


def find_edge(frame: Frame, search: LineSearch, shift_px: float) -> Line:
    line = outermost(main_peaks(frame, search), search)
    if line is None:
        raise UnusablePhoto(f"no main line (the cutting edge) was found; {CURE}")
    return Line(line.angle_rad, line.offset_px + shift_px, line.length_px)


def flank_edges(frame: Frame, edge: Line, main: LineSearch, search: LineSearch) -> tuple[Points, list[Line]]:
    """Canny's edge pixels on the flank and the lines through them, in the secondary search's coordinates."""
    step = frame.step_px
    corners = _corners(frame.grey.shape)
    first, last = (corners @ edge.tangent).min(), (corners @ edge.tangent).max()
    origin_px = float(np.array([main.x_px, main.y_px]) @ edge.tangent)
    tilt = np.tan(np.radians(min(abs(search.angle_deg - 90) + search.angle_slack_deg, 45)))
    depth_px = search.y_px + search.slack_px + tilt * (last - first) / 2
    strip = _strip(edge, (first, last), (-RIM * step, depth_px), step)
    threshold = search.threshold * frame.spread
    edges, facing = edge_map(strip.sample(frame.coarse, step), threshold / 2, threshold, search.angle_deg)
    edges &= strip.polygon(corners)
    facing = facing[edges[facing[:, 1], facing[:, 0]]]
    points = points_of(edges)
    labels = cv2.connectedComponents(edges.view(np.uint8))[1][points[:, 1], points[:, 0]].astype(np.intp)
    corner = np.array([first - origin_px, -RIM * step])
    voters = facing[facing[:, 1] > 2 * RIM]  # the main line is not its own secondary
    return points[np.bincount(labels)[labels] >= SPECK] * step + corner, hough_peaks(
        voters * step + corner, search, step
    )


def find_area(frame: Frame, layout: Layout) -> Area:
    edge = find_edge(frame, layout.main, layout.edge_shift_px)
    points, peaks = flank_edges(frame, edge, layout.main, layout.secondary)
    secondary = outermost(peaks, layout.secondary)
    if secondary is None:
        raise UnusablePhoto(f"no secondary line (the far border of the flank) was found; {CURE}")
    rim_px = RIM * frame.step_px
    contour = points[secondary.depth_px(points) <= rim_px]
    contour[contour[:, 1] < rim_px, 1] = -rim_px  # along the edge the main line is the border
    if len(contour) < SPECK or contour[:, 1].max() < rim_px:
        raise UnusablePhoto(f"the two lines and the tool's contour enclose no area of interest; {CURE}")
    hull = cv2.convexHull(contour.astype(np.float32))[:, 0].astype(float)
    first, last = np.floor(hull[:, 0].min()), hull[:, 0].max()
    origin_px = float(np.array([layout.main.x_px, layout.main.y_px]) @ edge.tangent)
    strip = _strip(edge, (origin_px + first, origin_px + last), (0.5, hull[:, 1].max()), 1)
    columns, rows = np.arange(strip.size[0]) + first, np.arange(strip.size[1])[:, None] + 0.5
    inside = (
        rows < (secondary.offset_px - columns * secondary.normal[0]) / secondary.normal[1] - frame.step_px
    )
    inside &= strip.polygon(strip.place(hull - [first, 0.5])) & strip.polygon(_corners(frame.grey.shape))
    if inside[0].sum() < layout.main.min_length_px / 2 or inside.any(axis=1).sum() < rim_px:
        raise UnusablePhoto(
            f"the two lines and the tool's contour enclose too small an area of interest; {CURE}"
        )
    depths = len(inside) - inside[::-1].argmax(axis=0)
    far = inside & (rows + 0.5 > FAR_SHARE * depths)
    return Area(strip, strip.sample(frame.grey), inside, far, frame.spread, int(first))


def _strip(edge: Line, along_px: tuple[float, float], depth_px: tuple[float, float], step_px: int) -> Strip:
    corner = along_px[0] * edge.tangent + (edge.offset_px + depth_px[0]) * edge.normal
    width, height = (int((last - first) / step_px) + 1 for first, last in (along_px, depth_px))
    return Strip(np.column_stack([step_px * edge.tangent, step_px * edge.normal, corner]), (width, height))


def _corners(shape: tuple[int, ...]) -> Points:
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * [shape[1] - 1, shape[0] - 1]
