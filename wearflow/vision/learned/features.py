"""What the learners see of each cell of a window. Stored models index these maps, so their order is fixed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.kernels import kernel
from wearflow.recordings.photo import Photo, grey
from wearflow.vision.learned.trees import Floats
from wearflow.vision.learned.windows import BACKWARDS, Belief, Window, redraw

Map = NDArray[Any]


@dataclass(frozen=True)
class Picture:
    grey: NDArray[np.uint8]
    level: float
    """The mean brightness, bright pixels counting for more so that a black surround does not count."""
    hues: Map | None = None
    """Log blue and log red against green, at a quarter of the size. None for a grey photo."""

    @classmethod
    def of(cls, photo: Photo, long_side_px: int) -> "Picture":
        levels: Map = grey(photo)
        scale = long_side_px / max(levels.shape)
        # Crops from one camera differ a little in size, and resampling them would only blur them.
        if not 0.85 < scale < 1.15:
            size = [max(1, round(side * scale)) for side in levels.shape[::-1]]
            levels = cv2.resize(levels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        roots = np.sqrt(levels[::4, ::4].astype(np.float32))
        level = max(1.0, float((roots**2).sum() / max(roots.sum(), 1)) ** 2)
        if photo.ndim == 2:
            return cls(levels, level)
        logs = np.log(cv2.resize(photo, roots.shape[::-1], interpolation=cv2.INTER_AREA) + np.float32(10))
        return cls(levels, level, np.ascontiguousarray(logs[..., ::2] - logs[..., 1:2]))


def describe(
    picture: Picture, window: Window, belief: Belief, gain: float = 1.0, gamma: float = 1.0
) -> Floats:
    """One row a feature and one column a cell. `gain` and `gamma` mimic other light, for training."""
    tone, grain = _tone_and_grain(picture, window, gain, gamma)
    maps = [*_filters(tone, grain), *_surroundings(tone, grain)]
    if belief:
        maps += _against_region(redraw(belief, window), tone, grain)
    else:
        maps += _place(picture, window)
    return _stacked(maps, window).reshape(len(maps), -1)


def channels(picture: Picture, window: Window, gain: float = 1.0, gamma: float = 1.0) -> Floats:
    """The U-Net's input maps, each of about unit spread."""
    tone, grain = _tone_and_grain(picture, window, gain, gamma)
    maps = [
        1.5 * (tone - np.median(tone[::4, ::4]) / 2),
        np.arcsinh(10 * (tone - cv2.blur(tone, (9, 9)))),
        np.log(grain + 0.01) + 3.3,
        *_hues(picture, window),
        np.linspace(-1, 1, window.rows)[:, None],
        np.abs(np.linspace(-1, 1, window.columns)),
    ]
    return _stacked(maps, window)


def _tone_and_grain(picture: Picture, window: Window, gain: float, gamma: float) -> tuple[Map, Map]:
    light = np.minimum(np.arange(256) * gain, 255) / (picture.level * gain)
    fine = cv2.LUT(window.cut(picture.grey), (gamma * np.log(light + 0.1)).astype(np.float32))
    return window.shrink(fine), window.shrink(cv2.absdiff(fine, cv2.blur(fine, (5, 5))))


def _hues(picture: Picture, window: Window) -> Map:
    """Against the window's usual hue, so that the white balance does not matter."""
    if picture.hues is None:
        return np.zeros(2)
    to_hues = np.array([[1, 0, -1.5], [0, 1, -1.5]]) / 4 @ window.to_photo
    hues = cv2.warpAffine(
        picture.hues, to_hues, (window.columns, window.rows), flags=BACKWARDS, borderMode=cv2.BORDER_REPLICATE
    ).transpose(2, 0, 1)
    return np.arcsinh(15 * (hues - np.median(hues[:, ::4, ::4], axis=(1, 2), keepdims=True)))


def _stacked(maps: Sequence[Map], window: Window) -> Floats:
    stack = np.empty((len(maps), window.rows, window.columns), np.float32)
    for index, one in enumerate(maps):
        stack[index] = one
    return stack


def _filters(tone: Map, grain: Map) -> Iterator[Map]:
    yield from (tone, grain)
    finer = tone
    for along, across in ((0.8, 0.6), (2, 1.5), (5, 4)):
        smooth = _blur(tone, along, across)
        dx, dy = _slope(smooth, 1, 0), _slope(smooth, 0, 1)
        # Not cv2.magnitude, whose last bit varies from run to run.
        yield from (smooth, finer - smooth, dx, dy, np.sqrt(dx**2 + dy**2), _slope(smooth, 0, 2))
        yield from (_blur(grain, along, across), _blur(np.abs(tone - smooth), along, across))
        finer = smooth
    # Wear runs along an edge, so smoothing along it removes noise and keeps the border.
    for along in (3, 10):
        smooth = _blur(tone, along, 0.6)
        yield from (smooth - finer, _slope(smooth, 0, 1), _slope(smooth, 0, 2), _blur(grain, along, 0.6))
    yield _blur(np.abs(_slope(tone, 1, 0)), 3, 0.6)
    for size in (5, 11):
        box = np.ones((size, size), np.uint8)
        yield from (cv2.dilate(tone, box) - tone, tone - cv2.erode(tone, box))


