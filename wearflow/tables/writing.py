"""CSV in which users' text stays text."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Text that a spreadsheet would run gets an apostrophe in front, which `read_table` takes off again."""
    # With all text quoted, a spreadsheet that splits on semicolons cannot start a cell inside a name.
    table = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(map(_as_text, columns))
    table.writerows([_as_text(row.get(column)) for column in columns] for row in rows)


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value
