"""Finds the block of samples in a text file, whatever stands above it.

The lines at the end of the file's head show what a sample looks like. The block is the first long run of
such rows, and a shorter run with a row of names under it is part of the title.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Literal

from wearflow.errors import InputError
from wearflow.tables.delimited import Row, split_rows
from wearflow.tables.numbers import MISSING, is_missing, looks_numeric, meant_as_number
from wearflow.tables.workbook import is_workbook

SAMPLE_ROWS = 20
"""A longer run of rows of numbers is no title."""
LATE_ROWS = 10

CellKind = Literal["number", "date", "word", "empty"]

_DATE_OR_TIME = re.compile(r"\d+([-/.]\d+[-/.]\d+($|[ T])|:\d\d)")
_NO_NUMBER = re.compile(r"#[A-Z/0]+[!?]?|-?nan", re.IGNORECASE)  # such as a spreadsheet's #DIV/0!
_HOLDS_NUMBER = re.compile(r"\d[.,]\d|\s-?\d+$")
_HAS_DIGIT = re.compile(r"\d")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d+)?")


@dataclass(frozen=True)
class TextBlock:
    separator: str
    above: list[Row]
    """The rows over the samples that are not empty."""
    first_line: int
    samples: list[list[str]]
    """Some of the first rows, and some from further down."""
    valued: list[int]
    """The positions that hold numbers or dates."""
    header_row: int | None = None
    """The line of the names, where it is known."""

    @cached_property
    def filled(self) -> defaultdict[int, list[str]]:
        """By position, the samples' cells that are not empty."""
        columns = enumerate(zip_longest(*self.samples, fillvalue=""))
        filled = {at: [cell for cell in cells if cell.lower() not in MISSING] for at, cells in columns}
        return defaultdict(list, filled)

    def words(self, cells: list[str]) -> list[str]:
        """The row's words that stand over columns of values."""
        return [cells[at] for at in self.valued if at < len(cells) and cell_kind(cells[at]) == "word"]

    def could_be_names(self, cells: list[str]) -> bool:
        """Half will do, as a number may take two cells, or an index have no name."""
        return 2 * len(self.words(cells)) >= len(self.valued) and not cells[0].endswith(":")


def find_block(path: Path, lines: list[str], header_row: int | None) -> TextBlock:
    with_digits = (line for line in reversed(lines[header_row or 0 :]) if _HAS_DIGIT.search(line))
    late_lines = list(islice(with_digits, 2 * LATE_ROWS))
    late_lines = late_lines[: (len(late_lines) + 1) // 2]
    separator = "\t" if is_workbook(path) else _separator(late_lines)
    late = [cells for _, cells in filled_rows(path, late_lines, separator)]
    kinds = _valued_positions(late)
    block = TextBlock(separator, [], 0, late, list(kinds))
    full_width = 1 + max((at for at in kinds if all(any(row[at : at + 1]) for row in late)), default=0)

    rows: list[Row] = []
    runs: list[list[Row]] = [[]]
    for line, cells in filled_rows(path, lines, separator):
        if header_row is None and not rows and _is_pandas_header(cells, late):
            header_row = line
        elif line <= (header_row or 0) or is_comment(cells):
            pass
        elif _is_sample(cells, kinds):
            if runs[-1] or len(cells) >= full_width or lines[line - 1].count('"') % 2:  # or it goes on below
                runs[-1].append((line, cells))
        elif runs[-1] and header_row is None and _starts_anew(block, cells, rows, runs[-1]):
            runs.append([])
        rows.append((line, cells))
        if len(runs[-1]) > SAMPLE_ROWS:
            break
    run = max(reversed(runs), key=len)
    if not run:
        raise InputError(
            f"{path}: there are no samples near the top; save rows of numbers, separated by commas, "
            "semicolons, tabs or spaces, or give the line of their names with --header-row"
        )
    above = [row for row in rows if row[0] < run[0][0]]
    samples = [cells for _, cells in run] + [cells for cells in late if _is_sample(cells, kinds)]
    return TextBlock(separator, above, run[0][0], samples, list(kinds), header_row)


def cell_kind(cell: str) -> CellKind:
    return "number" if _PLAIN_NUMBER.fullmatch(cell) else _kind_of(cell[:100])


def is_remark(cell: str) -> bool:
    """True for `Gain`, `CH1` and `----`, but not for a slip such as `ca. 1.5`."""
    return cell_kind(cell) == "word" and not cell[0].isdigit() and not _HOLDS_NUMBER.search(cell)


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and cell_kind(cells[0]) == "word"


@lru_cache(maxsize=4096)
def _kind_of(cell: str) -> CellKind:
    """Generous with numbers, so that a column of badly spelt ones is reported rather than dropped as text."""
    if _NO_NUMBER.fullmatch(cell):
        return "number"
    if is_missing(cell):
        return "empty"
    return "date" if _DATE_OR_TIME.match(cell) else "number" if meant_as_number(cell) else "word"


def filled_rows(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    """Line by line, so that a quotation mark in a title cannot swallow the rows below it."""
    for at, line in enumerate(lines, 1):
        yield from (row for row in split_rows(path, line, separator, at) if any(row[1]))


def _separator(late: list[str]) -> str:
    """Commas may be decimal marks, so any other separator that most rows have comes first."""
    for separator in ";\t|":
        if 2 * sum(separator in line for line in late) > len(late):
            return separator
    spaced = sum(len(cells := line.split()) > 1 and all(map(_is_bare, cells)) for line in late)
    return " " if 2 * spaced > len(late) else ","


def _is_bare(cell: str) -> bool:
    """Whether a piece of a line that was split at spaces is one whole cell."""
    return "," not in cell or (looks_numeric(cell) and cell.strip(",") == cell)


def _valued_positions(late: list[list[str]]) -> dict[int, CellKind]:
    kinds: dict[int, CellKind] = {}
    for at in range(max(map(len, late), default=0)):
        counts = Counter(cell_kind(cells[at]) for cells in late if at < len(cells))
        kind: CellKind = "date" if counts["date"] > counts["number"] else "number"
        if counts[kind] and counts[kind] >= counts["word"] and 2 * counts.total() >= len(late):
            kinds[at] = kind
    return kinds


def _is_sample(cells: list[str], kinds: dict[int, CellKind]) -> bool:
    """A flawed one too, so that it is reported. A row that starts with a word, such as `Gain,1,1`, is not."""
    filled = {at: kind for at in kinds if at < len(cells) and (kind := cell_kind(cells[at])) != "empty"}
    fitting, first = [at for at in filled if filled[at] == kinds[at]], min(filled, default=0)
    if not fitting or cells[0].endswith(":") or (fitting[0] != first and is_remark(cells[first])):
        return False
    return 2 * len(fitting) >= len(filled)


def _starts_anew(block: TextBlock, cells: list[str], rows: list[Row], run: list[Row]) -> bool:
    """Whether this is a row of names, so that the run of numbers above it was a title."""
    if len(block.valued) == 1 and len(run) > 1:
        return False  # in a lone column, any slip of the pen would pass for a name
    words = block.words(cells)
    distinct = len(set(words)) > 1 or len(block.valued) == 1
    return distinct and block.could_be_names(cells) and all(cells != earlier for _, earlier in rows)


def _is_pandas_header(cells: list[str], late: list[list[str]]) -> bool:
    """pandas names the columns of a bare array 0, 1, 2."""
    cells = cells if cells[0] else cells[1:]
    counted = len(cells) > 1 and cells == list(map(str, range(len(cells))))
    return counted and any("." in cell for row in late for cell in row)
