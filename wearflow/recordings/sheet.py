"""Which sheet of a workbook is the recording."""

from functools import lru_cache
from pathlib import Path

from wearflow.errors import InputError
from wearflow.tables.workbook import read_sheets

MAX_COVER_ROWS = 100


def sheet_text(path: Path) -> str:
    status = path.stat()
    return _sheet_text(path.resolve(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)  # a recording is read several times, and unpacking is slow
def _sheet_text(path: Path, modified_ns: int, size: int) -> str:
    """A short sheet beside a far longer one is a cover or notes."""
    sheets = read_sheets(path)
    rows = {name: text.rstrip("\t\n").count("\n") + 1 for name, text in sheets.items()}
    names = [name for name, count in rows.items() if count > min(MAX_COVER_ROWS, max(rows.values()) / 10)]
    if len(names) > 1:
        raise InputError(
            f"{path}: has the sheets {', '.join(names)}; save each recording to a file of its own"
        )
    return sheets[names[0]] if names else ""
