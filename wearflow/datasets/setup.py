"""How a dataset was cut and sampled: dataset.toml and conditions.csv."""

import math
import re
import tomllib
from collections.abc import Collection
from pathlib import Path

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from wearflow.datasets.tool_names import spelt_as
from wearflow.errors import InputError, explain
from wearflow.recordings.recording import MIN_RATE_HZ
from wearflow.records.base import Conditions, Frozen
from wearflow.records.samples import MAX_RATE_HZ
from wearflow.tables.delimited import read_text
from wearflow.tables.table import column_key, read_table

_CONDITIONS: TypeAdapter[dict[str, float]] = TypeAdapter(Conditions)
_SPINDLE_SPEED = re.compile(r"(spindle_)?(speed_|n_)?rpm|spindle_speed(_1_min|_rev_min)?")


class Setup(Frozen):
    """The keys of dataset.toml."""

    model_config = ConfigDict(extra="forbid", strict=True)

    sample_rate_hz: float | None = Field(None, ge=MIN_RATE_HZ, le=MAX_RATE_HZ)
    spindle_rpm: float | None = Field(None, gt=0)
    flutes: int | None = Field(None, ge=1, le=200)


def read_setup(path: Path) -> Setup:
    try:
        values = tomllib.loads(read_text(path))
        for key in values:
            if key not in Setup.model_fields:
                raise InputError(f"{path}: unknown key {key!r}; the keys are {', '.join(Setup.model_fields)}")
        return Setup.model_validate(values)
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise InputError(f"{path}: {explain(error)}; write lines such as sample_rate_hz = 50000") from error


def read_conditions(path: Path, tools: Collection[str]) -> dict[str, dict[str, float]]:
    """Each tool's numeric conditions, under names as `column_key` spells them. Text columns are left out."""
    table = read_table(path, ["tool"])
    columns = [column for column in table.other_columns("tool") if table.holds_numbers(column)]
    names = [column_key(table.columns[column]) for column in columns]
    if "spindle_rpm" not in names:  # the tooth features look for this very name
        names = ["spindle_rpm" if _SPINDLE_SPEED.fullmatch(name) else name for name in names]
    values = table.numbers(columns)
    for at, name in enumerate(names):
        if names.count(name) > 1:
            raise InputError(f"{path}, line {table.header_line}: two columns are named {name!r}; rename one")
        wrong = np.isinf(values[:, at]) | ((values[:, at] <= 0) & (name == "spindle_rpm"))
        if wrong.any():
            raise table.error(int(wrong.argmax()), columns[at], "impossible; correct it, or leave it empty")
    merged = table.merge_repeats(spelt_as(table.names(table.find("tool")), tools), values, columns)
    try:
        return {
            tool: _CONDITIONS.validate_python(
                {
                    name: value
                    for name, value in sorted(zip(names, row.tolist(), strict=True))
                    if not math.isnan(value)
                }
            )
            for tool, row in merged.items()
        }
    except ValidationError as error:
        raise InputError(f"{path}: too many conditions, or too long a name: {explain(error)}") from error
