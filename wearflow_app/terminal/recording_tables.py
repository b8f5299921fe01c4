"""A recording's cuts as tables for people."""

from collections.abc import Sequence

from rich.table import Table

from wearflow.records.samples import MeasuredCut
from wearflow_app.terminal.tables import make_table


def features_table(number: int, cut: MeasuredCut, channels: Sequence[str]) -> Table:
    gap = ", with a gap" if cut.missing_samples or cut.truncated else ""
    table = make_table(f"Cut {number}: {cut.start_s:.2f} to {cut.end_s:.2f} s{gap}", ["feature"], channels)
    table.columns[0].no_wrap = True
    table.add_row("role", *(cut.roles.get(channel, "") for channel in channels))
    for feature in dict.fromkeys(name.rpartition("__")[2] for name in cut.features):
        values = (cut.features.get(f"{channel}__{feature}") for channel in channels)
        table.add_row(feature, *("" if value is None else f"{value:.4g}" for value in values))
    return table
