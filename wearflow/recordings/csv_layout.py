"""Finds the names, units and rate above the samples of a text recording.

Kistler DynoWare's export is a full case: lines of settings, a row of names, a row of units, samples.
"""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from wearflow.errors import InputError
from wearflow.recordings.columns import Column, Columns, Kind, Labels, ReadOptions
from wearflow.recordings.names import may_be_time, seconds_in, seconds_per_unit
from wearflow.recordings.stated_rate import stated_rate_hz
from wearflow.recordings.text_block import TextBlock, cell_kind, filled_rows, find_block, is_comment
from wearflow.recordings.text_body import (
    MAX_LINE_CHARACTERS,
    TextBody,
    join_pairs,
    open_rows,
    parse_clock,
    read_head,
)
from wearflow.records.roles import guess_role
from wearflow.tables.delimited import Row
from wearflow.tables.numbers import UNIT, decimal_mark, parse_number
from wearflow.tables.table import column_key
from wearflow.tables.text import check_decoded, is_garbled

_UNIT = re.compile(rf"[\[(].*[\])]|-?|.?C|lbf.*|Newtons?|Volt|a\.u\.|\ufffd\w|{UNIT}")
_NAMES_LABEL = re.compile(r"((channel|signal)_?)?names?")
_UNITS_LABEL = re.compile(r"units?|einheit(en)?")
_NUMBER = re.compile(r"[+-]?\d+")
_FORM_SAMPLES = 2  # lines of samples; the first alone may be the 0, 1, 2 that pandas puts for names


@dataclass(frozen=True)
class _Layout:
    """What was found in one file. An instrument writes the same above each of its recordings."""

    body: TextBody
    top: list[str]
    """The lines above the samples, and the first of these."""
    names_line: int
    """0 if there are no names; likewise `units_line`."""
    units_line: int

    def columns(self) -> Columns:
        body, above = self.body, self.top[: self.body.first_line - 1]
        titles = (text for line, text in enumerate(above, 1) if line != self.names_line)
        rate_hz = stated_rate_hz(body.path, titles, body.decimal_mark)
        return Columns(
            tuple(body.columns),
            body.read,
            body.first_rows,
            rate_hz,
            named=bool(self.names_line),
            labels=body.labels,
            alike=self._alike,
        )

    def _alike(self, path: Path) -> Columns | None:
        """The file must have the same names and units, differ above them in numbers alone, and then fit."""
        with open_rows(path, self.body.encoding) as file:
            top = [file.readline(MAX_LINE_CHARACTERS).removesuffix("\n") for _ in self.top]
        top[0] = top[0].removeprefix("\ufeff")
        for line, (own, known) in enumerate(zip(top, self.top, strict=True), 1):
            exact = line in (self.names_line, self.units_line)
            if own != known and (exact or _NUMBER.sub("0", own) != _NUMBER.sub("0", known)):
                return None
        is_heading = _heading_test(path, top[: self.body.first_line - 1], self.body.separator)
        body = replace(self.body, path=path, labels=Labels(), is_heading=is_heading)
        return replace(self, body=body, top=top).columns() if body.is_regular else None


def csv_columns(path: Path, options: ReadOptions) -> Columns:
    lines = read_head(path, options.encoding, options.header_row or 0)
    block = find_block(path, lines, options.header_row)
    above = [(line, _header_cells(cells, block.separator)) for line, cells in block.above]
    above = [row for row in above if row[1]]
    if block.header_row is None:
        names_line, names = _guess_names(block, above)
    else:
        names_line, names = block.header_row, dict(above).get(block.header_row, [])
        if names_line and not names:
            raise InputError(f"{path}, line {names_line}: is empty; give --header-row the line of the names")
    check_decoded(f"{path}, line {names_line}", *names)
    units_line, units = next(
        (row for row in above if row[0] > names_line and _are_units(block, row[1], names)), (0, [])
    )

    paired = bool(names) and block.separator == "," and join_pairs(block.samples[0], len(names)) is not None
    width = len(names) if paired else Counter(map(len, block.samples)).most_common(1)[0][0]
    if names and not paired:
        _check_width(path, block, names)
    columns = []
    for at in range(len(names) or width):
        name = names[at] if names else str(at + 1)
        kind = "number" if paired else _kind(block, at, name)
        columns.append(_column(path, name, units[at] if at < len(units) else "", kind))
    numbers = [at for at, column in enumerate(columns) if column.kind == "number"]
    mark = "." if paired else _decimal_mark(block, numbers)
    body = TextBody(
        path,
        options.encoding,
        block.first_line,
        block.separator,
        mark,
        max(width, len(names)),
        columns,
        paired,
        unsure=frozenset(() if paired else (at for at in numbers if not any(block.filled[at]))),
        is_heading=_heading_test(path, lines[: block.first_line - 1], block.separator),
    )
    return _Layout(body, lines[: block.first_line - 1 + _FORM_SAMPLES], names_line, units_line).columns()


def _heading_test(path: Path, above: list[str], separator: str) -> Callable[[list[str]], bool]:
    """Joined files repeat what stands above the samples."""
    headings = cache(lambda: [cells for _, cells in filled_rows(path, above, separator)])
    return lambda cells: is_comment(cells) or cells in headings()


