"""Wear readings: wear.csv, a file of `replay --readings`, or the wear files of PHM 2010."""

import re
from pathlib import Path

import numpy as np

from wearflow.datasets import phm2010
from wearflow.datasets.folder import find_table, natural_order
from wearflow.errors import InputError
from wearflow.tables.table import Table, column_key, read_table

MAX_WEAR_UM = 10_000.0

Readings = dict[str, dict[int, tuple[float, ...]]]
"""Tool, then cut, then µm for each flute; NaN for a flute that was not read. Cuts rise."""

_UM_PER_UNIT = {"um": 1.0, "mm": 1000.0}
_MEANT_AS_WEAR = re.compile(r"(flank_)?(wear|vb|flute|tooth|edge)_?(max|mean)?_?\d*")
_NOT_WEAR = re.compile(r"(?!.*(wear|vb))(.*_)?(depth|diameter|feed|length|distance|ap|ae|fz|doc|ra|rz)_.*")


def read_wear(path: Path) -> Readings:
    """`path` is a table of readings, or a dataset's folder. Rows and tools with no reading are left out."""
    if not path.is_dir():
        return _read_file(path)
    if wear_file := find_table(path, "wear"):
        return _read_file(wear_file)
    if files := phm2010.wear_files(path):
        return {tool: cuts for file in files for tool, cuts in _read_file(file).items()}
    raise InputError(
        f"{path}: wear.csv is missing; add it or wear.xlsx, with columns such as tool, cut and wear_um"
    )


def _read_file(path: Path) -> Readings:
    phm_name = phm2010.WEAR_FILE.fullmatch(path.name)
    table = read_table(path, ["cut"] if phm_name else ["tool", "cut"])
    if phm_name and "tool" not in map(column_key, table.columns):
        return _readings(table, [phm_name[1].lower()] * len(table.rows), _wear_columns(table, "um"))
    return _readings(table, table.names(table.find("tool")), _wear_columns(table, None))


def _wear_columns(table: Table, usual_unit: str | None) -> dict[int, float]:
    """Each column of wear, with its µm per unit."""
    scales = {}
    header = f"{table.path}, line {table.header_line}"
    for column in table.other_columns("tool", "cut"):
        name = table.columns[column]
        key = column_key(name)
        unit = key.rpartition("_")[2]
        if unit in _UM_PER_UNIT and not _NOT_WEAR.fullmatch(key):
            scales[column] = _UM_PER_UNIT[unit]
        elif _MEANT_AS_WEAR.fullmatch(key) and usual_unit:
            scales[column] = _UM_PER_UNIT[usual_unit]
        elif (
            _MEANT_AS_WEAR.fullmatch(key)
            and table.holds_numbers(column)
            and key not in ("flute", "tooth", "edge")
        ):
            raise InputError(f"{header}: the column {name!r} has no unit; name it {name}_um or {name}_mm")
    if not scales:
        raise InputError(
            f"{header}: no column is wear with a unit; end its name in _um or _mm, as in wear_um"
        )
    return scales


def _readings(table: Table, tools: list[str], scales: dict[int, float]) -> Readings:
    columns = sorted(scales, key=lambda column: natural_order(column_key(table.columns[column])))
    # Rounding makes 0.0571 mm the very number that 57.1 µm is.
    with np.errstate(over="ignore"):
        wear_um = np.round(table.numbers(columns) * [scales[column] for column in columns], 9)
    for wrong, problem in (
        (wear_um < 0, "wear cannot be negative; leave the cell empty where it was not read"),
        (
            wear_um > MAX_WEAR_UM,
            f"over {MAX_WEAR_UM / 1000:g} mm of wear; check the unit in the column's name",
        ),
    ):
        if wrong.any():
            row, at = np.argwhere(wrong)[0].tolist()
            raise table.error(row, columns[at], problem)
    keys = zip(tools, table.cut_numbers(table.find("cut")), strict=True)
    rows = table.merge_repeats(keys, wear_um, columns)
    readings: Readings = {}
    for tool, cut in sorted(rows, key=lambda key: (natural_order(key[0]), key[1])):
        if not np.isnan(rows[tool, cut]).all():
            readings.setdefault(tool, {})[cut] = tuple(rows[tool, cut].tolist())
    return readings
