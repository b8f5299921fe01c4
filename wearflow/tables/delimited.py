"""Rows of text from a file with commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from wearflow.errors import InputError
from wearflow.tables.text import open_text

SEPARATORS = ",;\t"
MAX_TABLE_BYTES = 500_000_000
_TEXT_MARK = re.compile(r"^'(?= *[=+@-])")  # what keeps a spreadsheet from running a cell

Row = tuple[int, list[str]]
"""A line number, from 1, and the line's cells without their padding."""


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_text(path, encoding) as file:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path}: a table may have {MAX_TABLE_BYTES // 10**6} MB at most; split it")
        return file.read().removeprefix("\ufeff")


def split_rows(path: Path, text: str, separator: str, first_line: int = 1) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            yield line, [_TEXT_MARK.sub("", cell.strip()) if "'" in cell else cell.strip() for cell in cells]
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; look for a quotation mark left open") from error
