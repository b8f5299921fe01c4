"""Streams the rows of a text recording: through Arrow where they are regular, cell by cell where not."""

import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import accumulate, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from wearflow.errors import InputError
from wearflow.recordings.arrow import as_block
from wearflow.recordings.columns import Block, Column, Labels
from wearflow.recordings.sheet import sheet_text
from wearflow.recordings.text_block import is_remark
from wearflow.tables.delimited import split_rows
from wearflow.tables.numbers import parse_number
from wearflow.tables.text import check_decoded, open_text
from wearflow.tables.workbook import is_workbook

HEAD_CHARACTERS = 1 << 18  # the samples must begin in these
FIRST_BLOCK_CHARACTERS = 1 << 16  # clocks and counters are told by these
BLOCK_CHARACTERS = 1 << 20
MAX_LINE_CHARACTERS = 1 << 16
MAX_SPACER_ROWS = 2
"""A spreadsheet saves an empty row as `,,,`, and so does pandas a lost sample. More in a run are a gap."""

_WHOLE, _FRACTION = re.compile(r"[+-]?\d+"), re.compile(r"\d+([eE][+-]?\d+)?")
_DAY_FIRST = re.compile(r"^(\d\d)\.(\d\d)\.(\d{4})")
_ARROW_TYPES = {"number": pa.float64(), "date": pa.timestamp("ns"), "label": pa.string()}


@dataclass(frozen=True)
class TextBody:
    path: Path
    encoding: str | None
    first_line: int
    separator: str
    decimal_mark: str | None
    width: int
    """Cells in a row."""
    columns: Sequence[Column]
    paired: bool = False
    """The comma is both separator and decimal mark, so each number is two cells."""
    open_ended: bool = False
    """Rows may go on with a comment."""
    unsure: frozenset[int] = frozenset()
    """Columns that may hold remarks. Text in them counts as an empty cell."""
    labels: Labels = field(default_factory=Labels)
    is_heading: Callable[[list[str]], bool] = field(kw_only=True)
    """Tells rows that stand between samples and are not samples."""

    @property
    def is_regular(self) -> bool:
        """Whether the top of the body fits these columns in every cell, and none of them is text."""
        return len(self._top) == len(self.columns)

    def first_rows(self, positions: Sequence[int]) -> Block:
        text = next(self._texts(FIRST_BLOCK_CHARACTERS), "")
        if (block := self._top_rows(positions)) is not None:
            return block[:, : text.count("\n") + 1]
        block, unsure = self._parse_regular(text, positions), replace(self, unsure=frozenset(positions))
        return unsure._parse_cells(text, self.first_line, positions) if block is None else block

    def read(self, positions: Sequence[int]) -> Iterator[Block]:
        # Lines are counted in a second reading, which goes only as far as a message may need them.
        counts = (text.count("\n") for text in self._texts(BLOCK_CHARACTERS))
        first_lines = enumerate(accumulate(counts, initial=self.first_line))
        for index, text in enumerate(self._texts(BLOCK_CHARACTERS)):
            block = None if index else self._top_rows(positions)
            if block is None and (block := self._parse_regular(text, positions)) is None:
                block = self._parse_cells(text, next(n for at, n in first_lines if at == index), positions)
            yield block

    @cached_property
    def _top(self) -> dict[int, Block]:
        """The first block by column, if it is regular. It is all of a small file, which is parsed once."""
        readable = [at for at, column in enumerate(self.columns) if column.kind != "text"]
        text = next(self._texts(BLOCK_CHARACTERS), "")
        block = self._parse_regular(text, readable) if readable else None
        return {} if block is None else dict(zip(readable, block, strict=True))

    def _top_rows(self, positions: Sequence[int]) -> Block | None:
        block = np.array([self._top[at] for at in positions]) if self._top else None
        return None if block is None or _has_empty_row(block) else block

    def _texts(self, size: int) -> Iterator[str]:
        """The body in pieces of about `size` characters."""
        with open_rows(self.path, self.encoding) as file:
            for _ in islice(file, self.first_line - 1):
                pass
            text = self._next_lines(file, size)
            text = text.removeprefix("\ufeff") if self.first_line == 1 else text
            while text:
                yield text
                text = self._next_lines(file, size)

    def _next_lines(self, file: TextIO, size: int) -> str:
        """Whole lines that end with a row of numbers, so in no short run of empty rows and in no remark."""
        parts = [file.read(size)]
        for _ in range(100):
            parts.append(line := file.readline(MAX_LINE_CHARACTERS))
            if len(line) == MAX_LINE_CHARACTERS:
                raise long_line_error(self.path)
            filled, first_cell = line.strip(f"{self.separator} \n"), line.split(self.separator)[0].strip()
            if not line or (len(parts) > 2 and filled and not is_remark(first_cell)):
                break
        return "".join(parts)

    def _parse_regular(self, text: str, positions: Sequence[int]) -> Block | None:
        if self.paired or self.decimal_mark is None:
            return None
        # A column of numbers is always read, as labels alone would not show up a repeated header.
        numbers = (at for at, column in enumerate(self.columns) if column.kind == "number")
        labels_only = all(self.columns[at].kind == "label" for at in positions)
        parsed = [*positions, *islice(numbers, labels_only)]
        data = text.encode()
        if self.separator == " " and (b"  " in data or data.startswith(b" ") or b" \n" in data):
            data = b"\n".join(b" ".join(row.split()) for row in data.split(b"\n"))
        table = self._arrow_table(data, parsed)
        if not table:
            return None
        batch = table.combine_chunks().to_batches()[0]
        block = as_block([batch.column(str(at)) for at in parsed], self.labels)
        return None if _has_empty_row(block) else block[: len(positions)]

    def _arrow_table(self, data: bytes, positions: Sequence[int]) -> pa.Table | None:
        types = {str(at): _ARROW_TYPES[self.columns[at].kind] for at in positions}
        names = list(map(str, range(self.width)))
        # Holding each cell against Arrow's own list, `NA` and the like, takes a seventh of the time.
        for missing in ([""], None):
            with suppress(pa.ArrowInvalid, pa.ArrowKeyError):
                return csv.read_csv(
                    pa.BufferReader(data),
                    csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                    csv.ParseOptions(delimiter=self.separator),
                    csv.ConvertOptions(
                        include_columns=list(types),
                        column_types=types,
                        decimal_point=self.decimal_mark,
                        null_values=missing,
                    ),
                )
        return None

    def _parse_cells(self, text: str, first_line: int, positions: Sequence[int]) -> Block:
        rows: list[list[float]] = []
        empty_rows, footer = 0, None
        for line, cells in split_rows(self.path, text, self.separator, first_line):
            if not any(cells):
                empty_rows += len(cells) >= self.width
            elif not self.is_heading(cells):
                try:
                    row = self._parse_row(line, cells, positions)
                except InputError as error:
                    # A row such as `EOF` or `Mean,1.5` is a fault only if samples follow it.
                    if not is_remark(cells[0]) or self.columns[0].kind in ("text", "label"):
                        raise footer or error from None
                    footer = footer or error
                    continue
                if footer:
                    raise footer
                if empty_rows > MAX_SPACER_ROWS:
                    rows += [[np.nan] * len(positions)] * empty_rows
                empty_rows = 0
                rows.append(row)
        if empty_rows > MAX_SPACER_ROWS and not footer:
            rows += [[np.nan] * len(positions)] * empty_rows
        return np.array(rows).reshape(-1, len(positions)).T

    def _parse_row(self, line: int, cells: list[str], positions: Sequence[int]) -> list[float]:
        joined = join_pairs(cells, self.width) if self.paired else cells
        if joined is None or (any(joined[self.width :]) and not self.open_ended):
            raise InputError(
                f"{self.path}, line {line}: {len(cells)} cells do not fit {self.width} columns; name every "
                "column, and if the numbers have decimal commas, export with semicolons or tabs"
            )
        joined += [""] * (len(self.columns) - len(joined))  # a row cut short is a gap
        row = []
        for at in positions:
            try:
                row.append(self._parse_cell(joined[at], self.columns[at]))
            except ValueError as error:
                if at not in self.unsure:
                    place = f"{self.path}, line {line}, column {self.columns[at].name!r}"
                    check_decoded(place, joined[at])
                    hint = ". If the samples begin further down, give --header-row" * (line < 1000)
                    raise InputError(f"{place}: {error}{hint}") from None
                row.append(math.nan)
        return row

    def _parse_cell(self, cell: str, column: Column) -> float:
        if column.kind == "label":
            return self.labels.code(cell)
        return parse_clock(cell) if column.kind == "date" and cell else parse_number(cell, self.decimal_mark)


