"""A table with named columns, whose errors point at a line."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.records.base import MAX_CUT
from wearflow.tables.delimited import SEPARATORS, Row, read_text, split_rows
from wearflow.tables.meanings import describe, listing, say_columns
from wearflow.tables.numbers import decimal_mark, is_missing, meant_as_number, parse_number, plain_numbers
from wearflow.tables.text import check_decoded, encoding_error, is_garbled
from wearflow.tables.workbook import is_workbook, read_sheets

MAX_TITLE_LINES = 100

_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f]{1,200}")
_ROW_INDEX = re.compile(r"|unnamed_\d+")  # what pandas leaves in the header of its index
_LABEL = re.compile(r"(.*_)?(material|workpiece|grade|batch|lot|machine|id|(note|comment|remark)s?)")
_NAMES_NOTHING = re.compile(r"[-–#]?|[\[(].*[\])]|(units?|einheit|name|id|text|n[or]\.?):?", re.IGNORECASE)
_SUMMARY = frozenset({"total", "grand total", "sum", "average", "mean"})

Key = TypeVar("Key", bound=Hashable)


@lru_cache(maxsize=16_384)
def column_key(name: str) -> str:
    """One spelling for `Wear (µm)`, `WEAR_UM` and `wear [um]`: `wear_um`."""
    return re.sub(r"[\W_]+", "_", name.casefold().replace("μ", "u")).strip("_")


@dataclass(frozen=True)
class Table:
    """Cells stay text until a column is asked for as numbers. Columns go by their index."""

    path: Path
    header_line: int
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    """Each as wide as the header; none is empty."""
    separator: str
    units: Row | None
    """The row of units under the header."""

    def has(self, key: str) -> bool:
        return key in map(column_key, self.columns)

    def find(self, key: str) -> int:
        return [column_key(name) for name in self.columns].index(key)

    def other_columns(self, *keys: str) -> list[int]:
        """All named columns but these."""
        found = enumerate(map(column_key, self.columns))
        return [column for column, key in found if key not in keys and not _ROW_INDEX.fullmatch(key)]

    def error(self, row: int, column: int, problem: str) -> InputError:
        return InputError(
            f"{self.path}, line {self.rows[row][0]}, column {self.columns[column]!r}: {problem}"
        )

    def unit(self, column: int) -> str:
        return self.units[1][column] if self.units else ""

    def unit_error(self, column: int, problem: str) -> InputError:
        line = self.units[0] if self.units else self.header_line
        return InputError(f"{self.path}, line {line}, column {self.columns[column]!r}: {problem}")

    def text(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.rows]

    def names(self, column: int) -> list[str]:
        """Text that every row must have, such as the file. `007` and `NA` stay as they are."""
        names = self._checked_names(column)
        if "" in names:
            raise self.error(names.index(""), column, "the cell is empty; fill it in on every row")
        return names

    def group_names(self, column: int) -> list[str]:
        """Names such as the tool's, which stand on every row, or each only on the first of its rows."""
        names = self._checked_names(column)
        named = list(filter(None, names))
        if names and names[0] and len(set(named)) == len(named):
            return list(accumulate(names[1:], lambda above, name: name or above, initial=names[0]))
        return self.names(column)

    def labels(self, key: str) -> list[str]:
        """Text that a row may have, such as its operation; empty where it has none, or the table lacks it."""
        names = self._checked_names(self.find(key)) if self.has(key) else [""] * len(self.rows)
        spellings = {name.casefold(): name for name in reversed(names)}  # `Rough` is `rough`
        return ["" if is_missing(name) else spellings[name.casefold()] for name in names]

    def _checked_names(self, column: int) -> list[str]:
        names = self.text(column)
        for name in filter(None, dict.fromkeys(names)):
            if is_garbled(name):
                raise encoding_error(f"{self.path}, line {self.rows[names.index(name)][0]}")
            if not _NAME.fullmatch(name):
                raise self.error(
                    names.index(name), column, "a name must be one line of at most 200 characters"
                )
        return [unicodedata.normalize("NFC", name) for name in names]

    def say(self, meanings: Mapping[int, str], keys: Sequence[str]) -> None:
        """Tells the user what the columns were taken for. Those named by `keys` mean what they say."""
        unused = [(self.columns[at], "not used") for at in self.other_columns(*keys) if at not in meanings]
        say_columns(
            self.path, describe([*((self.columns[at], said) for at, said in meanings.items()), *unused])
        )

    def counts(self, key: str) -> list[int | None]:
        """Whole numbers that a row may have, such as its part."""
        if not self.has(key):
            return [None] * len(self.rows)
        values = self.numbers([column := self.find(key)])[:, 0].tolist()
        for row, value in enumerate(values):
            if not (math.isnan(value) or (0 <= value <= MAX_CUT and value.is_integer())):
                raise self.error(row, column, f"{value:g} is not a {key} number; count {key}s 1, 2, 3, …")
        return [None if math.isnan(value) else int(value) for value in values]

    def holds_numbers(self, column: int) -> bool:
        """False for remarks, dates and empty columns. A mistyped cell does not make a column text."""
        if plain_numbers(self.text(column)):
            return any(self.text(column))
        filled = [cell for cell in self.text(column) if not is_missing(cell)]
        share = 1.0 if _LABEL.fullmatch(column_key(self.columns[column])) else 0.5
        return bool(filled) and sum(map(meant_as_number, filled)) >= share * len(filled)

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """Shape (rows, columns); NaN where a cell is empty."""
        values = np.empty((len(self.rows), len(columns)))
        others = []
        for at, column in enumerate(columns):
            if self._decimal_mark == "." and (plain := plain_numbers(self.text(column))):
                values[:, at] = plain
            else:
                others.append((at, column))
        for row, (_, cells) in enumerate(self.rows):
            for at, column in others:
                try:
                    values[row, at] = parse_number(cells[column], self._decimal_mark)
                except InputError as error:
                    raise self.error(row, column, str(error)) from None
        return values

    def cut_numbers(self, column: int, least: int = 1, grouped: bool = False) -> list[int]:
        """If `grouped`, a cut has several rows, and need be numbered only on the first."""
        values = self.numbers([column])[:, 0].tolist()
        if grouped:
            values = list(accumulate(values, lambda above, value: above if math.isnan(value) else value))
        for row, value in enumerate(values):
            if not (least <= value <= MAX_CUT and value.is_integer()):
                cell = self.rows[row][1][column][:40]
                raise self.error(row, column, f"{cell!r} is not a cut number; count cuts 1, 2, 3, …")
        return [int(value) for value in values]

    def merge_repeats(
        self, keys: Iterable[Key], values: NDArray[np.float64], columns: Sequence[int]
    ) -> dict[Key, NDArray[np.float64]]:
        """One row of `values` for each key. Rows of one key may repeat or complete each other."""
        merged: dict[Key, NDArray[np.float64]] = {}
        first_rows: dict[Key, int] = {}
        for row, key in enumerate(keys):
            first_row = first_rows.setdefault(key, row)
            if first_row == row:
                merged[key] = values[row]
                continue
            earlier = merged[key]
            clashes = np.flatnonzero((earlier < values[row]) | (earlier > values[row]))
            if clashes.size:
                problem = f"{key} is also on line {self.rows[first_row][0]}, with another value; keep one row"
                raise self.error(row, columns[clashes[0]], problem)
            merged[key] = np.fmax(earlier, values[row])
        return merged

    @cached_property
    def _decimal_mark(self) -> str | None:
        # A tool named 1.1 says nothing about numbers.
        columns = self.other_columns("tool", "file", "operation")
        return decimal_mark([cells[at] for _, cells in self.rows for at in columns], self.separator)


