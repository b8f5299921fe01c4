"""Wear readings: wear.csv, a file of `replay --readings`, or the wear files of PHM 2010."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wearflow.datasets import phm2010
from wearflow.datasets.folder import find_table, natural_order
from wearflow.datasets.tool_names import spelt_as
from wearflow.errors import InputError
from wearflow.records.events import MAX_WEAR_UM
from wearflow.tables.lengths import no_unit_error, split_unit, um_per_unit
from wearflow.tables.table import Table, column_key, read_table

LEAST_WORST_UM = 1.0
"""Readings that all stay below this are millimetres under the wrong name."""

Readings = dict[str, dict[int, tuple[float, ...]]]
"""Tool, then cut, then µm for each flute; NaN for a flute that was not read. Cuts rise."""

_PLAINLY_WEAR = r"wear|vb|flute|tooth|edge"
_MEANT_AS_WEAR = re.compile(rf"(?=.*({_PLAINLY_WEAR}))(({_PLAINLY_WEAR}|flank|tool|max|mean)[_\d]*)+")
_NOT_WEAR = re.compile(
    r"(?!.*(wear|vb))(.*_)?(depth|dia|diameter|radius|feed|length|distance|overhang|stick_?out|run_?out"
    r"|stepover|pixel|roughness|ap|ae|fz|doc|woc|ra|rz)(_.*)?"
    r"|(.*_)?(limit|criterion|threshold|tolerance|uncertainty|error|std|stdev|sd|resolution)(_.*)?"
)

log = logging.getLogger(__name__)


def names_wear(name: str, unit: str) -> bool:
    """Whether a column is beyond doubt a reading, such as `VB (µm)`, wherever it stands."""
    stem, scale = split_unit(name)
    return bool(_MEANT_AS_WEAR.fullmatch(stem) and (scale or _ends_in_length(unit) or "wear" in stem))


def read_wear(path: Path, tools: Collection[str] = (), encoding: str | None = None) -> Readings:
    """`path` is a table of readings, or a dataset's folder. Rows and tools with no reading are left out.

    A tool that is one of `tools` in another letter case gets that spelling.
    """
    if not path.is_dir():
        return _read_file(path, tools, encoding)
    if wear_file := find_table(path, "wear"):
        return _read_file(wear_file, tools, encoding)
    if files := phm2010.wear_files(path):
        return {tool: cuts for file in files for tool, cuts in _read_file(file, tools, encoding).items()}
    raise InputError(
        f"{path}: wear.csv is missing; add it or wear.xlsx, with columns such as tool, cut and wear_um"
    )


def _read_file(path: Path, tools: Collection[str], encoding: str | None) -> Readings:
    phm_name = phm2010.WEAR_FILE.fullmatch(path.name)
    table = read_table(path, ["cut"] if phm_name else ["tool", "cut"], encoding)
    if phm_name and "tool" not in map(column_key, table.columns):
        return _readings(table, [phm_name[1].lower()] * len(table.rows), _wear_columns(table, 1.0))
    return _readings(table, spelt_as(table.names(table.find("tool")), tools), _wear_columns(table, None))


def _wear_columns(table: Table, usual_scale: float | None) -> dict[int, float]:
    """Each column of wear, with its µm per unit."""
    scales = {}
    for column in table.other_columns("tool", "cut"):
        stem = split_unit(table.columns[column])[0]
        if _NOT_WEAR.fullmatch(stem):
            continue
        # A column named just `flute` may well say which flute was read.
        meant = _MEANT_AS_WEAR.fullmatch(stem) and stem not in ("flute", "tooth", "edge")
        if not (meant or _ends_in_length(table.columns[column]) or _ends_in_length(table.unit(column))):
            continue
        if scale := um_per_unit(table, column) or usual_scale:
            scales[column] = scale
        elif table.holds_numbers(column):
            raise no_unit_error(table, column)
    if not scales:
        raise InputError(
            f"{table.path}, line {table.header_line}: no column is wear with a unit; "
            "end its name in _um or _mm, as in wear_um"
        )
    return scales


def _ends_in_length(text: str) -> bool:
    """False for `speed (mm/min)`."""
    return split_unit(column_key(text).rpartition("_")[2])[1] is not None


def _warn_of_doubtful_columns(table: Table, columns: list[int], wear_um: NDArray[np.float64]) -> None:
    """Any length counts as wear, but one with an unknown name must not outweigh the flutes unnoticed."""
    plain = np.array([bool(re.search(_PLAINLY_WEAR, column_key(table.columns[at]))) for at in columns])
    if plain.any():
        worst_um = np.fmax.reduce(wear_um[:, plain], axis=1, keepdims=True)
        for at in np.flatnonzero((wear_um > worst_um).any(axis=0)):
            name = table.columns[columns[at]]
            log.warning("%s: the column %r counts as wear; if it is not, remove it", table.path, name)


def _readings(table: Table, tools: list[str], scales: dict[int, float]) -> Readings:
    columns = sorted(scales, key=lambda column: natural_order(split_unit(table.columns[column])[0]))
    # Rounding makes 0.0571 mm the very number that 57.1 µm is.
    with np.errstate(over="ignore"):
        wear_um = np.round(table.numbers(columns) * [scales[column] for column in columns], 9)
    worst_um = np.nanmax(wear_um, initial=0.0)
    for wrong, problem in (
        (wear_um < 0, "wear cannot be negative; leave the cell empty where it was not read"),
        (
            wear_um > MAX_WEAR_UM,
            f"over {MAX_WEAR_UM / 1000:g} mm of wear; check the unit in the column's name",
        ),
        (
            (wear_um > 0) & (worst_um < LEAST_WORST_UM),
            f"no reading reaches {LEAST_WORST_UM:g} µm; if these are mm, end the column's name in _mm",
        ),
    ):
        if wrong.any():
            row, at = np.argwhere(wrong)[0].tolist()
            raise table.error(row, columns[at], problem)
    _warn_of_doubtful_columns(table, columns, wear_um)
    keys = zip(tools, table.cut_numbers(table.find("cut")), strict=True)
    rows = table.merge_repeats(keys, wear_um, columns)
    readings: Readings = {}
    for tool, cut in sorted(rows, key=lambda key: (natural_order(key[0]), key[1])):
        if not np.isnan(rows[tool, cut]).all():
            readings.setdefault(tool, {})[cut] = tuple(rows[tool, cut].tolist())
    return readings
