"""The picture that shows why: the worn region, the original edge and the widest wear, above a caption."""

import threading
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import bidirectional, normalize

import cv2
import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from wearflow.recordings.photo import Mask, Photo
from wearflow.vision.measure import WearMeasure

Colour = tuple[int, int, int]

# Orange and sky blue (BGR) are from Okabe and Ito's colour-blind safe palette. The marks differ in form too.
REGION: Colour = (0, 159, 230)
EDGE: Colour = (233, 180, 86)
WHITE: Colour = (255, 255, 255)
_DARK: Colour = (28, 24, 22)
_PALE: Colour = (205, 200, 196)
MAX_SIDE_PX = 4096
_MIN_SIDE_PX = 700
_MAX_CAPTION_ROWS = 12
_SUBPIXEL_BITS = 4
_WEIGHT = 450
_FONT = cv2.FontFace("sans")
_FONT_LOCK = threading.Lock()  # OpenCV keeps the size and weight in use inside the font


def draw_overlay(
    photo: Photo,
    mask: Mask,
    measure: WearMeasure | None,
    caption: Sequence[str],
    max_side_px: int = MAX_SIDE_PX,
    truth: Mask | None = None,
) -> Photo:
    """A BGR picture, with the caption in a band below the photo. With no `measure`, nothing is marked.

    A small photo is enlarged, so that the marks do not bury a thin land. `max_side_px` bounds the whole
    picture, band included. `truth` is outlined in white dots.
    """
    height, width = photo.shape[:2]
    scale = float(max(1, round(_MIN_SIDE_PX / max(height, width))))
    scale = min(scale, max_side_px / max(height, width))
    # A narrow photo stands on a wider canvas, or its caption would not fit.
    canvas_width = int(min(max(round(width * scale), 0.7 * height * scale), max_side_px))
    key = [] if measure is None or measure.edge_line is None else ["wear", "original edge", "VB max"]
    if measure is not None and truth is not None:
        key.append("marked wear")
    with _FONT_LOCK:
        band = _band(caption, key, canvas_width)[: max_side_px // 2]
    scale = min(scale, (max_side_px - len(band)) / height)

    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    picture = _resize(photo, size)
    if picture.ndim == 2:
        picture = np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR), np.uint8)
    if measure is not None:
        stroke = max(1, round(max(size) / 750))
        picture = _show_region(picture, mask, stroke)
        if truth is not None:
            _dot_outline(picture, truth, stroke)
        _show_widths(picture, measure, np.divide(size, (width, height)), stroke)
    spare = canvas_width - size[0]
    framed = cv2.copyMakeBorder(
        picture, 0, 0, spare // 2, spare - spare // 2, cv2.BORDER_CONSTANT, value=_DARK
    )
    return np.vstack([np.asarray(framed, np.uint8), band])


def _resize(pixels: Photo, size: tuple[int, int]) -> Photo:
    how = cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=how), np.uint8)


def _fit(mask: Mask, picture: Photo) -> Photo:
    """The mask at the picture's size. When reduced, any share of a pixel counts, so a thin land stays."""
    share = _resize(mask.astype(bool).view(np.uint8) * np.uint8(255), (picture.shape[1], picture.shape[0]))
    return (share > (0 if picture.shape[1] < mask.shape[1] else 127)).view(np.uint8)


def _show_region(picture: Photo, mask: Mask, stroke: int) -> Photo:
    region = _fit(mask, picture)
    if not region.any():
        return picture
    tinted = cv2.transform(picture, np.column_stack([0.7 * np.eye(3), 0.3 * np.array(REGION)]))
    shown = cv2.copyTo(tinted, region, cv2.convertScaleAbs(picture, alpha=0.86))
    borders, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.polylines(shown, borders, True, REGION, stroke, cv2.LINE_AA)
    return np.asarray(shown, np.uint8)


