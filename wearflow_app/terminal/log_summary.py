"""A control's log as a table for people, with a row for each tool."""

from collections.abc import Collection, Iterable

from rich.table import Table

from wearflow.force.step import TOO_COARSE
from wearflow.records.results import WearRecord
from wearflow_app.terminal.tables import cell, make_table, plain


def summary_table(lines: Iterable[WearRecord], retired: Collection[str] = ()) -> Table:
    """`lines` are the records after each cut, in order. The tool that cut longest comes first."""
    tools: dict[str, list[WearRecord]] = {}
    for line in lines:
        tools.setdefault(line.tool, []).append(line)
    title = f"{sum(map(len, tools.values()))} cuts of {len(tools)} tools"
    table = make_table(title, ["tool"], ["parts", "cuts", "minutes", "load"], ["remarks"])
    for tool, records in sorted(tools.items(), key=lambda pair: -(pair[1][-1].used_minutes or 0)):
        last = records[-1]
        alerts = [f"{kind.replace('_', ' ')} at cut {r.cut}" for r in records for kind in r.alerts]
        coarse = 2 * sum(TOO_COARSE in record.notes for record in records) >= len(records)
        remarks = [
            *(["replaced"] if tool in retired else []),
            *alerts[:3],
            *([f"{len(alerts) - 3} more alerts"] if len(alerts) > 3 else []),
            *(["load too coarse to show wear"] if coarse and last.load_growth is None else []),
        ]
        table.add_row(
            plain(tool),
            cell(last.used_parts, "d"),
            str(last.cut),
            cell(last.used_minutes, ".1f"),
            cell(last.load_growth, "+.0%"),
            plain("; ".join(remarks)),
        )
    table.caption, table.caption_justify = (
        "Minutes are of cutting. Load is its growth over the tool's first cuts in this log. "
        "--json gives every cut.",
        "left",
    )
    return table
