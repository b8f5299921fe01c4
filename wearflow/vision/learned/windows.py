"""Where the trees look: a grid over the whole photo, or a close-up laid along a worn region."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.vision.learned.trees import Floats

MAX_LONG_SIDE_PX = 1280
_OVERVIEW_CELLS = 12_000
_CLOSE_UP_CELLS = 6_000
_MAX_CLOSE_UPS = 6
BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True)
class Window:
    """A turned rectangle of the photo, cut into cells that need not be square."""

    x: float
    y: float
    angle: float
    length_px: float
    """Negative in a mirrored window."""
    width_px: float
    columns: int
    rows: int

    @property
    def to_photo(self) -> NDArray[np.float64]:
        """Takes (column, row, 1) to (x, y, 1)."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        axes = np.array([[cos, -sin], [sin, cos]]) * (
            self.length_px / self.columns,
            self.width_px / self.rows,
        )
        origin = (self.x, self.y) - axes @ ((self.columns - 1) / 2, (self.rows - 1) / 2)
        return np.vstack([np.column_stack([axes, origin]), (0, 0, 1)])

    def cut(self, image: NDArray[Any]) -> NDArray[Any]:
        """At about the photo's own resolution, so that `shrink` can average each cell."""
        fine = replace(
            self,
            columns=self.columns * max(1, round(abs(self.length_px) / self.columns)),
            rows=self.rows * max(1, round(self.width_px / self.rows)),
        )
        size = fine.columns, fine.rows
        return cv2.warpAffine(
            image, fine.to_photo[:2], size, flags=BACKWARDS, borderMode=cv2.BORDER_REPLICATE
        )

    def shrink(self, cut: NDArray[Any]) -> NDArray[Any]:
        return cv2.resize(cut, (self.columns, self.rows), interpolation=cv2.INTER_AREA)

    def coverage(self, mask: NDArray[np.uint8]) -> Floats:
        """The worn share of each cell, from a mask in which 255 is wholly worn."""
        return self.shrink(self.cut(mask)).astype(np.float32) / np.float32(255)

    @property
    def mirrored(self) -> "Window":
        return replace(self, length_px=-self.length_px)

    def varied(
        self, dx: float, dy: float, spread: float, mirrored_share: float, random: np.random.Generator
    ) -> "Window":
        """Moved, and turned, stretched and mirrored at random, for training."""
        window = replace(
            self,
            x=self.x + dx,
            y=self.y + dy,
            angle=self.angle + random.normal(0, spread) * min(1, self.width_px / self.length_px),
            length_px=self.length_px * random.lognormal(0, spread),
            width_px=self.width_px * random.lognormal(0, spread),
        )
        return window.mirrored if random.random() < mirrored_share else window

    def holds(self, x: float, y: float) -> bool:
        column, row, _ = np.linalg.solve(self.to_photo, (x, y, 1))
        return bool(0 <= column < self.columns and 0 <= row < self.rows)


Belief = Sequence[tuple[Window, Floats]]
"""The probability of wear in the cells of some windows. It is zero outside them."""


def redraw(belief: Belief, window: Window) -> Floats:
    drawn = np.zeros((window.rows, window.columns), np.float32)
    for source, probability in belief:
        to_source = np.linalg.solve(source.to_photo, window.to_photo)[:2]
        np.maximum(
            drawn, cv2.warpAffine(probability, to_source, drawn.shape[::-1], flags=BACKWARDS), out=drawn
        )
    return drawn


def whole(shape: tuple[int, ...], cells: float = _OVERVIEW_CELLS) -> Window:
    height, width = shape[:2]
    step = max(1.0, (height * width / cells) ** 0.5)
    columns, rows = max(1, round(width / step)), max(1, round(height / step))
    return Window((width - 1) / 2, (height - 1) / 2, 0.0, width, height, columns, rows)


@dataclass(frozen=True)
class Region:
    x: float
    y: float
    spread: NDArray[np.float64]
    """The covariance of its pixels' places."""
    area_px: float

    @property
    def direction(self) -> complex:
        """Points at twice the long axis's angle. Its size is near 1 for a band, and near 0 for a blob."""
        (xx, xy), (_, yy) = self.spread
        stretch = complex(xx - yy, 2 * xy) / (xx + yy)
        return stretch * abs(stretch) ** 8

    def extent_px(self, angle: float) -> tuple[float, float]:
        """The length and width of a bar at that angle with the same spread."""
        along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        return (12 * along @ self.spread @ along) ** 0.5, (12 * across @ self.spread @ across) ** 0.5


