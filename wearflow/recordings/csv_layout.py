"""Finds the names, units and rate at the top of a CSV recording.

Kistler DynoWare's export is the fullest case: lines of settings, a row of names, a row of units, samples.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from wearflow.errors import InputError
from wearflow.recordings.columns import Columns, columns_to_read, is_time, mentions_time, seconds_per_unit
from wearflow.recordings.text_body import TextBody, join_pairs, parse_clock, read_head
from wearflow.tables.delimited import Row, split_rows
from wearflow.tables.numbers import (
    UNIT,
    decimal_mark,
    is_missing,
    looks_numeric,
    meant_as_number,
    parse_number,
)
from wearflow.tables.table import column_key
from wearflow.tables.workbook import is_workbook

ENCODING = "utf-8-sig"
HEAD_LINES = 300
MAX_HEADER_ROWS = 5

_STARTS_AS_NUMBER = re.compile(r"[+\-−]?([.,]?\d|inf$|nan$)", re.IGNORECASE)
_DATE_OR_TIME = re.compile(r"\d+([-/.]\d+[-/.]\d+($|[ T])|:\d\d)")
_UNIT = re.compile(rf"[\[(].*[\])]|-?|.?C|lbf.*|Newtons?|Volt|a\.u\.|{UNIT}")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #DIV/0!
_RATE_KEY = re.compile(r"sampl(e|ing)_(rate|frequency)_(?P<kilo>k?)hz")


def csv_columns(path: Path, channels: Sequence[str]) -> Columns:
    lines = read_head(path, ENCODING, HEAD_LINES)
    separator = "\t" if is_workbook(path) else _separator(lines)
    # Line by line, so that a quotation mark in a title cannot swallow the rows below it.
    rows = [row for at, line in enumerate(lines, 1) for row in split_rows(path, line, separator, at)]
    rows = [(line, cells) for line, cells in rows if any(cells)]
    settings = [cells for _, cells in rows if _is_setting(cells)]
    rows = [(line, cells) for line, cells in rows if not _is_setting(cells)]
    numeric = _numeric_positions(rows)
    start = _first_sample_row(rows, numeric)
    if start is None:
        raise InputError(
            f"{path}: there are no samples in the first {HEAD_LINES} lines; "
            "save rows of numbers, separated by commas, semicolons or tabs"
        )
    first_line, body = rows[start][0], [cells for _, cells in rows[start:]]
    above = [cells for _, cells in rows[:start] if not cells[0].startswith("#") or len(cells) >= len(numeric)]
    above = list(map(_rejoined, above)) if separator == " " else above
    body_width = Counter(map(len, body)).most_common(1)[0][0]
    names, units = _names_and_units(above, body, numeric)

    paired = bool(names) and separator == "," and join_pairs(body[0], len(names)) is not None
    width = len(names) if paired else max(len(names), body_width)
    if names and not paired and max(numeric) >= len(names):
        raise InputError(
            f"{path}, line {first_line}: {len(body[0])} cells under {len(names)} column names; name every "
            "column, and if the numbers have decimal commas, export with semicolons or tabs"
        )
    padded = separator == " " or "" in names[1:]
    if padded and len(names) > max(map(len, map(_trimmed, body) if separator == " " else body)):
        raise InputError(
            f"{path}, line {first_line}: the row of names above has more cells than this one; "
            "put one separator between two names, and none inside a name"
        )
    named, names = bool(names), names or [str(position + 1) for position in range(width)]
    text = set() if paired else {at for at in range(width) if _is_text(body, at, numeric)}
    known = {at: name for at, name in enumerate(names) if at not in text}
    wanted, picked = columns_to_read(path, known, channels if named else ())
    clock = None if any(map(is_time, wanted.values())) else _clock(body, text, names if named else None)
    if clock is not None:
        wanted[clock] = "time_s"
    cells = (row[at] for row in body for at in wanted if at < len(row))
    mark = "." if paired else decimal_mark(cells, separator)
    header_rows = above[-MAX_HEADER_ROWS:]

    def is_heading(row: list[str]) -> bool:
        return bool(_COMMENT.match(row[0])) or row in header_rows

    reader = TextBody(
        path, ENCODING, first_line, separator, mark, width, wanted, clock, paired, is_heading=is_heading
    )
    time_unit = _time_unit(path, names, units)
    return Columns(
        tuple(wanted.values()), reader.read, _stated_rate_hz(path, settings, mark), time_unit, named, picked
    )


def _separator(lines: list[str]) -> str:
    """Commas may be decimal marks, so any other separator that most late rows have comes first."""
    late = [line.strip(" \n") for line in lines if any(map(str.isdigit, line))]
    late = late[len(late) // 2 :]
    for separator in ";\t":
        if 2 * sum(separator in line for line in late) > len(late):
            return separator
    spaced = sum(len(cells := line.split()) > 1 and all(map(_is_bare_number, cells)) for line in late)
    return " " if 2 * spaced > len(late) else ","


def _rejoined(cells: list[str]) -> list[str]:
    """Split at spaces, the `#` of numpy.savetxt and the unit of `Fx (N)` would each shift the names."""
    joined: list[str] = []
    for cell in cells[cells[0] == "#" :]:
        if joined and cell.startswith(("(", "[")) and joined[-1][-1:].isalnum():
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return joined


def _is_bare_number(cell: str) -> bool:
    return is_missing(cell) or (looks_numeric(cell) and cell.strip(",") == cell)


def _is_setting(cells: list[str]) -> bool:
    """Such as `Cycle No:,1`, which could pass for names or for samples."""
    return cells[0].endswith(":") or bool(_RATE_KEY.fullmatch(column_key(cells[0])))


def _is_number(cell: str) -> bool:
    """Generous, so that a column of badly spelt numbers is reported rather than dropped as text."""
    return meant_as_number(cell) or bool(_STARTS_AS_NUMBER.match(cell) and not _DATE_OR_TIME.match(cell))


def _numeric_positions(rows: list[Row]) -> list[int]:
    late = [cells for _, cells in rows if any(map(_is_number, cells))]
    late = late[len(late) // 2 :]
    numbers = Counter(at for cells in late for at, cell in enumerate(cells) if _is_number(cell))
    filled = Counter(at for cells in late for at, cell in enumerate(cells) if not is_missing(cell))
    reached = Counter(at for cells in late for at in range(len(cells)))
    return sorted(at for at in numbers if 2 * numbers[at] >= filled[at] and 2 * reached[at] >= len(late))


def _first_sample_row(rows: list[Row], numeric: list[int]) -> int | None:
    picked = [[row[at] if at < len(row) else "" for at in numeric] for _, row in rows]
    counts = [sum(meant_as_number(cell) or cell.lower() == "nan" for cell in cells) for cells in picked]
    header = next((at for at, (_, row) in enumerate(rows[:-1]) if _names_a_time(row, numeric)), 0)
    for at, (_, row) in enumerate(rows):
        if at < header <= MAX_HEADER_ROWS or is_time(row[0]) or (at == 0 and _is_pandas_header(row, rows)):
            counts[at] = 0
    first_full = next((at for at, count in enumerate(counts) if 2 * count > len(numeric)), None)
    if first_full is None:
        return None
    # Rows with a few numbers are flawed samples if a header stands over them, and otherwise a title.
    start = first_full
    while start and counts[start - 1]:
        start -= 1
    return start if start and all(picked[start - 1]) else first_full


def _names_a_time(cells: list[str], numeric: list[int]) -> bool:
    """A word over every column of numbers, one of them a time."""
    words = [cells[at] for at in numeric if at < len(cells) and cells[at] and not cells[at][0].isdigit()]
    return len(words) == len(numeric) > 1 and any(is_time(w) and not seconds_per_unit("", w) for w in words)


def _is_pandas_header(cells: list[str], rows: list[Row]) -> bool:
    """pandas names the columns of a bare array 0, 1, 2."""
    cells = cells if cells[0] else cells[1:]
    fractional = any("." in cell for _, later in rows[1:10] for cell in later)
    return len(cells) > 1 and fractional and cells == list(map(str, range(len(cells))))


def _names_and_units(
    above: list[list[str]], body: list[list[str]], numeric: list[int]
) -> tuple[list[str], list[str]]:
    """Both are empty if what stands above the samples is only a title."""
    above = [_trimmed(cells) for cells in above[-MAX_HEADER_ROWS:]]
    for names, units in combinations(above, 2):
        if _names_a_time(names, numeric) and any(
            is_time(name) and seconds_per_unit("", unit) for name, unit in zip(names, units, strict=False)
        ):
            return names, units
    above = above[-2:]
    if (
        len(above) == 2
        and len(above[0]) >= len(above[1])
        and sum(map(bool, above[0])) >= min(2, len(numeric))
    ):
        units = above[1]
        if 2 * sum(bool(_UNIT.fullmatch(unit)) for unit in units) > len(units) and _could_be_units(*above):
            return above[0], units
    if not above or (sum(map(bool, above[-1])) == 1 and len(numeric) > 2):
        return [], []
    if len(above[-1]) == 1 and len(numeric) == 2 and join_pairs(body[0], 1) is None:
        return [], []
    return above[-1], []


def _time_unit(path: Path, names: list[str], units: list[str]) -> str | None:
    for could_be_time in (is_time, mentions_time):
        for name, unit in zip(names, units, strict=False):
            if could_be_time(name):
                if seconds_per_unit("", unit) not in (None, seconds_per_unit(name, unit)):
                    raise InputError(
                        f"{path}: the column {name!r} has the unit {unit!r}; correct one of them"
                    )
                return unit
    return None


def _could_be_units(first: list[str], second: list[str]) -> bool:
    """A lone title over a lone name, such as `V`, is no pair of names and units."""
    return len(first) > 1 or (len(second) == 1 and " " not in first[0])


def _trimmed(cells: list[str]) -> list[str]:
    cells = [" ".join(cell.removeprefix("#").split()) for cell in cells]  # numpy.savetxt writes `# Fx,Fy`
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_text(body: list[list[str]], position: int, numeric: list[int]) -> bool:
    cells = [row[position] for row in body if position < len(row) and not is_missing(row[position])]
    return position not in numeric and 2 * sum(map(_is_number, cells)) < len(cells)


def _clock(body: list[list[str]], text: set[int], names: list[str] | None) -> int | None:
    """The first column of ISO dates with times, if there is one."""
    for position in sorted(text):
        cell = body[0][position] if position < len(body[0]) else ""
        if ":" in cell and (names is None or position < len(names)):
            try:
                parse_clock(cell)
            except ValueError:
                continue
            return position
    return None


def _stated_rate_hz(path: Path, settings: list[list[str]], mark: str | None) -> float | None:
    for key, *values in settings:
        if (match := _RATE_KEY.fullmatch(column_key(key))) and any(values):
            try:
                rate = parse_number(".".join(filter(None, values)), mark)  # two cells, if split at a comma
            except InputError as error:
                raise InputError(f"{path}, {key} {error}") from None
            return rate * (1000 if match["kilo"] else 1) if rate > 0 else None
    return None