def _header_cells(cells: list[str], separator: str) -> list[str]:
    """Split at spaces, the `#` of numpy.savetxt and the unit of `Fx (N)` would each shift the names."""
    joined: list[str] = []
    for cell in cells[separator == " " and cells[0] in ("#", "%") :]:
        if separator == " " and joined and cell.startswith(("(", "[")) and joined[-1][-1:].isalnum():
            joined[-1] += f" {cell}"
        else:
            joined.append(" ".join(cell.removeprefix("#").split()))
    while joined and not joined[-1]:
        joined.pop()
    return joined


def _guess_names(block: TextBlock, above: list[Row]) -> Row:
    """The row that looks most like names, and of equals the lowest. None, if there is only a title."""
    # Over a row of units, even numbers are names, as in `x-axis,1,2`.
    over_units = [a for a, (_, b) in pairwise(above) if len(a[1]) == len(b) > 1 and _are_units(block, b, [])]
    rows = [row for row in above if block.could_be_names(row[1]) or row in over_units]
    if len(block.valued) == 2 and join_pairs(block.samples[0], 1) is None:
        rows = [(line, cells) for line, cells in rows if len(cells) > 1]

    def likeness(row: Row) -> tuple[bool, bool, bool, bool, int]:
        line, cells = row
        words = block.words(cells)
        over_a_clock = any(may_be_time(Column(cell)) and _rises(block, at) for at, cell in enumerate(cells))
        return (
            len(cells) > 1 or " " not in cells[0] or len(rows) == 1,  # a title has spaces
            not _are_units(block, cells, []) and (len(words) < 2 or 1 in Counter(words).values()),
            over_a_clock or bool(_NAMES_LABEL.fullmatch(column_key(cells[0]))),
            2 * sum(guess_role(word) != "other" for word in words) > len(block.valued),
            line,
        )

    return max(rows, key=likeness, default=(0, []))


def _rises(block: TextBlock, at: int) -> bool:
    """Whether the first samples of a column run one way, as a clock's do."""
    try:
        values = [parse_number(cell, "." if "." in cell else ",") for cell in block.filled[at][:10]]
    except InputError:
        return at in block.valued  # dates
    return len(values) > 1 and sorted(values) in (values, values[::-1])


def _are_units(block: TextBlock, cells: list[str], names: list[str]) -> bool:
    timed = any(
        may_be_time(Column(name)) and seconds_in(unit) for name, unit in zip(names, cells, strict=False)
    )
    words = block.words(cells)
    known = 2 * sum(bool(_UNIT.fullmatch(word) or seconds_in(word)) for word in words) > len(words)
    return timed or known or bool(_UNITS_LABEL.fullmatch(column_key(cells[0])))


def _check_width(path: Path, block: TextBlock, names: list[str]) -> None:
    place = f"{path}, line {block.first_line}"
    if max(block.valued) >= len(names):
        raise InputError(
            f"{place}: {len(block.samples[0])} cells under {len(names)} column names; name every column, or "
            "give --header-row; if the numbers have decimal commas, export with semicolons or tabs"
        )
    spaced = block.separator == " "
    widest = max(len(cells) - (spaced and not cells[-1]) for cells in block.samples)
    if (spaced or "" in names[1:]) and len(names) > widest:
        raise InputError(
            f"{place}: the row of names above has more cells than this one; "
            "put one separator between two names, and none inside a name"
        )


def _kind(block: TextBlock, at: int, name: str) -> Kind:
    if column_key(name) == "operation":
        return "label"
    cells = block.filled[at]
    if at in block.valued and cells and cell_kind(cells[0]) == "number":
        return "number"
    if 2 * sum(cell_kind(cell) == "number" for cell in cells) >= len(cells):
        return "number"
    with suppress(ValueError):
        if ":" in cells[0] and parse_clock(cells[0]):
            return "date"
    return "text"


def _column(path: Path, name: str, unit: str, kind: Kind) -> Column:
    unit = unit.strip("[]() ")
    if may_be_time(Column(name)):
        check_decoded(f"{path}, the unit of {name!r}", unit)
        if seconds_in(unit) not in (None, seconds_per_unit(Column(name)) or seconds_in(unit)):
            raise InputError(f"{path}: the column {name!r} has the unit {unit!r}; correct one of them")
    no_unit = is_garbled(unit) or cell_kind(unit) == "empty" or _UNITS_LABEL.fullmatch(column_key(unit))
    return Column(name, "" if no_unit else unit, kind)


def _decimal_mark(block: TextBlock, numbers: list[int]) -> str | None:
    columns = [cells for at in numbers if (cells := block.filled[at])]
    every = [cell for cells in columns for cell in cells]
    # Instruments write a fixed number of decimals, often three, and a comma in every cell is no coincidence.
    fixed = sum(all(cell.count(",") == 1 for cell in cells) for cells in columns)
    if block.separator != "," and 2 * fixed >= len(columns) and not any("." in cell for cell in every):
        return ","
    return decimal_mark(every, block.separator)
