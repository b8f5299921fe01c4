"""A dataset's photos, and the names by which tables and annotations refer to them."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

from wearflow.datasets.folder import entries, find
from wearflow.errors import InputError
from wearflow.recordings.photo import PHOTO_SUFFIXES

ANNOTATION_SUFFIXES = (".json", ".xml")
_DEEPEST = 3


def files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in entries(folder) if path.suffix.lower() in suffixes] if folder.is_dir() else []


def spelling_key(name: str) -> str:
    """The same for names that differ only by case, padding or a full stop."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold().rstrip(".")


def images_folder(dataset: Path) -> Path:
    """images/, or the dataset's own folder where photos and annotations lie side by side."""
    images = find(dataset, "images")
    if images and images.is_dir():
        return images
    if files(dataset, PHOTO_SUFFIXES) and files(dataset, ANNOTATION_SUFFIXES):
        return dataset
    raise InputError(
        f"{dataset}: images/ is missing; put the photos there, and their marks beside them or in masks/"
    )


class PhotoFolder:
    """Names are looked up in the folder's listing, so none can lead out of it."""

    def __init__(self, dataset: Path) -> None:
        self.folder = images_folder(dataset)
        self.paths = _photos(self.folder, _DEEPEST)
        self._by_stem = cache(_by_stem)
        self._by_ending: dict[str, list[Path]] = defaultdict(list)
        for path in self.paths:
            for parts in (self.name(path).split("/"), self.name(path.with_suffix("")).split("/")):
                for start in range(len(parts)):
                    self._by_ending[spelling_key("/".join(parts[start:]))].append(path)

    def name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def named(self, name: str) -> list[Path]:
        """The photos that a name fits: in any case, and with or without folders and the extension."""
        name = re.sub(r"^(\./)?(images/)?", "", name.replace("\\", "/"), flags=re.IGNORECASE)
        found = self._by_ending.get(spelling_key(name), [])
        return [path for path in found if self.name(path) == name] or found

    def ending_like(self, name: str, source: Path) -> Path | None:
        """The photo that shares the longest ending with a path on the computer where it was marked."""
        parts = re.split(r"[/\\]", name)[-_DEEPEST - 1 :]
        found = next(filter(None, (self.named("/".join(parts[at:])) for at in range(len(parts)))), [])
        if len(found) > 1:
            raise InputError(
                f"{source}: {name!r} fits {self.name(found[0])} and {self.name(found[1])}; rename one"
            )
        return found[0] if found else None

    def beside(self, photo: Path, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
        """The files with a photo's stem, at the same place under another folder."""
        listed = self._by_stem(folder / photo.parent.relative_to(self.folder), suffixes)
        return listed.get(spelling_key(photo.stem), [])


def _by_stem(folder: Path, suffixes: tuple[str, ...]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for path in files(folder, suffixes):
        groups[spelling_key(path.stem)].append(path)
    return groups


def _photos(folder: Path, depth: int) -> list[Path]:
    """A folder that has none of its own stands for its subfolders, as CVAT exports them."""
    inside = entries(folder) if depth else []
    return files(folder, PHOTO_SUFFIXES) or [
        p for sub in inside if sub.is_dir() for p in _photos(sub, depth - 1)
    ]
