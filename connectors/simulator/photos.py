"""Simulated photos of worn tools, with the true region and the true flank wear.

Each tool is drawn in its own coordinates, in µm: `along` the cutting edge and `depth` into the tool from the
original edge. The true widths therefore come from the drawing's profile, not from counting its pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, Photo

Field = NDArray[np.float32]

MICROTOOL_VIEW_UM = (1920.0, 2560.0)
MICROTOOL_MAX_VB_UM = 400.0
INSERT_PIXEL_UM = 30.0
INSERT_SIDE_UM = 9000.0
INSERT_MAX_VB_UM = 1200.0
# The insert paper's ratio of the diagonal to the radius of the centre.
_HOLE_RADIUS_UM = INSERT_SIDE_UM * 2**0.5 / 4.92
_CORNER_RADIUS_UM = 240.0


@dataclass(frozen=True)
class Render:
    photo: Photo
    mask: Mask
    """The wear land that can be seen, without what has broken away from the edge."""
    vb_max_um: float
    """From the original edge. For a whole insert, that of its worst edge."""
    vb_mean_um: float
    """Over the worn length of the same edge."""
    pixel_size_um: float


@dataclass(frozen=True)
class _Land:
    """A wear land's far side and its receded edge, both as depths from the original edge."""

    along_um: Field
    width_um: Field
    lost_um: Field

    def cover(self, along: Field, depth: Field, pixel_um: float) -> tuple[Field, Field]:
        """How much of each pixel is short of the land's far side, and how much is behind the present edge."""
        width = np.interp(along, self.along_um, self.width_um).astype(np.float32)
        lost = np.interp(along, self.along_um, self.lost_um).astype(np.float32)
        worn = _inside(width - depth, pixel_um) * np.minimum(2 * width / pixel_um, 1)
        return worn, _inside(depth - lost, pixel_um)

    def render(self, photo: Photo, mask: Mask, pixel_um: float) -> Render:
        mean_um = float(self.width_um[1:-1].mean())
        return Render(photo, mask, round(float(self.width_um.max()), 3), mean_um, pixel_um)


def render_microtool(
    vb_um: float, seed: int, size: tuple[int, int] = (480, 640), pixel_size_um: float | None = None
) -> Render:
    """A grey side view of a micro end mill, `size` being (height, width). A `vb_um` of 0 is a new tool."""
    _check_width(vb_um, MICROTOOL_MAX_VB_UM)
    rng = np.random.default_rng(seed)
    pixel_um = pixel_size_um or max(MICROTOOL_VIEW_UM[0] / size[0], MICROTOOL_VIEW_UM[1] / size[1])
    x, y = _grid(size, pixel_um)
    x, y = x - rng.uniform(60, 160), y - rng.uniform(700, 780)  # from the tool's tip
    along, depth = _turn(x, y, 26 + rng.uniform(-1.2, 1.2))
    # The flank ends at the secondary line, where the flute begins.
    flute_along, flute_depth = _turn(x, y, 22.5 + rng.uniform(-0.3, 0.3))
    flute_depth -= rng.uniform(510, 550)

    marks = _texture(rng, along + 0.35 * depth, depth, 5, 260)
    grain = _texture(rng, along, depth, 6, 6)
    clouds = _texture(rng, along, depth, 420, 200)
    flank = 104 - 0.022 * depth + 6 * marks + 3 * grain + 4 * clouds
    streaks = _texture(rng, flute_along, flute_depth, 700, 13)
    gleam = np.exp(-(((flute_depth - 330 - 0.1 * flute_along) / 110) ** 2))
    flute = 54 + gleam * (34 + 7 * clouds + 5 * streaks) + 2.5 * streaks
    steel = _blend(flank, flute, _inside(flute_depth, max(pixel_um, 9)))

    land = _wear_land(rng, vb_um, -0.3 * vb_um, rng.uniform(1050, 1250), peak_at=rng.uniform(0.25, 0.4))
    worn, kept = land.cover(along, depth, pixel_um)
    scratches = _texture(rng, along, depth, 7, 70)
    steel = _blend(steel, 200 + 13 * scratches + 9 * grain + 7 * _texture(rng, along, depth, 45, 35), worn)

    back = x + 1080 + 0.04 * y
    steel *= 0.45 + 0.55 * _inside(back - 120, 400)  # the body curves away from the light
    tool = kept * _inside(along + 0.28 * depth, pixel_um) * _inside(back, max(pixel_um, 14))
    background = 17 + 7 * np.exp(-((x - 500) ** 2 + (y + 600) ** 2) / 1100**2)
    photo = _expose(rng, _blend(background, steel, tool), noise=1.6)
    return land.render(photo, (worn > 0.5) & (tool > 0.5), pixel_um)


def render_insert_edge(vb_um: float, seed: int) -> Render:
    """One edge of an insert, cropped: on black, and horizontal at the bottom."""
    whole = render_whole_insert([vb_um, 0, 0, 0], seed)
    centre, half = len(whole.photo) // 2, round(INSERT_SIDE_UM / INSERT_PIXEL_UM / 2)
    crop = np.s_[centre + half - 110 : centre + half + 20, centre - half - 20 : centre + half + 20]
    photo, mask = (np.pad(pixels[crop], ((20, 0), (0, 0))) for pixels in (whole.photo, whole.mask))
    return Render(
        photo.astype(np.uint8), mask.astype(bool), whole.vb_max_um, whole.vb_mean_um, INSERT_PIXEL_UM
    )


