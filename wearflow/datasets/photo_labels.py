"""labels.csv: the tool, class and scale of each photo of an image dataset."""

import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wearflow.datasets.photo_folder import PhotoFolder, spelling_key
from wearflow.errors import InputError
from wearflow.tables.lengths import no_unit_error, split_unit, um_per_unit
from wearflow.tables.numbers import is_missing
from wearflow.tables.table import Table

_MEANINGS = {
    "file": "photo",
    "tool": "tool",
    "order": "order",
    "wear_class": "class",
    "pixel_size": "pixel size",
    "vb": "flank wear",
}
_NO_CLASS = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null"})  # "none" may well be a class


@dataclass(frozen=True)
class PhotoLabel:
    tool: str | None = None
    order: float | None = None
    wear_class: str | None = None
    pixel_size_um: float | None = None
    vb_um: float | None = None


def read_labels(table: Table, photos: PhotoFolder) -> dict[Path, PhotoLabel]:
    rows = zip(
        _listed_photos(table, photos),
        _words(table, "tool", frozenset({""})),
        _numbers(table, _column(table, "order")),
        _words(table, "wear_class", _NO_CLASS),
        _lengths_um(table, "pixel_size", allow_zero=False),
        _lengths_um(table, "vb", allow_zero=True),
        strict=True,
    )
    labels: dict[Path, PhotoLabel] = {}
    for row, (photo, tool, order, wear_class, pixel_size_um, vb_um) in enumerate(rows):
        label = PhotoLabel(tool, order, wear_class, pixel_size_um, vb_um)
        if labels.setdefault(photo, label) != label:
            problem = f"{photo.name} is on an earlier line too, with other values; keep one row"
            raise table.error(row, table.find("file"), problem)
    found = {at: meaning for key, meaning in _MEANINGS.items() if (at := _column(table, key)) is not None}
    table.say(found, [])
    return labels


def _listed_photos(table: Table, photos: PhotoFolder) -> list[Path]:
    column, listed = table.find("file"), []
    for row, name in enumerate(table.names(column)):
        found = photos.named(name)
        if not found:
            problem = (
                f"{photos.folder} has no photo {name!r}; put it there, correct the name or remove the row"
            )
            raise table.error(row, column, problem)
        if len(found) > 1:
            problem = (
                f"{name!r} fits {photos.name(found[0])} and {photos.name(found[1])}; give its whole name"
            )
            raise table.error(row, column, problem)
        listed.append(found[0])
    return listed


def _column(table: Table, key: str) -> int | None:
    """The column of this name, with any unit of length, unless it is empty."""
    found = [
        column
        for column, name in enumerate(table.columns)
        if split_unit(name)[0] == key and any(table.text(column))
    ]
    if len(found) > 1:
        names = " and ".join(repr(table.columns[column]) for column in found)
        raise InputError(f"{table.path}, line {table.header_line}: {names} mean the same; keep one column")
    return found[0] if found else None


def _words(table: Table, key: str, blanks: frozenset[str]) -> list[str | None]:
    """Spellings that differ only by case, padding or a full stop become the commonest of them."""
    column = _column(table, key)
    if column is None:
        return [None] * len(table.rows)
    cells = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in table.text(column)]
    for row, cell in enumerate(cells):
        if len(cell) > 200 or re.search(r"[\x00-\x1f\x7f-\x9f]", cell):
            raise table.error(row, column, "a name must be plain text of at most 200 characters")
    counts = Counter(cell for cell in cells if spelling_key(cell) not in blanks)
    spelling = {spelling_key(cell): cell for cell in sorted(counts, key=lambda cell: (counts[cell], cell))}
    return [spelling.get(spelling_key(cell)) for cell in cells]


def _numbers(table: Table, column: int | None) -> list[float | None]:
    if column is None:
        return [None] * len(table.rows)
    return [None if math.isnan(value) else value for value in table.numbers([column])[:, 0].tolist()]


def _lengths_um(table: Table, name: str, allow_zero: bool) -> list[float | None]:
    column = _column(table, name)
    if column is None or all(map(is_missing, table.text(column))):
        return [None] * len(table.rows)
    if not (scale := um_per_unit(table, column)):
        raise no_unit_error(table, column)
    values = _numbers(table, column)
    for row, value in enumerate(values):
        if value is not None and not (0 < value < 1e6 or (allow_zero and value == 0)):
            raise table.error(row, column, f"{value:g} is out of range; correct it or leave the cell empty")
    return [None if value is None else round(value * scale, 9) for value in values]
