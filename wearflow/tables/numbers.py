"""Numbers as spreadsheets spell them, for tables and recordings alike."""

import math
import re
from collections.abc import Sequence

from wearflow.errors import InputError

MISSING = frozenset(
    {"", "-", "--", "–", "—", "na", "n/a", "n.a.", "#n/a", "#nv", "nan", "-nan", "none", "null"}
)

UNIT = r"[mkuµμn]?(s|N|Nm|N.m|V|A|W|g|m|Pa|Hz)|sec|rpm|RPM|m?m/\S+|°C|%|dB|Volts"

_NUMBER = re.compile(r"[+-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_THOUSANDS = re.compile(r"[+-]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")
_PLAIN_CHARACTERS = re.compile(r"[-+.eE0-9]*")
_DATE = re.compile(r"\d+\.\d+\.\d+")
_DECORATED = re.compile(rf"[($€£]?[+\-−]?[.,]?\d[\d.,]*([eE][+-]?\d+)?([)-]|\s*({UNIT})|\s[a-z]{{1,4}})?")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def looks_numeric(cell: str) -> bool:
    """True also for a number that `parse_number` will refuse as ambiguous."""
    cell = cell.replace("−", "-")
    return bool(_NUMBER.fullmatch(cell) or _THOUSANDS.fullmatch(cell))


def meant_as_number(cell: str) -> bool:
    """True also for `12 N` and `(0.5)`, so that such a column is reported rather than dropped as text."""
    return looks_numeric(cell) or bool(_DECORATED.fullmatch(cell) and not _DATE.fullmatch(cell))


def decimal_mark(cells: Sequence[str], separator: str) -> str | None:
    """The mark that decides a cell like `1,234`; None if the file uses both."""

    def shows(mark: str, cell: str) -> bool:
        return bool(_NUMBER.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell))

    marks = [mark for mark in ".," if any(shows(mark, cell) for cell in cells if mark in cell)]
    if not marks:
        return "," if separator == ";" else "."
    return marks.pop() if len(marks) == 1 else None


def plain_numbers(cells: Sequence[str]) -> list[float] | None:
    """A whole column at once, if every cell is empty or a number with no mark but a point."""
    try:
        plain = _PLAIN_CHARACTERS.fullmatch("".join(cells))
        return [float(cell) if cell else math.nan for cell in cells] if plain else None
    except ValueError:
        return None


def parse_number(cell: str, mark: str | None) -> float:
    """NaN for a missing value. The caller adds the file and the place to the error."""
    text = cell.replace("−", "-")
    if _NUMBER.fullmatch(text):
        if (mark and mark in text) or not _MAYBE_THOUSANDS.fullmatch(text):
            return float(text.replace(",", "."))
        raise InputError(
            f"{cell!r} may have a decimal mark or a thousands separator; "
            "use one decimal mark in the whole file, and no thousands separators"
        )
    if is_missing(text):
        return math.nan
    if _THOUSANDS.fullmatch(text):
        raise InputError(f"{cell[:40]!r} has a thousands separator; save the numbers without")
    raise InputError(f"{cell[:40]!r} is not a number; write a plain number, or leave the cell empty")
