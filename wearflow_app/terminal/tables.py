"""Cuts and tools as tables for people."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from wearflow.records.results import WearRecord
from wearflow.records.samples import MeasuredCut

INSPECTION_FIELDS = (
    *("wear_class", "class_probabilities", "area_px", "area_um2"),
    *("vb_mean_px", "vb_max_px", "vb_mean_um", "vb_max_um", "problem"),
)


def cell(number: float | None, form: str) -> str:
    return "–" if number is None else format(number, form)


def plain(text: str, style: str = "") -> Text:
    """Users' names as text: neither markup nor terminal codes."""
    return Text("".join(c if c.isprintable() or c == "\n" else "?" for c in text), style)


def make_table(
    title: str, words: Sequence[str], numbers: Sequence[str], remarks: Sequence[str] = ()
) -> Table:
    columns = [
        *(Column(name, overflow="fold") for name in words),
        *(Column(name, justify="right", overflow="fold") for name in numbers),
        *(Column(name) for name in remarks),
    ]
    return Table(
        *columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, min_width=min(len(title), 80)
    )


def _wear_cells(record: WearRecord) -> list[str]:
    if record.wear_um is None:
        return ["unknown", ""]
    return [f"{record.wear_um:.0f}", f"{record.wear_low_um:.0f}–{record.wear_high_um:.0f}"]


def features_table(number: int, cut: MeasuredCut, channels: Sequence[str]) -> Table:
    gap = ", with a gap" if cut.missing_samples or cut.truncated else ""
    table = make_table(f"Cut {number}: {cut.start_s:.2f} to {cut.end_s:.2f} s{gap}", ["feature"], channels)
    table.columns[0].no_wrap = True
    for feature in dict.fromkeys(name.rpartition("__")[2] for name in cut.features):
        values = (cut.features.get(f"{channel}__{feature}") for channel in channels)
        table.add_row(feature, *("" if value is None else f"{value:.4g}" for value in values))
    return table


def history_table(tool: str, records: Sequence[WearRecord]) -> Table:
    limit = f", limit {records[-1].limit_um:.0f} µm" if records and records[-1].limit_um else ""
    numbers = ["cut", "wear, µm", "90%", "cuts left", "90%", "load"]
    table = make_table(f"Tool {tool}{limit}", [], numbers, ["state", "alerts and notes"])
    said: tuple[str, ...] = ()
    for record in records:
        left = (
            ""
            if record.remaining_cuts is None
            else f"{record.remaining_low_cuts:.0f}–{record.remaining_high_cuts:.0f}"
        )
        read = [] if record.measured_um is None else [f"Read {record.measured_um:.0f} µm."]
        remarks = [
            *map(str.upper, record.alerts),
            *read,
            *(note for note in record.notes if note not in said),
        ]
        cells = [cell(record.remaining_cuts, ".0f"), left, cell(record.load_growth, "+.0%"), record.state]
        table.add_row(str(record.cut), *_wear_cells(record), *cells, " ".join(remarks))
        said = record.notes
    return table


def shop_table(records: Sequence[WearRecord]) -> Table:
    table = make_table("A simulated shop", ["tool"], ["cut", "wear, µm", "90%", "cuts left"], ["state", ""])
    for record in records:
        bar = "█" * min(12, round((record.wear_um or 0) / 20))
        left = cell(record.remaining_cuts, ".0f")
        table.add_row(record.tool, str(record.cut), *_wear_cells(record), left, record.state, bar)
    return table


def inspections_table(lines: Sequence[Mapping[str, Any]], unit: str) -> Table:
    table = make_table(
        "", ["file", "class"], ["area, px", f"VB mean, {unit}", f"VB max, {unit}"], ["problem"]
    )
    for line in lines:
        widths = (cell(line[f"vb_{which}_{unit.replace('µ', 'u')}"], ".1f") for which in ("mean", "max"))
        table.add_row(
            line["file"], line["wear_class"] or "–", cell(line["area_px"], "d"), *widths, line["problem"]
        )
    return table