def render_whole_insert(vb_um: Sequence[float], seed: int, angle_deg: float = 0.0) -> Render:
    """A square insert on black, turned anticlockwise. `vb_um` is for the bottom, right, top and left edge."""
    if len(vb_um) != 4:
        raise InputError(f"An insert has four edges, but {len(vb_um)} wear widths were given. Give four.")
    rng = np.random.default_rng(seed)
    pixel_um, half = INSERT_PIXEL_UM, INSERT_SIDE_UM / 2
    up, left = _turn(*_grid((480, 480), pixel_um), -angle_deg)
    x, y = -left, -up
    past_x, past_y = (np.maximum(np.abs(axis) - half + _CORNER_RADIUS_UM, 0) for axis in (x, y))
    radius: Field = np.hypot(x, y)
    corner: Field = np.hypot(past_x, past_y)
    tool = _inside(_CORNER_RADIUS_UM - corner, pixel_um)
    tool *= _inside(radius - _HOLE_RADIUS_UM, pixel_um)

    grain = _texture(rng, x, y, 40, 40)
    steel = 72 + 0.003 * radius + 5 * _texture(rng, x, y, 1500, 1500) + 2.5 * grain
    bright = 165 + 16 * grain + 14 * _texture(rng, x, y, 160, 160)
    lands, worn = [], np.zeros_like(steel)
    for width_um, along, outward in zip(vb_um, (x, -y, -x, y), (y, x, -y, -x), strict=True):
        _check_width(width_um, INSERT_MAX_VB_UM)
        start, end = -half * rng.uniform(0.62, 0.8), half * rng.uniform(0.62, 0.8)
        lands.append(_wear_land(rng, width_um, start, end, peak_at=rng.uniform(0.3, 0.7)))
        edge_worn, kept = lands[-1].cover(along, half - outward, pixel_um)
        worn = np.maximum(worn, edge_worn)
        tool = np.minimum(tool, kept)
    photo = _expose(rng, _blend(steel, bright, worn) * tool, noise=1.2 * tool)
    return lands[int(np.argmax(vb_um))].render(photo, (worn > 0.5) & (tool > 0.5), pixel_um)


def _check_width(vb_um: float, limit_um: float) -> None:
    if not 0 <= vb_um <= limit_um:
        raise InputError(f"This tool cannot be drawn with {vb_um:g} µm of wear. Give 0 to {limit_um:g} µm.")


def _wear_land(
    rng: np.random.Generator, vb_um: float, start_um: float, end_um: float, peak_at: float
) -> _Land:
    """A ragged band that is widest about `peak_at` of its length, and runs out at both ends."""
    share = np.linspace(0, 1, 400)

    def ripple(count: int) -> NDArray[np.float64]:
        return np.interp(share, np.linspace(0, 1, count), rng.standard_normal(count))

    taper = np.sqrt(np.clip(share / 0.03, 0, 1) * np.clip((1 - share) / 0.22, 0, 1))
    swell = 0.62 + 0.38 * np.exp(-(((share - peak_at) / 0.27) ** 2))
    shape = taper * swell * (1 + 0.04 * ripple(12) + 0.018 * ripple(60))
    width = vb_um * shape / shape.max()
    lost = width * rng.uniform(0.02, 0.14) * np.clip(1 + 0.3 * ripple(25), 0, 2)
    along = start_um + share * (end_um - start_um)
    return _Land(along.astype(np.float32), width.astype(np.float32), lost.astype(np.float32))


def _grid(size: tuple[int, int], pixel_um: float) -> tuple[Field, Field]:
    """A row of x and a column of y, in µm from the photo's centre."""
    y, x = ((np.arange(count, dtype=np.float32) - (count - 1) / 2) * pixel_um for count in size)
    return x[None, :].astype(np.float32), y[:, None].astype(np.float32)


def _turn(x: Field, y: Field, angle_deg: float) -> tuple[Field, Field]:
    """Distances up, and to the left of, a line through the origin that leans clockwise from the vertical."""
    sin, cos = float(np.sin(np.radians(angle_deg))), float(np.cos(np.radians(angle_deg)))
    return x * sin - y * cos, -x * cos - y * sin


def _texture(rng: np.random.Generator, a: Field, b: Field, a_um: float, b_um: float) -> Field:
    """Smooth noise with a grain of `a_um` by `b_um`. It is fixed to the tool, so alike at any resolution."""
    tile = cv2.GaussianBlur(rng.standard_normal((256, 256), dtype=np.float32), (0, 0), 1.0)
    tile = tile / tile.std()
    return np.asarray(
        cv2.remap(tile, a * (2 / a_um), b * (2 / b_um), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT),
        np.float32,
    )


def _inside(distance_um: Field, softness_um: float) -> Field:
    return np.clip(distance_um / softness_um + 0.5, 0, 1)


def _blend(under: Field, over: Field, share: Field) -> Field:
    return under + (over - under) * share


def _expose(rng: np.random.Generator, scene: Field, noise: float | Field) -> Photo:
    """The lens's blur, this photo's light and the sensor's noise."""
    seen = cv2.GaussianBlur(scene, (0, 0), 0.6) * rng.uniform(0.92, 1.08)
    return np.clip(seen + noise * rng.standard_normal(scene.shape, np.float32) + 0.5, 0, 255).astype(np.uint8)
