"""A tool's record after each cut, as a table for people."""

from collections.abc import Iterator, Sequence

from rich.table import Table

from wearflow.records.results import WearRecord
from wearflow_app.terminal.tables import cell, make_table, plain


def _interval_cell(left: float | None, low: float | None, high: float | None) -> str:
    if left is None:
        return "–"
    form = ".1f" if 0 < (high or 0) < 3 else ".0f"
    return f"{left:{form}}" + ("" if low == high else f" ({low:{form}}–{high:{form}})")


def _history_cells(record: WearRecord) -> dict[str, str]:
    def left(unit: str) -> str:
        return _interval_cell(*(getattr(record, f"remaining_{end}{unit}") for end in ("", "low_", "high_")))

    return {
        "cut": str(record.cut),
        "operation": record.operation or "–",
        "minutes": cell(record.used_minutes, ".1f"),
        "parts": cell(record.used_parts, "d"),
        "wear, µm": _interval_cell(record.wear_um, record.wear_low_um, record.wear_high_um),
        **{f"{unit} left": left(unit) for unit in ("cuts", "minutes", "parts")},
        "load": cell(record.load_growth, "+.0%"),
    }


def history_table(tool: str, records: Sequence[WearRecord], starts: Sequence[str] = ()) -> Table:
    """A line a cut, with 90% intervals in brackets. A column that would say nothing is left out."""
    rows = [_history_cells(record) for record in records]
    if starts:
        rows = [{"at": start, **row} for start, row in zip(starts, rows, strict=True)]
    shown = [name for name in (rows[0] if rows else ()) if any(row[name] != "–" for row in rows)]
    if len({record.operation for record in records}) == 1:  # then every cut is a part
        alike = all(record.used_parts == record.cut for record in records)
        shown = [name for name in shown if name != "operation" and not (alike and name.startswith("parts"))]
    elif "parts left" in shown:
        shown = [name for name in shown if name != "cuts left"]
    limit = f", limit {records[-1].limit_um:.0f} µm" if records and records[-1].limit_um else ""
    table = make_table(plain(f"Tool {tool}{limit}").plain, [], shown, ["state", "alerts"])
    table.padding, table.caption_justify = (0, 0), "left"
    for column in table.columns[-2:]:
        column.no_wrap = True
    for record, row in zip(records, rows, strict=True):
        read = [] if record.measured_um is None else [f"read {record.measured_um:.0f} µm"]
        remarks = "\n".join([*map(str.upper, record.alerts), *read])
        table.add_row(*(plain(row[name]) for name in shown), record.state, remarks)
    table.caption = plain("\n".join(_new_notes(records)))
    return table


def _new_notes(records: Sequence[WearRecord]) -> Iterator[str]:
    """Each note once, at the cut where it first shows."""
    first_cuts = {note: record.cut for record in reversed(records) for note in record.notes}
    return (f"Cut {cut}: {note}" for note, cut in sorted(first_cuts.items(), key=lambda item: item[1]))
