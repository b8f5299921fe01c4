"""LabVIEW measurement files. Their headers' sample counts are often wrong, so they are not used."""

import re
from pathlib import Path

from wearflow.errors import InputError
from wearflow.recordings.columns import Column, Columns, ReadOptions, matches
from wearflow.recordings.text_body import TextBody, read_head
from wearflow.tables.delimited import split_rows
from wearflow.tables.numbers import decimal_mark, parse_number
from wearflow.tables.table import column_key
from wearflow.tables.text import check_decoded

ENCODING = "cp1252"  # LabVIEW writes the Windows code page
HEAD_LINES = 100

_SEPARATOR = re.compile(r"^Separator([\t,;])", re.MULTILINE)
_SEGMENT_KEY = re.compile(
    r"\*\*\*.*|Notes|Test_\w+|UUT_.+|Channels|Samples|Date|Time|[XY]_(Unit_Label|Dimension)|X0|Delta_X|X_Value"
)


def lvm_columns(path: Path, options: ReadOptions) -> Columns:
    encoding = options.encoding or ENCODING
    lines = read_head(path, encoding)
    names_line = next((at for at, line in enumerate(lines) if line.startswith("X_Value")), 0)
    head = "\n".join(lines[: names_line + HEAD_LINES])
    separator = match[1] if (match := _SEPARATOR.search(head)) else "\t"
    rows = [(line, cells) for line, cells in split_rows(path, head, separator) if any(cells)]
    names_at = next((at for at, (_, cells) in enumerate(rows) if cells[0] == "X_Value"), None)
    if names_at is None:
        raise InputError(f"{path}: no row of names starts with X_Value; save it from LabVIEW with its header")
    names_line, names = rows[names_at]
    header = {cells[0]: cells[1:] for _, cells in rows[:names_at]}
    body = [cells for _, cells in rows[names_at + 1 :] if not _SEGMENT_KEY.fullmatch(cells[0])]
    if set(header.get("X_Dimension", [])) - {"Time", ""}:
        raise InputError(f"{path}: X_Dimension is not Time; export the signal itself, not its spectrum")

    stated_mark = next((mark for mark in header.get("Decimal_Separator", []) if mark in (".", ",")), None)
    numbers = header.get("Delta_X", []) + [cell for cells in body for cell in cells]
    mark = stated_mark or decimal_mark(numbers, separator)
    check_decoded(f"{path}, line {names_line}", *names)
    units = ["s", *header.get("Y_Unit_Label", []), *[""] * len(names)]
    columns = tuple(_column(name, unit) for name, unit in zip(names, units, strict=False))
    numeric = [
        at for at, column in enumerate(columns) if column.kind == "number" and column.name != "X_Value"
    ]
    wanted = [at for name in options.channels for at in matches(name, names)] or numeric
    step_cells = ["", *header.get("Delta_X", []), *[""] * len(names)]
    filled = [at for at in wanted if at and any(at < len(cells) and cells[at] for cells in body)]
    steps_s = {_step_s(path, step_cells[at], mark) for at in filled if step_cells[at]}
    if len(steps_s) > 1:
        raise InputError(f"{path}: the channels differ in Delta_X; save each rate to a file of its own")

    def is_heading(cells: list[str]) -> bool:
        changed = cells[0] in ("X_Value", "Delta_X") and any(cells[1:])
        if changed and _filled(cells[1:]) != _filled(names[1:] if cells[0] == "X_Value" else step_cells):
            raise InputError(f"{path}: a later segment has other channels or another rate; save it apart")
        return bool(_SEGMENT_KEY.fullmatch(cells[0]))

    # Rows leave out the Comment cell when it is empty, and a comment may hold the separator.
    width = max([max(numeric, default=0) + 1, *map(len, body[:1])])
    text = TextBody(
        path,
        encoding,
        names_line + 1,
        separator,
        mark,
        width,
        columns,
        is_heading=is_heading,
        open_ended=True,
    )
    rate_hz = 1 / steps_s.pop() if steps_s else None
    # A step of 1 is LabVIEW's until it is set.
    return Columns(columns, text.read, text.first_rows, rate_hz, rate_is_default=rate_hz == 1)


def _column(name: str, unit: str) -> Column:
    if name == "X_Value":
        return Column(name, "s")
    return Column(name, unit, "text" if column_key(name) in ("comment", "") else "number")


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _step_s(path: Path, cell: str, mark: str | None) -> float:
    try:
        step_s = parse_number(cell, mark)
    except InputError as error:
        raise InputError(f"{path}, Delta_X: {error}") from None
    if not 0 < step_s < float("inf"):
        raise InputError(f"{path}: Delta_X is {cell}; set it to the seconds between two samples")
    return step_s
