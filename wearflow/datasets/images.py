"""An image dataset: images/, masks/ and labels.csv."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wearflow.datasets.example import Example
from wearflow.datasets.folder import entries, find, find_table, natural_order
from wearflow.errors import InputError
from wearflow.recordings.photo import PHOTO_SUFFIXES, Mask, read_mask, read_photo, upright_size
from wearflow.tables.lengths import no_unit_error, split_unit, um_per_unit
from wearflow.tables.numbers import is_missing
from wearflow.tables.table import Table, read_table

_MASK_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")  # JPEG would leave non-zero specks around the region
_NO_CLASS = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null"})  # "none" may well be a class


@dataclass(frozen=True)
class _Label:
    tool: str | None = None
    order: float | None = None
    wear_class: str | None = None
    pixel_size_um: float | None = None
    vb_um: float | None = None


def open_image_dataset(path: Path, need_masks: bool = True) -> list[Example]:
    """In natural order of file name. No pixels are read yet."""
    images = _images_folder(path)
    photos = _files(images, PHOTO_SUFFIXES)
    if labels_file := find_table(path, "labels"):
        labels = _read_labels(read_table(labels_file, ["file"]), images, photos)
    else:
        labels = dict.fromkeys(photos, _Label())
    if not labels:
        raise InputError(f"{labels_file or images}: has no photos; add some, as PNG, JPEG, TIFF or BMP")
    for twins in _grouped(labels, lambda photo: photo.stem).values():
        if len(twins) > 1:
            raise InputError(
                f"{images}: {twins[0].name} and {twins[1].name} would share one mask; rename one of them"
            )
    masks_folder = find(path, "masks") or path / "masks"
    masks = _grouped(_files(masks_folder, _MASK_SUFFIXES), lambda mask: mask.stem)
    examples = []
    for photo in sorted(labels, key=lambda photo: natural_order(photo.name)):
        label = labels[photo]
        mask = partial(_mask_path, photo, masks_folder, masks.get(_key(photo.stem), []))
        if need_masks:
            mask()
        examples.append(
            Example(
                photo.name,
                label.tool or photo.stem,
                partial(read_photo, photo),
                partial(_read_found_mask, mask),
                label.order,
                label.wear_class,
                label.pixel_size_um,
                label.vb_um,
            )
        )
    return examples


def photo_path(folder: Path, example: Example) -> Path:
    return _images_folder(folder) / example.file


def _images_folder(path: Path) -> Path:
    images = find(path, "images")
    if images is None or not images.is_dir():
        raise InputError(f"{path}: images/ is missing; put the photos there, and their masks in masks/")
    return images


def _files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in entries(folder) if path.suffix.lower() in suffixes] if folder.is_dir() else []


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold().rstrip(".")


def _grouped(paths: Iterable[Path], name: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[_key(name(path))].append(path)
    return dict(groups)


def _mask_path(photo: Path, folder: Path, found: list[Path]) -> Path:
    if not found:
        raise InputError(
            f"{folder / photo.stem}.png is missing; mark the wear of {photo.name} in it, "
            "or leave it all black if there is none"
        )
    if len(found) > 1:
        raise InputError(f"{folder}: has both {found[0].name} and {found[1].name}; keep one")
    (height, width), (mask_height, mask_width) = upright_size(photo), upright_size(found[0])
    if (height, width) != (mask_height, mask_width):
        raise InputError(
            f"{found[0]}: the mask is {mask_width} × {mask_height} pixels, but {photo.name} is "
            f"{width} × {height} when upright; save the mask at the photo's size"
        )
    return found[0]


def _read_found_mask(locate: Callable[[], Path]) -> Mask:
    return read_mask(locate())


def _read_labels(table: Table, images: Path, photos: list[Path]) -> dict[Path, _Label]:
    rows = zip(
        _listed_photos(table, images, photos),
        _words(table, "tool", frozenset({""})),
        _numbers(table, _column(table, "order")),
        _words(table, "wear_class", _NO_CLASS),
        _lengths_um(table, "pixel_size", allow_zero=False),
        _lengths_um(table, "vb", allow_zero=True),
        strict=True,
    )
    labels: dict[Path, _Label] = {}
    for row, (photo, tool, order, wear_class, pixel_size_um, vb_um) in enumerate(rows):
        label = _Label(tool, order, wear_class, pixel_size_um, vb_um)
        if labels.setdefault(photo, label) != label:
            problem = f"{photo.name} is on an earlier line too, with other values; keep one row"
            raise table.error(row, table.find("file"), problem)
    return labels


def _listed_photos(table: Table, images: Path, photos: list[Path]) -> list[Path]:
    """Names are looked up in the folder's listing, so none can lead out of it."""
    by_name = _grouped(photos, lambda photo: photo.stem) | _grouped(photos, lambda photo: photo.name)
    column, listed = table.find("file"), []
    for row, cell in enumerate(table.names(column)):
        name = re.sub(r"^(\.[/\\])?(images[/\\])?", "", cell, flags=re.IGNORECASE)
        found = by_name.get(_key(name), [])
        found = [photo for photo in found if photo.name == name] or found
        if not found:
            problem = f"{images} has no photo {name!r}; put it there, correct the name or remove the row"
            raise table.error(row, column, problem)
        if len(found) > 1:
            raise table.error(row, column, f"{name!r} fits {found[0].name} and {found[1].name}; rename one")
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
    counts = Counter(cell for cell in cells if _key(cell) not in blanks)
    spelling = {_key(cell): cell for cell in sorted(counts, key=lambda cell: (counts[cell], cell))}
    return [spelling.get(_key(cell)) for cell in cells]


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