def _has_empty_row(block: Block) -> bool:
    """Only cell by cell can an empty row be told from a lost sample."""
    return bool(np.isnan(block[0]).any() and np.isnan(block).all(axis=0).any())


def join_pairs(cells: list[str], width: int) -> list[str] | None:
    """`0,001,-0,5` is 0.001 and -0.5. With any other count of cells, no one can tell."""
    wholes, fractions = cells[::2], cells[1::2]
    if len(cells) != 2 * width or not all(map(_WHOLE.fullmatch, wholes)):
        return None
    if not all(map(_FRACTION.fullmatch, fractions)):
        return None
    return [f"{whole}.{fraction}" for whole, fraction in zip(wholes, fractions, strict=True)]


def parse_clock(cell: str) -> float:
    """Seconds since 1970. The date may be 2025-03-04, 2025/03/04 or 04.03.2025; 04/03/2025 is ambiguous."""
    time = datetime.fromisoformat(_DAY_FIRST.sub(r"\3-\2-\1", cell).replace("/", "-"))
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def open_rows(path: Path, encoding: str | None) -> AbstractContextManager[TextIO]:
    """A text file, or a workbook's sheet as text."""
    return nullcontext(io.StringIO(sheet_text(path))) if is_workbook(path) else open_text(path, encoding)


def read_head(path: Path, encoding: str | None, after_lines: int = 0) -> list[str]:
    """The lines at the top of the file, which go on past the first `after_lines`."""
    with open_rows(path, encoding) as file:
        text = "".join(islice(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), after_lines))
        text += file.read(HEAD_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS)
    if "\0" in text.rstrip("\0"):
        raise InputError(
            f"{path}: is not text in {encoding or 'UTF-8'}, nor a format that its extension names. If it is "
            "UTF-16, give --encoding utf-16, or encoding in dataset.toml; otherwise export it as CSV"
        )
    lines = text.removeprefix("\ufeff").split("\n")
    if max(map(len, lines)) >= MAX_LINE_CHARACTERS:
        raise long_line_error(path)
    return lines


def long_line_error(path: Path) -> InputError:
    return InputError(f"{path}: a line has over {MAX_LINE_CHARACTERS} characters; save a row for each sample")