def _surroundings(tone: Map, grain: Map) -> Iterator[Map]:
    near, far = _blur(tone, 1.5, 0.8), _blur(tone, 3, 3)
    yield from (other - near for other in _shifted(near, (5,), (2, 4, 8)))
    yield from (other - far for other in _shifted(far, (14,), (16,)))
    yield from _shifted(_slope(near, 0, 1), (), (2, 4))
    rough = _blur(grain, 1.5, 1)
    yield from _shifted(rough, (5,), (3, 7))
    yield from _shifted(_blur(grain, 4, 4), (12, 28), (14,))
    # What lies between a cell and each border tells the tool's outline from lines inside it.
    for axis in (0, 1):
        yield from _both_ways(np.maximum, rough, axis)
        yield from _both_ways(np.add, rough, axis)
    yield from (near - most for most in _both_ways(np.maximum, near, 0))
    yield from _both_ways(np.add, np.minimum(tone - tone.min(), 0.5), 0)


def _place(picture: Picture, window: Window) -> Iterator[Map]:
    columns, rows = np.arange(window.columns)[None, :], np.arange(window.rows)[:, None]
    for (by_column, by_row, origin), side in zip(window.to_photo, picture.grey.shape[::-1], strict=False):
        yield (by_column * columns + by_row * rows + origin) / side


def _against_region(belief: Map, tone: Map, grain: Map) -> Iterator[Map]:
    yield from (belief, _blur(belief, 2, 2), _blur(belief, 6, 0.6), _blur(belief, 6, 6))
    yield from _shifted(belief, (6,), (2, 5))
    inside = (belief > 0.5 * belief.max()).astype(np.uint8)
    depth, distance = (cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (inside, 1 - inside))
    yield np.clip(depth - distance, -99, 99)
    yield from _both_ways(np.add, belief, 0)
    yield belief.sum(axis=0, keepdims=True)
    weight = belief**2 + 1e-9
    weight /= weight.sum()
    yield np.cumsum(weight.sum(axis=0))[None, :]
    yield np.abs(np.linspace(-1, 1, belief.shape[1]))[None, :]
    yield np.linspace(-1, 1, belief.shape[0])[:, None]
    ring = ((distance > 2) & (distance < 8)) + np.float32(1e-9)
    for look in (_blur(tone, 1, 0.6), _blur(grain, 2, 1)):
        yield look - (look * weight).sum()
        yield look - _blur(look * weight, 6, 6) / _blur(weight, 6, 6)
        yield look - _blur(look * ring, 6, 4) / _blur(ring, 6, 4)


def _blur(image: Map, along: float, across: float) -> Map:
    size = 2 * round(2 * along) + 1, 2 * round(2 * across) + 1
    return cv2.GaussianBlur(image, size, sigmaX=along, sigmaY=across, borderType=cv2.BORDER_REPLICATE)


def _slope(image: Map, along: int, across: int) -> Map:
    return cv2.Sobel(image, -1, along, across, ksize=1, borderType=cv2.BORDER_REPLICATE)


def _shifted(image: Map, along: Sequence[int], across: Sequence[int]) -> Iterator[Map]:
    pad = max(*along, *across)
    padded = cv2.copyMakeBorder(image, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    for dx, dy in [(step, 0) for step in along] + [(0, step) for step in across]:
        for sign in (1, -1):
            yield padded[pad + sign * dy :, pad + sign * dx :][: image.shape[0], : image.shape[1]]


def _both_ways(operation: np.ufunc, image: Map, axis: int) -> Iterable[Map]:
    """`operation.accumulate` from each end of the axis, for `np.add` or `np.maximum`."""
    both = _accumulated(np.ascontiguousarray(image.T if axis else image), operation is np.add)
    return both.transpose(0, 2, 1) if axis else both


@kernel
def _accumulated(image: Floats, adding: bool) -> Floats:
    """Downwards and upwards, a whole row at a time. NumPy takes one cell at a time, and ten times as long."""
    rows, columns = image.shape
    both = np.empty((2, rows, columns), np.float32)
    for way in range(2):
        for step in range(rows):
            row = rows - 1 - step if way else step
            own, before, total = image[row], both[way, row + 2 * way - 1 if step else row], both[way, row]
            for at in range(columns):
                if not step:
                    total[at] = own[at]
                else:
                    total[at] = before[at] + own[at] if adding else max(before[at], own[at])
    return both
