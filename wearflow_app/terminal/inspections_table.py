"""Inspected photos as a table for people."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.table import Table

from wearflow_app.terminal.tables import cell, make_table, plain


def inspections_table(lines: Sequence[Mapping[str, Any]], unit: str) -> Table:
    widths = {f"VB mean, {unit}": "vb_mean", f"VB max, {unit}": "vb_max"}
    if any(line["vb_error_um"] for line in lines):
        widths["±"] = "vb_error"
    table = make_table("", ["file", "class"], ["area, px", *widths], ["problem"])
    for line in lines:
        table.add_row(
            plain(line["file"]),
            plain(line["wear_class"] or "–"),
            cell(line["area_px"], "d"),
            *(cell(line[f"{name}_{unit.replace('µ', 'u')}"], ".1f") for name in widths.values()),
            plain(line["problem"] or ""),
        )
    return table
