"""features.csv: cuts that were measured elsewhere."""

import hashlib
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wearflow.datasets.tool_names import spelt_alike
from wearflow.datasets.wear import names_wear
from wearflow.errors import InputError
from wearflow.records.samples import MAX_FEATURES
from wearflow.tables.table import read_table

MAX_NAME_LENGTH = 300

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeatureRows:
    """One tool's rows, in the order of its cuts."""

    cuts: tuple[int, ...]
    names: tuple[str, ...]
    values: NDArray[np.float64]

    def digest(self) -> str:
        return hashlib.sha256(repr((self.cuts, self.names)).encode() + self.values.tobytes()).hexdigest()

    def features(self) -> Iterator[tuple[int, dict[str, float]]]:
        for cut, row in zip(self.cuts, self.values, strict=True):
            yield cut, {name: x for name, x in zip(self.names, row.tolist(), strict=True) if math.isfinite(x)}


def read_features(path: Path) -> dict[str, FeatureRows]:
    table = read_table(path, ["tool", "cut"])
    columns = [column for column in table.other_columns("tool", "cut") if table.holds_numbers(column)]
    # A model that was handed the answer would score perfectly, and fail on the first unmeasured tool.
    for column in [at for at in columns if names_wear(table.columns[at], table.unit(at))]:
        log.warning("%s: the column %r is wear, so it is not used as a feature", path, table.columns[column])
        columns.remove(column)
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
    tools, numbered = table.names(table.find("tool")), table.cut_numbers(table.find("cut"))
    keys = zip(spelt_alike(tools, numbered), numbered, strict=True)
    rows = table.merge_repeats(keys, table.numbers(columns), columns)
    cuts: dict[str, list[int]] = {}
    for tool, cut in sorted(rows):
        cuts.setdefault(tool, []).append(cut)
    return {
        tool: FeatureRows(tuple(numbers), names, np.array([rows[tool, cut] for cut in numbers]))
        for tool, numbers in cuts.items()
    }
