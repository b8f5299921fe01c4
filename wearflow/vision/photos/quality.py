"""Tells photos that can be judged from black, blown-out, blurred and empty frames.

Every limit lies a wide margin beyond the training photos, since one rig's good photo is another's bad one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.datasets.example import Example, spread_out
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, Photo, grey

BLACK = "the photo is black or far too dark; check the light and the lens cap"
BLOWN_OUT = "the photo is blown out; lower the light or the exposure"
NO_TOOL = "no tool is in view; check where the tool stands"
BLURRED = "the photo is blurred, or shows only background; check the focus, and that the tool stands still"

_SIDES_PX = (512, 362, 256, 181, 128, 90, 64)
"""Photos are compared at the largest of these long sides that both they and the training photos reach."""
_MAX_FITTED = 25
_TILES = 16
_TILE_RANK = 10  # a burnt-in scale bar or a glint fills fewer tiles than this, a tool more
_CLIPPED = 245
_DIRECTIONS = np.radians(np.arange(0, 180, 22.5))


class _Figures(NamedTuple):
    bright: float
    """The grey level of the bright parts."""
    shade: float
    """The lower quartile of what is lit, which is all but a black background."""
    clipped: float
    """The share of what is lit that is white."""
    contrast: float
    """The height of the broad steps, in grey levels."""
    detail: float
    """The height of the fine steps, away from anything white."""
    sharpness: float
    """Fine slope over broad slope, in the direction where that is least: motion blurs one direction only."""
    grain: float
    """Fine slope over broad slope, in all directions."""


@dataclass(frozen=True)
class PhotoCheck:
    sides_px: tuple[int, ...]
    limits: tuple[_Figures, ...]
    """For each of the sides."""

    def __post_init__(self) -> None:
        sides, limits = self.sides_px, self.limits
        if not sides or len(sides) != len(limits) or min(sides) < _TILES or not np.isfinite(limits).all():
            raise ValueError("the photo check's limits are damaged")

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "PhotoCheck":
        if not examples:
            raise InputError("there are no photos to learn from; add some")
        chosen = spread_out(examples, _MAX_FITTED)
        photos = [_shrunk(grey(example.photo()), _SIDES_PX[0]) for example in chosen]
        usual_px = max(float(np.median([max(photo.shape) for photo in photos])), _SIDES_PX[-1])
        sides = tuple(side for side in _SIDES_PX if side <= usual_px)
        unworn = [_unworn(photo, example.mask()) for example, photo in zip(chosen, photos, strict=True)]
        return cls(sides, tuple(_limits(photos, unworn, side) for side in sides))

    def problem(self, photo: Photo) -> str | None:
        """Why the photo cannot be judged, or None."""
        at = min(sum(side > max(photo.shape[:2]) for side in self.sides_px), len(self.sides_px) - 1)
        found, limit = _figures(_shrunk(grey(photo), self.sides_px[at])), self.limits[at]
        if found.bright < limit.bright:
            return BLACK
        if found.clipped > limit.clipped and (found.shade > limit.shade or found.detail <= limit.detail):
            return BLOWN_OUT
        if found.contrast < limit.contrast or found.grain > limit.grain:
            return NO_TOOL
        return BLURRED if found.sharpness < limit.sharpness else None


def _unworn(photo: Photo, mask: Mask) -> Photo:
    """The wear is often the brightest thing in view, and a new tool has none."""
    worn = cv2.resize(mask.astype(np.uint8), photo.shape[::-1], interpolation=cv2.INTER_NEAREST)
    worn = cv2.dilate(worn, np.ones((3, 3), np.uint8))
    return np.asarray(cv2.inpaint(photo, worn, 2, cv2.INPAINT_TELEA), np.uint8)


def _limits(photos: list[Photo], unworn: list[Photo], side_px: int) -> _Figures:
    def spread(pictures: Sequence[Photo], gain: float = 1.0) -> list[_Figures]:
        lit = (np.asarray(cv2.convertScaleAbs(picture, alpha=gain), np.uint8) for picture in pictures)
        figures = np.array([_figures(_shrunk(picture, side_px)) for picture in lit])
        # Not the extremes, so that one bad training photo does not switch a check off.
        return [_Figures(*row) for row in np.quantile(figures, [0.12, 0.88], axis=0).tolist()]

    low, high = spread(photos)
    new, brightened = spread(unworn)[0], spread(unworn, gain=1.4)[0]
    return _Figures(
        bright=max(0.25 * new.bright, 4.0),
        shade=min(2.5 * high.shade, max(1.35 * high.shade, 190.0)),
        clipped=min(high.clipped + 0.1, 0.99),
        contrast=max(0.25 * new.contrast, 1.0),
        detail=0.25 * min(new.detail, brightened.detail),
        sharpness=min(1 + 0.4 * (low.sharpness - 1), 1.7, 0.85 * low.sharpness),
        grain=max(2 * high.grain, 7.0),  # a perfect edge has about 3.5, white noise 10
    )


def _shrunk(photo: Photo, side_px: int) -> Photo:
    scale = min(side_px / max(photo.shape), 1.0)
    size = [max(round(length * scale), _TILES) for length in photo.shape[::-1]]
    return np.asarray(cv2.resize(photo, size, interpolation=cv2.INTER_AREA), np.uint8)


def _figures(photo: Photo) -> _Figures:
    fine = cv2.GaussianBlur(photo.astype(np.float32), (0, 0), 0.7)
    broad = cv2.GaussianBlur(fine, (0, 0), 3.0)
    bright = _strong(cv2.medianBlur(photo, 5))
    counts = np.bincount(photo.ravel(), minlength=256)
    counts[: int(bright / 12)] = 0
    shares = np.cumsum(counts) / counts.sum()
    fine_slopes, broad_slopes = _slopes(fine), _slopes(broad) + 0.02
    # Sensor noise comes after the lens and stays sharp. The calmest tiles tell how much slope it adds.
    noise = 0.6 * _tile_peaks(np.abs(cv2.Scharr(fine, cv2.CV_32F, 1, 0, scale=1 / 32)))[_TILE_RANK]
    near_white = cv2.dilate((photo >= _CLIPPED).astype(np.uint8), np.ones((13, 13), np.uint8))
    # Taking off a broader blur leaves nothing of a smooth gradient of light.
    steps = cv2.absdiff(broad, cv2.blur(broad, (25, 25), borderType=cv2.BORDER_REPLICATE))
    return _Figures(
        bright=bright,
        shade=float(np.searchsorted(shares, 0.25)),
        clipped=float(1 - shares[_CLIPPED - 1]),
        contrast=_strong(steps),
        detail=_strong(cv2.absdiff(fine, broad) * (near_white == 0)),
        sharpness=float(((fine_slopes - noise) / broad_slopes).min()),
        grain=float(fine_slopes.max() / broad_slopes.max()),
    )


def _slopes(image: NDArray[Any]) -> NDArray[np.float64]:
    across, down = (cv2.Scharr(image, cv2.CV_32F, 1 - dy, dy, scale=1 / 32) for dy in (0, 1))
    return np.array(
        [_strong(np.abs(cv2.addWeighted(across, np.cos(a), down, np.sin(a), 0))) for a in _DIRECTIONS]
    )


def _strong(image: NDArray[Any]) -> float:
    """A high value that is reached in several parts of the picture."""
    return float(_tile_peaks(image)[-_TILE_RANK])


def _tile_peaks(image: NDArray[Any]) -> NDArray[Any]:
    rows = np.array([band.max(axis=0) for band in np.array_split(image, _TILES)])
    tiles = np.maximum.reduceat(rows, np.arange(_TILES) * image.shape[1] // _TILES, axis=1)
    return np.sort(tiles, axis=None)
