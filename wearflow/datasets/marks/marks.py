"""One photo's labelled shapes, and the choice of the labels that are wear."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from wearflow.datasets.photo_folder import spelling_key
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask

Size = tuple[int, int]
"""Height and width."""
Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]
"""In pixels. The bound keeps a damaged number from taking all memory when it is drawn."""

HOLE = "_background_"
"""Labelme's label for what is cut out of the shapes drawn before it."""
_LISTED = 8


@dataclass(frozen=True)
class Shape:
    names: tuple[str, ...]
    """Its label. A palette's colour may be named by its index too."""
    draw: Callable[[Size], Mask] | None
    """None for a line, a point or anything else that outlines no region. Raises `ValueError` if damaged."""
    background: bool = False
    """Of a mask. It is wear only if it is named."""

    def is_one_of(self, labels: Sequence[str]) -> bool:
        return not set(map(spelling_key, self.names)).isdisjoint(map(spelling_key, labels))


@dataclass(frozen=True)
class Marks:
    source: Path
    size: Size | None
    """Of the photo on which they were drawn, where the file gives it."""
    shapes: Sequence[Shape]

    def mask(self, wear_labels: Sequence[str], size: Size) -> Mask:
        worn = np.zeros(size, np.bool_)
        for shape in self.shapes:
            is_wear = shape.is_one_of(wear_labels)
            if is_wear and not shape.draw:
                raise InputError(
                    f"{self.source}: {shape.names[0]!r} is marked by a line, a point or a bare box, "
                    "which outlines no region; draw it as a polygon or with the brush"
                )
            if shape.draw and (is_wear or shape.names == (HOLE,)):
                try:
                    worn[shape.draw(size)] = is_wear
                except ValueError as error:
                    raise InputError(
                        f"{self.source}: a shape of {shape.names[0]!r} is damaged ({error}); export it again"
                    ) from error
        return worn


def wear_labels(marked: Sequence[Marks], named: Sequence[str]) -> tuple[str, ...]:
    """Those that were named, or else the only label that there is. In doubt it asks."""
    shapes = [(shape, marks.source) for marks in marked for shape in marks.shapes if shape.names != (HOLE,)]
    if missing := [label for label in named if not any(shape.is_one_of([label]) for shape, _ in shapes)]:
        raise InputError(f"nothing is marked as {missing[0]!r}; the labels are {_listed(shapes) or 'none'}")
    drawn = [(shape, source) for shape, source in shapes if not shape.background]
    found = _firsts([(shape, source) for shape, source in drawn if shape.draw] or drawn)
    if not named and len(found) > 1:
        raise InputError(
            f"{found[1][1]}: which label or value is wear? There are {_listed(shapes)}. "
            "Name it with --wear-label, or with wear_label in dataset.toml"
        )
    return tuple(named) or tuple(shape.names[0] for shape, _ in found)


def _firsts(shapes: list[tuple[Shape, Path]]) -> list[tuple[Shape, Path]]:
    """The first shape of each label, with its file."""
    firsts: dict[str, tuple[Shape, Path]] = {}
    for shape, source in shapes:
        firsts.setdefault(spelling_key(shape.names[0]), (shape, source))
    return list(firsts.values())


def _listed(shapes: list[tuple[Shape, Path]]) -> str:
    firsts = sorted(_firsts(shapes)[:_LISTED], key=lambda first: first[0].names)
    return ", ".join(f"{' or '.join(map(repr, shape.names))} (in {source.name})" for shape, source in firsts)


def placed(patch: Mask, left: int, top: int, size: Size) -> Mask:
    """A patch at its place in a photo. What lies outside is dropped."""
    rows, columns = np.nonzero(patch)
    rows, columns = rows + top, columns + left
    inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
    mask = np.zeros(size, np.bool_)
    mask[rows[inside], columns[inside]] = True
    return mask


def from_runs(runs: Sequence[int], size: Size) -> Mask:
    """From the lengths of runs along the rows, unmarked and marked in turn."""
    if sum(runs) != size[0] * size[1] or min(runs, default=0) < 0:
        raise ValueError(f"its runs do not fill {size[0] * size[1]} pixels")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size)
