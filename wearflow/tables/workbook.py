"""An .xlsx workbook as tab-separated text, a line a row, so that it follows the rules for CSV."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from wearflow.errors import InputError

MAX_UNPACKED_BYTES = 500_000_000
MAX_CELLS = 20_000_000  # empty ones count, since one far cell stands for all before it
MAX_ROWS = 1 << 20  # Excel's own limit

_PADDED = re.compile(r"0{2,20}")
# SyntaxError is what the XML parsers raise.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    SyntaxError,
    EOFError,
    RuntimeError,
)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def read_sheets(path: Path) -> dict[str, str]:
    """The visible sheets that hold something, by name. Formulas give the value that was last saved."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path}: over {MAX_UNPACKED_BYTES // 10**6} MB unpacked; save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # about styles and other parts that we do not use
            return _sheets(path)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path}: cannot be read as a workbook ({error}); save it as .xlsx with no password, or as CSV"
        ) from error


def _sheets(path: Path) -> dict[str, str]:
    texts: dict[str, io.StringIO] = {}
    blanks: set[tuple[str, int, int]] = set()
    for sheet, row in _rows(path, data_only=True):
        if sheet not in texts:
            texts[sheet] = io.StringIO()
            writer = csv.writer(texts[sheet], delimiter="\t", lineterminator="\n")
        writer.writerow(map(_text, row))
        blanks.update((sheet, cell.row, cell.column) for cell in row if _is_blank(cell))
    # Only a second reading tells a cell that is merely formatted from a formula that was never worked out.
    for sheet, row in _rows(path, data_only=False) if blanks else ():
        for cell in row:
            if cell.data_type == "f" and (sheet, cell.row, cell.column) in blanks:
                raise InputError(
                    f"{path}, sheet {sheet!r}, cell {cell.coordinate}: the formula has no saved value; "
                    "open the workbook in a spreadsheet program and save it again"
                )
    return {sheet: text.getvalue() for sheet, text in texts.items() if text.getvalue().strip('\t\n"')}


def _rows(path: Path, data_only: bool) -> Iterator[tuple[str, tuple[Any, ...]]]:
    import openpyxl  # slow to import, and most tables are CSV

    cells = 0
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=data_only, keep_links=False)) as book:
        sheets: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
            for number, row in enumerate(sheet.iter_rows(), 1):
                if (cells := cells + len(row)) > MAX_CELLS or number > MAX_ROWS:
                    raise InputError(f"{path}: over {MAX_CELLS:,} cells or {MAX_ROWS:,} rows; save it as CSV")
                yield sheet.title, row


def _is_blank(cell: Any) -> bool:
    """Cells that the file leaves out have no row. A formula that came to empty text has the type `str`."""
    return cell.value is None and hasattr(cell, "row") and cell.data_type == "n"


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and float(value).is_integer():
        # A tool that is shown as 007 is stored as 7 with the format 000.
        return str(int(value)).zfill(len(cell.number_format) if _PADDED.fullmatch(cell.number_format) else 0)
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return "" if value is None else re.sub(r"[\r\n]+", " ", str(value))