def _dot_outline(picture: Photo, truth: Mask, stroke: int) -> None:
    borders, _ = cv2.findContours(_fit(truth, picture), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for border in borders:
        for dot in border[:: 5 * stroke].astype(np.float64):
            _stroke(picture, [np.vstack([dot, dot])], WHITE, stroke + 1)


def _show_widths(picture: Photo, measure: WearMeasure, scale: NDArray[np.float64], stroke: int) -> None:
    if measure.edge_line is None or measure.vb_max_line is None:
        return
    edge, widest = ((np.array(ends) + 0.5) * scale - 0.5 for ends in (measure.edge_line, measure.vb_max_line))
    along, across = ((ends[1] - ends[0]) / np.hypot(*(ends[1] - ends[0])) for ends in (edge, widest))
    unit = max(picture.shape) / 100
    _stroke(picture, [edge + np.outer([-1, 1], along) * 9 * unit], EDGE, stroke)
    # As on a drawing, the arrows point in from outside, so they never cover the land.
    marks = [widest]
    for tip, outward in zip(widest, (-across, across), strict=True):
        barb = tip + 1.2 * unit * outward
        marks.append(np.array([tip, tip + 3.6 * unit * outward]))
        marks.append(np.array([barb - 0.55 * unit * along, tip, barb + 0.55 * unit * along]))
    _stroke(picture, marks, WHITE, stroke)


def _stroke(picture: Photo, paths: list[NDArray[np.float64]], colour: Colour, stroke: int) -> None:
    """Lines with a dark rim, which show on a bright background too."""
    fixed = [np.rint(path * 2**_SUBPIXEL_BITS).astype(np.int32) for path in paths]
    for ink, thickness in ((_DARK, stroke + 1 + stroke // 2), (colour, stroke)):
        cv2.polylines(picture, fixed, False, ink, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def _band(caption: Sequence[str], key: list[str], width: int) -> Photo:
    size = max(11, round(width / 36))
    margin, pitch = round(0.7 * size), round(1.4 * size)
    rows = [
        (row, number == 0)
        for number, line in enumerate(caption)
        for row in _wrap(line, size, width - 2 * margin)
    ][:_MAX_CAPTION_ROWS]
    count = len(rows) + bool(key)
    band = np.full((count * pitch + margin if count else 0, width, 3), _DARK, np.uint8)
    baseline = margin // 2 + size
    for row, first in rows:
        cv2.putText(band, row, (margin, baseline), WHITE if first else _PALE, _FONT, size, _WEIGHT)
        baseline += pitch
    _draw_key(band, key, (margin, baseline), round(0.8 * size))
    return band


def _draw_key(band: Photo, key: list[str], origin: tuple[int, int], size: int) -> None:
    x, baseline = origin
    y, stroke = baseline - round(0.35 * size), max(1, size // 9)
    for name in key:
        if name == "wear":
            cv2.rectangle(band, (x, y - size // 3), (x + size, y + size // 3), REGION, cv2.FILLED)
        elif name == "original edge":
            cv2.line(band, (x, y), (x + size, y), EDGE, stroke, cv2.LINE_AA)
        elif name == "VB max":
            cv2.arrowedLine(band, (x, y), (x + size, y), WHITE, stroke, cv2.LINE_AA, tipLength=0.4)
        else:
            for dot in (x, x + size // 2, x + size):
                cv2.circle(band, (dot, y), stroke, WHITE, cv2.FILLED)
        cv2.putText(band, name, (x + round(1.5 * size), baseline), _PALE, _FONT, size, _WEIGHT)
        x += _text_width(name, size) + 3 * size


def _wrap(line: str, size: int, width: int) -> list[str]:
    """Rows no wider than `width`, broken at spaces where there are any."""
    rows: list[str] = []
    rest = _printable(" ".join(line[:1000].split()))
    while rest and len(rows) < _MAX_CAPTION_ROWS:
        fits = max(1, bisect(range(1, len(rest) + 1), width, key=lambda end: _text_width(rest[:end], size)))
        if fits < len(rest) and " " in rest[: fits + 1]:
            fits = rest.rindex(" ", 0, fits + 1)
        rows.append(rest[:fits])
        rest = rest[fits:].lstrip()
    return rows


def _printable(text: str) -> str:
    """The font has Latin and Cyrillic letters, and draws "?" for most others. Those are transliterated."""
    letters = normalize("NFC", text).replace("\N{GREEK SMALL LETTER MU}", "µ")
    return "".join(each if _in_font(each) else anyascii(each) for each in letters if each.isprintable())


@lru_cache(maxsize=1024)
def _in_font(letter: str) -> bool:
    if letter.isascii():
        return True
    drawn = np.zeros((2, 32, 32), np.uint8)
    for canvas, text in zip(drawn, (letter, "?"), strict=True):
        cv2.putText(canvas, text, (4, 24), WHITE, _FONT, 20)
    # A right-to-left letter would have its whole row drawn leftwards, out of the band.
    return not np.array_equal(*drawn) and bidirectional(letter) not in ("R", "AL")


def _text_width(text: str, size: int) -> int:
    return cv2.getTextSize((0, 0), text, (0, 0), _FONT, size, _WEIGHT)[2]
