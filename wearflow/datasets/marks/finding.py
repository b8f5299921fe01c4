"""Finds each photo's marks among a dataset's masks and annotation files."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree

from wearflow.datasets.folder import find
from wearflow.datasets.marks.coco import read_coco
from wearflow.datasets.marks.cvat import read_cvat
from wearflow.datasets.marks.labelme import read_labelme
from wearflow.datasets.marks.marks import Marks
from wearflow.datasets.marks.painted import read_painted
from wearflow.datasets.photo_folder import ANNOTATION_SUFFIXES, PhotoFolder, files
from wearflow.errors import InputError, explain
from wearflow.recordings.photo import upright_size

MAX_ANNOTATION_BYTES = 500_000_000
_MASK_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")  # JPEG would leave specks around the region


def find_marks(folder: Path, photos: PhotoFolder, wanted: Sequence[Path]) -> dict[Path, Marks]:
    """Of those wanted photos that are marked. Where there are only masks, each must have one."""
    masks = find(folder, "masks") or folder / "masks"
    places = dict.fromkeys([folder, find(folder, "annotations"), masks, *(p.parent for p in photos.paths)])
    annotated = [
        named
        for place in filter(None, places)
        for path in files(place, ANNOTATION_SUFFIXES)
        for named in _annotated(path, photos)
    ]
    found: dict[Path, Marks] = {}
    chosen = set(wanted)

    def add(photo: Path, marks: Marks) -> None:
        if (other := found.setdefault(photo, marks)) is not marks:
            raise InputError(f"{photo.name} is marked both in {other.source} and in {marks.source}; keep one")
        height, width = size = upright_size(photo)
        if marks.size and marks.size != size:
            raise InputError(
                f"{marks.source}: the marks are for {marks.size[1]} × {marks.size[0]} pixels, but "
                f"{photo.name} is {width} × {height} when upright; mark the photo at its own size"
            )

    for name, marks in annotated:
        if (photo := photos.ending_like(name, marks.source)) in chosen:
            add(photo, marks)
    for photo in wanted:
        for path in photos.beside(photo, masks, _MASK_SUFFIXES):
            add(photo, read_painted(path))
        if photo not in found and not annotated:
            raise InputError(
                f"{masks / photos.name(photo.with_suffix('.png'))} is missing; mark the wear of "
                f"{photo.name} in it, or leave it all black if there is none. "
                "Labelme, COCO and CVAT files work too"
            )
    if not found:
        name, marks = annotated[0]
        raise InputError(
            f"{marks.source}: marks {name!r}, and no photo of the dataset is marked; check the names"
        )
    return found


def _annotated(path: Path, photos: PhotoFolder) -> Iterator[tuple[str, Marks]]:
    """Each photo's name and marks. A file of another kind, such as a camera's notes, has none."""
    if path.stat().st_size > MAX_ANNOTATION_BYTES:
        raise InputError(f"{path}: is larger than {MAX_ANNOTATION_BYTES // 10**6} MB; export fewer photos")
    try:
        # Both formats state their own encoding.
        if path.suffix.lower() == ".xml":
            if (root := ElementTree.fromstring(path.read_bytes())).tag == "annotations":
                yield from read_cvat(path, root)
            return
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and "shapes" in content:
            # Labelme pairs a file with a photo by its name; the path inside is stale once either is renamed.
            name = photos.name(path) if path.is_relative_to(photos.folder) else path.name
            yield name.removesuffix(path.suffix), read_labelme(path, content)
        elif isinstance(content, dict) and "images" in content and "annotations" in content:
            yield from read_coco(path, content)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8, as JSON must be; save it as UTF-8") from error
    except (ValueError, LookupError, ParseError, RecursionError) as error:
        raise InputError(f"{path}: the annotations cannot be read: {explain(error)}") from error
