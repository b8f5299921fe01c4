"""Finding files in a folder that people and their operating systems also use."""

import re
from pathlib import Path

from wearflow.errors import InputError

_STRAY = re.compile(r"\.|~\$|__MACOSX$|__pycache__$|@eaDir$|Thumbs\.db$|desktop\.ini$", re.IGNORECASE)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts T2 before T10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name


def entries(folder: Path) -> list[Path]:
    """In natural order, without hidden files, lock files and thumbnails."""
    try:
        found = [path for path in folder.iterdir() if not _STRAY.match(path.name)]
    except OSError as error:
        raise InputError(f"{folder}: cannot be read as a folder: {error.strerror}") from error
    return sorted(found, key=lambda path: natural_order(path.name))


def find(folder: Path, *names: str) -> Path | None:
    """The entry with one of these lower-case names, in any letter case."""
    found = [path for path in entries(folder) if path.name.lower() in names]
    if len(found) > 1:
        raise InputError(f"{folder}: has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def find_table(folder: Path, stem: str) -> Path | None:
    return find(folder, f"{stem}.csv", f"{stem}.xlsx")