def regions(window: Window, probability: Floats) -> list[Region]:
    """The likeliest patches, the weightiest first."""
    _, labels = cv2.connectedComponents((probability >= 0.4 * probability.max()).astype(np.uint8))
    weights = np.bincount(labels.ravel(), probability.ravel() ** 2)[1:]
    axes, origin = window.to_photo[:2, :2], window.to_photo[:2, 2]
    found = []
    for label in np.argsort(-weights, kind="stable")[:_MAX_CLOSE_UPS]:
        if weights[label] > 0.15 * weights.max():
            m = cv2.moments(probability * (labels == label + 1))
            x, y = origin + axes @ (m["m10"], m["m01"]) / m["m00"]
            spread = np.array([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]) / m["m00"] + np.eye(2) / 12
            found.append(Region(x, y, axes @ spread @ axes.T, m["m00"] * abs(np.linalg.det(axes))))
    return found


def check_range(part: object, name: str, low: float, high: float) -> None:
    if not low <= (value := getattr(part, name)) <= high:
        raise ValueError(f"the segmenter's {name} is {value}, outside {low} to {high}")


@dataclass(frozen=True)
class Framing:
    """How wear usually lies in the training photos, and so how to frame a close-up of it."""

    angle: float
    agreement: float
    """From 0 to 1: how well the training regions keep to that angle."""
    length_px: float
    width_px: float
    columns: int
    rows: int
    most_regions: int

    def __post_init__(self) -> None:
        check_range(self, "angle", -2, 2)
        check_range(self, "agreement", 0, 1)
        check_range(self, "most_regions", 1, 16)
        for length, cells in (("length_px", "columns"), ("width_px", "rows")):
            check_range(self, length, 0, 4 * MAX_LONG_SIDE_PX)
            check_range(self, cells, 8, 256)

    @classmethod
    def fit(cls, marked: Sequence[Sequence[Region]]) -> "Framing":
        """`marked` holds the regions of each worn photo."""
        main = [found[0] for found in marked]
        direction = np.mean([region.direction for region in main])
        extents = np.array([region.extent_px(np.angle(region.direction) / 2) for region in main])
        length, width = np.median(extents, axis=0)
        thickness = np.median([region.area_px for region in main] / extents[:, 0])
        # A curved band is much wider than it is thick, and needs more rows to be seen as sharply.
        rows = int(np.clip(40 * width / thickness, 48, 112))
        counts = [len(found) for found in marked]
        most = _MAX_CLOSE_UPS if np.mean(np.array(counts) > 1) > 0.15 else 1
        angle, agreement = float(np.angle(direction)) / 2, min(1.0, float(abs(direction)))
        return cls(
            angle, agreement, float(length), float(width), _CLOSE_UP_CELLS // min(rows, 64), rows, most
        )

    def in_multiples_of(self, cells: int) -> "Framing":
        return replace(
            self, columns=cells * round(self.columns / cells), rows=cells * round(self.rows / cells)
        )

    def close_ups(self, belief: Belief) -> list[Window]:
        found = [region for window, probability in belief for region in regions(window, probability)]
        windows: list[Window] = []
        for region in sorted(found, key=lambda region: -region.area_px):
            if not any(window.holds(region.x, region.y) for window in windows):
                windows.append(self._around(region))
        return windows[: self.most_regions]

    def _around(self, region: Region) -> Window:
        # A band sets its own angle and a blob takes the usual one. Of the two ways round, take the nearer.
        turn = np.angle(region.direction * np.exp(-2j * self.angle) + 0.1 * self.agreement) / 2
        angle = self.angle + float(turn)
        length, width = region.extent_px(angle)
        length = max(1.3 * length + 0.4 * self.length_px, 1.2 * self.length_px, 16)
        width = max(1.7 * width + 1.5 * self.width_px, 16)
        return Window(region.x, region.y, angle, length, width, self.columns, self.rows)
