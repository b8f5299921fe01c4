"""features.csv: cuts that were measured elsewhere."""

import hashlib
import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wearflow.datasets.tool_names import spelt_alike
from wearflow.errors import InputError
from wearflow.records.samples import MAX_CUTTING_S, MAX_FEATURES
from wearflow.tables.table import Table, read_table
from wearflow.tables.wear_names import tells_wear

MAX_NAME_LENGTH = 300
PLACE_IN_RECORDING = ("start_s", "end_s", "missing_samples", "truncated")
"""What `wearflow.features` gives beside the features. A model that read them would only tell the time."""

_Key = tuple[str, int]
"""A tool and a cut."""
_Cell = TypeVar("_Cell")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeatureRows:
    """One tool's rows, in the order of its cuts."""

    cuts: tuple[int, ...]
    names: tuple[str, ...]
    values: NDArray[np.float64]
    operations: tuple[str | None, ...]
    parts: tuple[int | None, ...]
    cutting_s: tuple[float | None, ...]
    units: dict[str, str]
    """By channel, in the order of `names`; empty where the table gives none."""

    def digest(self) -> str:
        said = (self.cuts, self.names, self.operations, self.parts, self.cutting_s, self.units)
        return hashlib.sha256(repr(said).encode() + self.values.tobytes()).hexdigest()

    def without(self, names: Collection[str]) -> Self:
        kept = [at for at, name in enumerate(self.names) if name not in names]
        channels = {_channel(self.names[at]) for at in kept}
        units = {channel: unit for channel, unit in self.units.items() if channel in channels}
        return replace(
            self, names=tuple(self.names[at] for at in kept), values=self.values[:, kept], units=units
        )

    def features(self, row: int) -> dict[str, float]:
        values = self.values[row].tolist()
        return {name: x for name, x in zip(self.names, values, strict=True) if math.isfinite(x)}


def read_features(path: Path, encoding: str | None) -> dict[str, FeatureRows]:
    table = read_table(path, ["tool", "cut"], encoding)
    labels = ("tool", "cut", "operation", "part", "cutting_s", *PLACE_IN_RECORDING)
    columns = [column for column in table.other_columns(*labels) if table.holds_numbers(column)]
    # A model that was handed the answer would score perfectly, and fail on the first unmeasured tool.
    for column in [at for at in columns if tells_wear(table.columns[at])]:
        log.warning("%s: the column %r is wear, so it is not used as a feature", path, table.columns[column])
        columns.remove(column)
    table.say(dict.fromkeys(columns, "features"), labels)
    columns.sort(key=table.columns.__getitem__)
    names = tuple(table.columns[column] for column in columns)
    header = f"{path}, line {table.header_line}"
    if not names:
        raise InputError(
            f"{header}: no column beside tool and cut holds numbers; add a row of features a cut"
        )
    if len(names) > MAX_FEATURES or max(map(len, names)) > MAX_NAME_LENGTH:
        raise InputError(
            f"{header}: keep to {MAX_FEATURES} features, with names of {MAX_NAME_LENGTH} characters"
        )
    tools, numbered = table.group_names(table.find("tool")), table.cut_numbers(table.find("cut"))
    keys = list(zip(spelt_alike(tools, numbered), numbered, strict=True))
    rows = table.merge_repeats(keys, table.numbers(columns), columns)
    operations = _by_cut(table, keys, "operation", [name or None for name in table.labels("operation")])
    parts = _by_cut(table, keys, "part", table.counts("part"))
    cutting_s = _by_cut(table, keys, "cutting_s", _cutting_s(table))
    units: dict[str, str] = {}
    for name, column in zip(names, columns, strict=True):
        units[_channel(name)] = units.get(_channel(name)) or table.unit(column).strip("[]()")
    found = {}
    for tool, group in groupby(sorted(rows), key=lambda key: key[0]):
        own = list(group)
        found[tool] = FeatureRows(
            cuts=tuple(cut for _, cut in own),
            names=names,
            values=np.array([rows[key] for key in own]),
            operations=tuple(map(operations.get, own)),
            parts=tuple(map(parts.get, own)),
            cutting_s=tuple(map(cutting_s.get, own)),
            units=units,
        )
    return found


def _channel(feature: str) -> str:
    """`force_x` of `force_x__rms`. A feature with no such prefix is its own channel."""
    return (feature.rpartition("__")[0] or feature)[:200]


def _cutting_s(table: Table) -> list[float | None]:
    if not table.has("cutting_s"):
        return [None] * len(table.rows)
    seconds = table.numbers([column := table.find("cutting_s")])[:, 0]
    if (wrong := (seconds < 0) | (seconds > MAX_CUTTING_S)).any():
        raise table.error(int(wrong.argmax()), column, "impossible; give the seconds that this one cut took")
    return [None if math.isnan(value) else value for value in seconds.tolist()]


def _by_cut(table: Table, keys: list[_Key], name: str, cells: Sequence[_Cell | None]) -> dict[_Key, _Cell]:
    found: dict[_Key, _Cell] = {}
    for row, (key, cell) in enumerate(zip(keys, cells, strict=True)):
        if cell is not None and found.setdefault(key, cell) != cell:
            raise table.error(row, table.find(name), f"{key} is also on an earlier line, with another value")
    return found
