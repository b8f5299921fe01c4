"""A replay as the DataFrames that are drawn."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from wearflow.records.results import Alert, WearRecord
from wearflow.replays.results import ToolReplay, all_raised, in_order

_FIRST = ("tool", "cut", "start_s", "end_s", "time_s", "operation", "state", "kind", "wear_um", "cause")
_NUMBERS = ("_um", "_um2", "_px", "_s", "_minutes", "_cuts", "_parts", "_growth")


def table_of(lines: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> pd.DataFrame:
    """A command's JSON lines, with NaN for a number that is null. With no line, it has these `columns`."""
    rows = list(lines)
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(columns))
    unknown = [name for name in table.columns if name.endswith(_NUMBERS) and table[name].isna().all()]
    return table.astype(dict.fromkeys(unknown, float)).copy()  # or it is left in as many pieces as columns


def lines_table(tools: Sequence[ToolReplay]) -> pd.DataFrame:
    lines = (line.fields() for line in in_order(tools))
    return _telling_first(table_of(lines, [*WearRecord.model_fields, "start_s", "end_s"]))


def alerts_table(tools: Sequence[ToolReplay]) -> pd.DataFrame:
    alerts = (raised.fields() for raised in all_raised(tools))
    return _telling_first(table_of(alerts, [*Alert.model_fields, "time_s"]))


def _telling_first(table: pd.DataFrame) -> pd.DataFrame:
    """A notebook shows only the first and last columns."""
    return table[[name for name in dict.fromkeys([*_FIRST, *table.columns]) if name in table]]
