"""Masks as pictures. Each value or colour in one is a label, and the commonest is its background."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.datasets.marks.marks import Marks, Shape, Size
from wearflow.recordings.photo import Mask, MaskPixels, read_mask_pixels

_MOST_LABELS = 8
"""A mask with more values has soft borders, as a brush or a change of size leaves them."""
_UNPAINTED = -1


def read_painted(path: Path) -> Marks:
    """Holds no pixels: a shape reads the file again when it is drawn."""
    pixels = read_mask_pixels(path)
    codes = _codes(pixels)
    values, counts, places = _census(codes)
    colours = pixels.colours.reshape(codes.size, -1)[places].astype(np.int64)
    owners = (
        np.arange(len(values)) if len(values) <= _MOST_LABELS else _owners(codes, values, counts, colours)
    )
    rim = owners[np.searchsorted(values, np.r_[codes[0], codes[-1], codes[:, 0], codes[:, -1]])]
    # Wear may fill most of a close crop. If another label holds the rim, neither is surely the background.
    commonest = {np.bincount(owners, counts).argmax(), np.bincount(rim).argmax()}
    labels = np.unique(owners)
    names = _names(values[labels].tolist(), colours[labels].tolist(), pixels.indexes is not None)
    shapes = [
        Shape(name, partial(_draw, path, values[owners == label]), background=commonest == {label})
        for label, name in zip(labels, names, strict=True)
    ]
    return Marks(path, (codes.shape[0], codes.shape[1]), shapes if len(shapes) > 1 else [])


def _draw(path: Path, values: NDArray[Any], size: Size) -> Mask:
    codes = _codes(read_mask_pixels(path))
    return codes == values[0] if len(values) == 1 else np.isin(codes, values)


def _codes(pixels: MaskPixels) -> NDArray[Any]:
    """One number for each pixel's value."""
    codes = pixels.colours if pixels.indexes is None else pixels.indexes
    if codes.ndim == 3:
        codes = codes[..., 0].astype(np.int64) << 32 | codes[..., 1].astype(np.int64) << 16 | codes[..., 2]
    return codes if pixels.painted is None else np.where(pixels.painted, codes, np.int64(_UNPAINTED))


def _census(codes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.intp]]:
    """The values in order, the count of each, and a pixel that has it. Runs spare sorting every pixel."""
    flat = codes.ravel()
    starts = np.r_[0, np.flatnonzero(flat[1:] != flat[:-1]) + 1]
    values, firsts, runs = np.unique(flat[starts], return_index=True, return_inverse=True)
    return values, np.bincount(runs, np.diff(starts, append=flat.size)), starts[firsts]


def _owners(
    codes: NDArray[Any], values: NDArray[Any], counts: NDArray[Any], colours: NDArray[Any]
) -> NDArray[np.intp]:
    """Each value's label where borders are soft: the nearest of the values that fill a patch."""
    rows = (codes[:, :-2] == codes[:, 1:-1]) & (codes[:, 2:] == codes[:, 1:-1])
    middle = codes[1:-1, 1:-1]
    filled = rows[:-2] & rows[1:-1] & rows[2:] & (codes[:-2, 1:-1] == middle) & (codes[2:, 1:-1] == middle)
    # A band too thin to fill a patch still has the value that is farthest from the background's.
    farthest = np.abs(colours - colours[counts.argmax()]).sum(axis=1).argmax()
    solid = np.searchsorted(values, np.unique(middle[filled]))
    labels = solid if len(solid) > 1 else np.union1d(solid, [counts.argmax(), farthest])
    labels = labels[np.argsort(-counts[labels])[: 4 * _MOST_LABELS]]
    return labels[np.abs(colours[:, None] - colours[labels]).sum(axis=2).argmin(axis=1)]


def _names(codes: list[int], colours: list[list[int]], indexed: bool) -> list[tuple[str, ...]]:
    """A grey is its number and a colour is #rrggbb. In a palette of colours, a number is an index."""
    distinct = len(set(map(tuple, colours))) == len(colours)
    by_index = indexed and not (distinct and all(len(set(colour)) == 1 for colour in colours))

    def names(code: int, colour: list[int]) -> tuple[str, ...]:
        spelt = "#" + "".join(f"{part:02x}" for part in colour[::-1])
        if code == _UNPAINTED:
            return ("transparent",)
        if by_index:
            return (spelt, str(code)) if distinct else (str(code),)
        return (str(colour[0]) if len(set(colour)) == 1 else spelt,)

    return list(map(names, codes, colours))
