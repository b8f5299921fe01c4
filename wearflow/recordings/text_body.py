"""Streams the rows of a text recording: through Arrow where they are regular, cell by cell where not."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from wearflow.errors import InputError
from wearflow.recordings.columns import Block
from wearflow.recordings.parquet import as_floats
from wearflow.recordings.sheet import sheet_text
from wearflow.tables.delimited import split_rows
from wearflow.tables.numbers import parse_number
from wearflow.tables.workbook import is_workbook

FIRST_BLOCK_CHARACTERS = 1 << 16  # opening a recording reads this far
BLOCK_CHARACTERS = 1 << 21
MAX_LINE_CHARACTERS = 1 << 16
MAX_SPACER_ROWS = 2
"""A spreadsheet saves an empty row as `,,,`, and so does pandas a lost sample. More in a run are a gap."""

_WHOLE, _FRACTION = re.compile(r"[+-]?\d+"), re.compile(r"\d+([eE][+-]?\d+)?")


@dataclass(frozen=True)
class TextBody:
    path: Path
    encoding: str
    first_line: int
    separator: str
    decimal_mark: str | None
    width: int
    """Cells in a row."""
    names: dict[int, str]
    """The columns to read, by position."""
    clock: int | None = None
    """The position of a column of ISO dates and times."""
    paired: bool = False
    """The comma is both separator and decimal mark, so each number is two cells."""
    open_ended: bool = False
    """Rows may go on with a comment."""
    is_heading: Callable[[list[str]], bool] = field(kw_only=True)
    """Tells rows that stand between samples and are not samples."""

    def read(self) -> Iterator[Block]:
        line, size = self.first_line, FIRST_BLOCK_CHARACTERS
        with open_text(self.path, self.encoding) as file:
            for _ in islice(file, line - 1):
                pass
            while text := self._next_lines(file, size):
                block = self._parse_regular(text)
                yield self._parse_cells(text, line) if block is None else block
                line, size = line + text.count("\n"), BLOCK_CHARACTERS

    def _next_lines(self, file: TextIO, size: int) -> str:
        """Whole lines, which do not end inside a short run of empty rows."""
        text = file.read(size)
        for _ in range(2 * MAX_SPACER_ROWS + 3):
            text += (line := file.readline(MAX_LINE_CHARACTERS))
            if len(line) == MAX_LINE_CHARACTERS:
                raise long_line_error(self.path)
            if line.strip(f"{self.separator} \n"):
                break
        return text

    def _parse_regular(self, text: str) -> Block | None:
        if self.paired or self.decimal_mark is None or self.clock is not None:
            return None
        wanted = [str(position) for position in self.names]
        try:
            table = csv.read_csv(
                pa.BufferReader(text.encode()),
                csv.ReadOptions(column_names=list(map(str, range(self.width))), block_size=1 << 19),
                csv.ParseOptions(delimiter=self.separator),
                csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=dict.fromkeys(wanted, pa.float64()),
                    decimal_point=self.decimal_mark,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if all(column.null_count for column in table.columns):
            return None  # there may be empty rows
        return np.stack([as_floats(column) for column in table.columns])

    def _parse_cells(self, text: str, first_line: int) -> Block:
        rows: list[list[float]] = []
        empty_rows = 0
        for line, cells in split_rows(self.path, text, self.separator, first_line):
            if not any(cells):
                empty_rows += len(cells) >= self.width
            elif not self.is_heading(cells):
                if empty_rows > MAX_SPACER_ROWS:
                    rows += [[np.nan] * len(self.names)] * empty_rows
                empty_rows = 0
                rows.append(self._parse_row(line, cells))
        if empty_rows > MAX_SPACER_ROWS:
            rows += [[np.nan] * len(self.names)] * empty_rows
        return np.array(rows).reshape(-1, len(self.names)).T

    def _parse_row(self, line: int, cells: list[str]) -> list[float]:
        joined = join_pairs(cells, self.width) if self.paired else cells
        if joined is None or (any(joined[self.width :]) and not self.open_ended):
            raise InputError(
                f"{self.path}, line {line}: {len(cells)} cells do not fit {self.width} columns; name every "
                "column, and if the numbers have decimal commas, export with semicolons or tabs"
            )
        joined += [""] * (self.width - len(joined))  # a row cut short is a gap
        row = []
        for position, name in self.names.items():
            try:
                cell = joined[position]
                row.append(
                    parse_clock(cell) if position == self.clock else parse_number(cell, self.decimal_mark)
                )
            except ValueError as error:
                raise InputError(f"{self.path}, line {line}, column {name!r}: {error}") from None
        return row


def join_pairs(cells: list[str], width: int) -> list[str] | None:
    """`0,001,-0,5` is 0.001 and -0.5. With any other count of cells, no one can tell."""
    wholes, fractions = cells[::2], cells[1::2]
    if len(cells) != 2 * width or not all(map(_WHOLE.fullmatch, wholes)):
        return None
    if not all(map(_FRACTION.fullmatch, fractions)):
        return None
    return [f"{whole}.{fraction}" for whole, fraction in zip(wholes, fractions, strict=True)]


def parse_clock(cell: str) -> float:
    """Seconds since 1970."""
    time = datetime.fromisoformat(cell)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        stream = io.BytesIO(sheet_text(path).encode()) if is_workbook(path) else path.open("rb")
        with io.TextIOWrapper(stream, encoding, errors="replace") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def read_head(path: Path, encoding: str, line_count: int) -> list[str]:
    with open_text(path, encoding) as file:
        lines = list(islice(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), line_count))
    if any("\0" in line for line in lines):
        raise InputError(f"{path}: the file is binary or UTF-16; save it as UTF-8 text")
    if any(len(line) == MAX_LINE_CHARACTERS for line in lines):
        raise long_line_error(path)
    return lines


def long_line_error(path: Path) -> InputError:
    return InputError(f"{path}: a line has over {MAX_LINE_CHARACTERS} characters; save a row for each sample")