def read_table(
    path: Path, required: Sequence[str], encoding: str | None = None, or_else: Sequence[str] = ()
) -> Table:
    """The header is the first row that has all `required` columns, given as `column_key` spells them.

    If there is none, the columns `or_else` will do.
    """
    sheets = read_sheets(path) if is_workbook(path) else {"": read_text(path, encoding)}
    for keys in filter(None, (required, or_else)):
        tables = {name: table for name, text in sheets.items() if (table := _find_table(path, text, keys))}
        if len(tables) > 1:
            raise InputError(f"{path}: the sheets {listing(tables)} each hold such a table; join them in one")
        if tables:
            return tables.popitem()[1]
    lines = [line for text in sheets.values() for line in text[:10_000].split("\n")]
    check_decoded(str(path), *lines[:1])
    widest = max((re.split(f"[{SEPARATORS}]", line) for line in lines), key=len, default=[])
    cure = f"rename the right ones among {listing(widest)}, or " if len(widest) > 1 else ""
    raise InputError(
        f"{path}: no row in the first {MAX_TITLE_LINES} lines has the column names {', '.join(required)}; "
        f"{cure}add a header row with them, separated by commas, semicolons or tabs"
    )


def _find_table(path: Path, text: str, required: Sequence[str]) -> Table | None:
    head = "\n".join(text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES])
    for separator in SEPARATORS:
        for line, content in enumerate(head.split("\n"), 1):
            if not all(key in content.casefold() for key in required):
                continue
            rows = split_rows(path, text.split("\n", line - 1)[-1], separator, line)
            for _, columns in islice(rows, 1):
                if set(required) <= set(map(column_key, columns)):
                    return _table(path, line, columns, rows, separator, required[0])
    return None


def _table(
    path: Path, header_line: int, columns: list[str], rows: Iterable[Row], separator: str, names_rows: str
) -> Table:
    while not columns[-1]:
        columns.pop()
    check_decoded(f"{path}, line {header_line}", *columns)
    seen = set()
    for name in filter(None, columns):
        # Features such as F and f may differ by case alone; the columns that name a row may not.
        identity = key if (key := column_key(name)) in ("tool", "cut", "file") else name
        if identity in seen:
            raise InputError(f"{path}, line {header_line}: two columns are named {name!r}; rename one")
        seen.add(identity)
    columns = [" ".join(name.split()) for name in columns]
    width, body = len(columns), []
    for line, cells in rows:
        if not any(cells) or cells[:width] == columns:  # joined files repeat their header
            continue
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {width} column names; name every column, "
                "and if the numbers have decimal commas, separate the cells with semicolons"
            )
        if any("\n" in cell and cell.count(separator) >= width - 1 for cell in cells):
            raise InputError(f"{path}, line {line}: a quotation mark is left open; close or remove it")
        body.append((line, cells[:width] + [""] * (width - len(cells))))
    while body and next(filter(None, body[-1][1])).casefold().rstrip(":") in _SUMMARY:
        body.pop()
    units = None
    if body and _is_units(body[0][1], list(map(column_key, columns)).index(names_rows)):
        units = body[0]
        check_decoded(f"{path}, line {units[0]}", *units[1])
        body = [row for row in body if row[1] != units[1]]
    return Table(path, header_line, tuple(columns), tuple(body), separator, units)


def _is_units(cells: list[str], name_at: int) -> bool:
    """A row that names no tool or file and holds no number."""
    return bool(_NAMES_NOTHING.fullmatch(cells[name_at])) and not any(map(meant_as_number, cells))
