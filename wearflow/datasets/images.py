"""An image dataset: photos, their marks, and perhaps labels.csv."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from wearflow.datasets.example import WEAR_LABEL, Example
from wearflow.datasets.folder import find_table, natural_order
from wearflow.datasets.marks.finding import find_marks
from wearflow.datasets.marks.marks import Marks, wear_labels
from wearflow.datasets.photo_folder import ANNOTATION_SUFFIXES, PhotoFolder, images_folder, spelling_key
from wearflow.datasets.photo_labels import PhotoLabel, read_labels
from wearflow.datasets.setup import read_setup
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, read_photo, upright_size
from wearflow.tables.meanings import listing, say_columns
from wearflow.tables.table import read_table

_Marked = tuple[dict[Path, Marks], tuple[str, ...]]
"""Each photo's marks, and the labels that are wear."""


def open_image_dataset(
    path: str | Path,
    need_masks: bool = True,
    *,
    encoding: str | None = None,
    wear_label: str | Sequence[str] = (),
) -> list[Example]:
    """The marked photos of a folder, whose pixels are read when they are asked for.

    Args:
        path: A folder with images/, and masks or Labelme, COCO or CVAT annotations.
        need_masks: If false, marks are not looked at until a mask is asked for, and unmarked photos stay in.
        encoding: Of labels.csv, in place of dataset.toml's or UTF-8.
        wear_label: The label or mask value that is wear, or several, in place of dataset.toml's.
    """
    photos, labels, named = _open(Path(path), encoding, wear_label)
    marked = cache(partial(_marked, Path(path), photos, list(labels), named))
    if not need_masks:
        return [_example(photos, photo, label, marked, WEAR_LABEL) for photo, label in labels.items()]
    marks, wear = marked()
    drawn = any(one.source.suffix.lower() in ANNOTATION_SUFFIXES for one in marks.values())
    name = wear[0] if drawn and wear else WEAR_LABEL
    return [_example(photos, photo, label, marked, name) for photo, label in labels.items() if photo in marks]


def photo_path(folder: Path, example: Example) -> Path:
    return images_folder(folder) / example.file


def _open(
    path: Path, encoding: str | None, wear_label: str | Sequence[str]
) -> tuple[PhotoFolder, dict[Path, PhotoLabel], list[str]]:
    photos = PhotoFolder(path)
    setup = read_setup(path, encoding)
    if table := find_table(path, "labels"):
        labels = read_labels(read_table(table, ["file"], setup.encoding), photos)
    else:
        labels = dict.fromkeys(photos.paths, PhotoLabel())
    if not labels:
        raise InputError(f"{table or photos.folder}: has no photos; add some, as PNG, JPEG, TIFF or BMP")
    stems: dict[str, Path] = {}
    for photo in labels:
        if (twin := stems.setdefault(spelling_key(photos.name(photo.with_suffix(""))), photo)) != photo:
            raise InputError(
                f"{photo.parent}: {twin.name} and {photo.name} would share one mask; rename one of them"
            )
    named = wear_label or setup.wear_label
    return (
        photos,
        {photo: labels[photo] for photo in sorted(labels, key=lambda p: natural_order(photos.name(p)))},
        [str(named)] if isinstance(named, str | int) else [str(one) for one in named or ()],
    )


def _marked(path: Path, photos: PhotoFolder, wanted: list[Path], named: list[str]) -> _Marked:
    marks = find_marks(path, photos, wanted)
    wear = wear_labels(list(marks.values()), named)
    unworn = sum(not any(shape.is_one_of(wear) for shape in one.shapes) for one in marks.values())
    said = f"wear is {listing(wear) or 'nothing'}; {len(marks)} photos, {unworn} of them with no wear"
    rest = len(photos.paths) - len(marks)
    say_columns(path, said + (f"; {rest} left out, as not marked or not in labels.csv" if rest else ""))
    return marks, wear


def _example(
    photos: PhotoFolder,
    photo: Path,
    label: PhotoLabel,
    marked: Callable[[], _Marked],
    wear_label: str,
) -> Example:
    def mask() -> Mask:
        marks, wear = marked()
        if photo not in marks:
            raise InputError(f"{photo}: is not marked")
        return marks[photo].mask(wear, upright_size(photo))

    tool = label.tool or photos.name(photo.with_suffix(""))
    known = label.order, label.wear_class, label.pixel_size_um, label.vb_um
    return Example(photos.name(photo), tool, partial(read_photo, photo), mask, *known, wear_label)
