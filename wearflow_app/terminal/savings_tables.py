"""What each tool type saved, as tables for people."""

from collections.abc import Sequence

from rich.table import Table

from wearflow.life.savings import Period, TypeSavings
from wearflow_app.terminal.tables import cell, make_table, plain


def savings_verdict(rows: Sequence[TypeSavings], period: Period, currency: str) -> str:
    when = f"From {period.first} to {period.last}"
    if not (retired := sum(row.tools_retired for row in rows)):
        return f"{when} no tool was retired, so there is nothing to count yet."
    compared = [row for row in rows if row.tools_saved is not None]
    if compared:
        used, saved = sum(r.tools_counted for r in compared), sum(r.tools_saved or 0.0 for r in compared)
        said = f"{when}, {_some(used, 'tool')} did the work of {used + saved:,.1f} changed by the counter."
        priced = [row.money_saved for row in compared if row.money_saved is not None]
        money = f"{abs(sum(priced)):,.0f} {currency}".strip()
        said += f" That is {abs(saved):,.1f} tools {'fewer' if saved > -0.05 else 'more'}."
        if priced:
            which = "At your prices" if len(priced) == len(compared) else "For the types that have a price"
            said += f" {which}, it {'saved' if sum(priced) >= 0 else 'cost'} {money}."
    else:
        said = f"{when}, no counter limit could be set against the {_some(retired, 'retired tool')}."
    caught = sum(row.breakages_caught for row in rows)
    if broken := caught + sum(row.breakages_missed for row in rows):
        said += f" Alerts caught {caught} of {_some(broken, 'broken tool')}."
    return said


def savings_blocks(rows: Sequence[TypeSavings], currency: str) -> list[Table | str]:
    """Two tables, and a note on each figure that is missing."""
    if not rows:
        return []
    lives = {
        "retired": [str(row.tools_retired) for row in rows],
        "parts a tool": [cell(row.parts_a_tool, ",.1f") for row in rows],
        "parts limit": [cell(row.limit_parts, ",") for row in rows],
        "minutes a tool": [cell(row.minutes_a_tool, ",.1f") for row in rows],
        "minutes limit": [cell(row.limit_minutes, ",g") for row in rows],
        "tools saved": [cell(row.tools_saved, "z,.1f") for row in rows],
        f"{currency or 'money'} saved": [cell(row.money_saved, "z,.0f") for row in rows],
    }
    breakages = {
        "caught": [str(row.breakages_caught) for row in rows],
        "missed": [str(row.breakages_missed) for row in rows],
        "false alerts": [str(row.false_breakage_alerts) for row in rows],
    }
    return [
        _table("Against your counter", rows, lives),
        *(note for row in rows for note in _notes(row)),
        _table("Breakages", rows, breakages),
    ]


def _table(title: str, rows: Sequence[TypeSavings], columns: dict[str, list[str]]) -> Table:
    shown = {plain(name).plain: cells for name, cells in columns.items() if set(cells) != {"–"}}
    table = make_table(title, ["tool type"], list(shown))
    for row, *cells in zip(rows, *shown.values(), strict=True):
        table.add_row(plain(_name(row)), *cells)
    return table


def _notes(row: TypeSavings) -> list[str]:
    left_out = row.tools_retired - row.tools_counted
    notes = {
        "set life_parts or life_minutes to your counter's limit, to see what it saves": (
            row.tool_type and row.tools_retired and not (row.limit_parts or row.limit_minutes)
        ),
        f"{_some(left_out, 'tool')} left out, whose whole use is not known": left_out,
    }
    return [plain(f"{_name(row)}: {note}.").plain for note, applies in notes.items() if applies]


def _name(row: TypeSavings) -> str:
    return row.tool_type or "(no type)"


def _some(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
