"""conditions.csv: the cutting conditions of each tool, which may change with the cut or the operation."""

import math
import re
from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from wearflow.datasets.tool_names import spelt_as
from wearflow.errors import InputError, explain
from wearflow.records.base import Conditions
from wearflow.tables.table import Table, column_key, read_table
from wearflow.tables.wear_names import tells_wear

_CONDITIONS: TypeAdapter[dict[str, float]] = TypeAdapter(Conditions)
_SPINDLE_SPEED = re.compile(r"(spindle_)?(speed_|n_)?rpm|spindle_speed(_1_min|_rev_min)?")

_Changes = list[tuple[int, dict[str, float]]]
"""Conditions, each with the cut from which they hold. Cuts rise."""


@dataclass(frozen=True)
class ToolConditions:
    """One tool's rows."""

    path: Path
    changes: Mapping[str, _Changes]
    """By operation, in lower case; those under the empty name hold for every operation."""

    def lacks(self, operation: str) -> bool:
        """Whether other operations have rows, and this one has none."""
        return any(self.changes) and operation.casefold() not in self.changes

    def at(self, cut: int, operation: str | None) -> dict[str, float]:
        """An operation's own conditions go over those of the whole tool."""
        if operation is None and self.changes and "" not in self.changes:
            operation, *others = self.changes  # a lone one is a mere remark, as in `T1,slotting,0.1`
            if others:
                raise InputError(
                    f"{self.path}: gives conditions by operation, but cut {cut} names none; "
                    "add a column named operation to the signals or features"
                )
        conditions: dict[str, float] = {}
        for name in ("", (operation or "").casefold()):
            changes = self.changes.get(name, [])
            if passed := bisect_right(changes, cut, key=lambda change: change[0]):
                conditions |= changes[passed - 1][1]
        return conditions


def read_conditions(path: Path, tools: Collection[str], encoding: str | None) -> dict[str, ToolConditions]:
    """Numeric conditions, under names as `column_key` spells them. An empty cell changes nothing."""
    table = read_table(path, ["tool"], encoding, or_else=["operation"])
    others = table.other_columns("tool", "cut", "operation", "part")
    columns = [at for at in others if table.holds_numbers(at) and not tells_wear(table.columns[at])]
    table.say(dict.fromkeys(columns, "conditions"), ("tool", "cut", "operation"))
    names = _names(table, columns)
    values = table.numbers(columns)
    for at, name in enumerate(names):
        wrong = np.isinf(values[:, at]) | ((values[:, at] <= 0) & (name == "spindle_rpm"))
        if wrong.any():
            raise table.error(int(wrong.argmax()), columns[at], "impossible; correct it, or leave it empty")
    of_tools = table.has("tool")  # otherwise the rows hold for every tool
    keys = zip(
        spelt_as(table.group_names(table.find("tool")), tools) if of_tools else [""] * len(values),
        map(str.casefold, table.labels("operation")),
        [cut or 0 for cut in table.counts("cut")],
        strict=True,
    )
    rows = table.merge_repeats(keys, values, columns)
    found: dict[str, dict[str, _Changes]] = {}
    for tool, operation, cut in sorted(rows):
        changes = found.setdefault(tool, {}).setdefault(operation, [])
        row = zip(names, rows[tool, operation, cut].tolist(), strict=True)
        held = (changes[-1][1] if changes else {}) | {name: x for name, x in row if not math.isnan(x)}
        changes.append((cut, dict(sorted(held.items()))))
    try:
        _CONDITIONS.validate_python(dict(zip(names, np.nanmax(np.abs(values), 0, initial=0), strict=True)))
    except ValidationError as error:
        raise InputError(f"{path}: too many conditions, or one out of range: {explain(error)}") from error
    found = found if of_tools else dict.fromkeys(tools, found.get("", {}))
    return {tool: ToolConditions(path, changes) for tool, changes in found.items()}


def _names(table: Table, columns: list[int]) -> list[str]:
    names = [column_key(table.columns[column]) for column in columns]
    if "spindle_rpm" not in names:  # the tooth features look for this very name
        names = ["spindle_rpm" if _SPINDLE_SPEED.fullmatch(name) else name for name in names]
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f"{table.path}, line {table.header_line}: two columns are named {name!r}; rename one"
            )
    return names
