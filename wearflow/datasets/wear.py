"""Wear readings: wear.csv, a file of `replay --readings`, or the wear files of PHM 2010."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wearflow.datasets import phm2010
from wearflow.datasets.folder import find_table, natural_order
from wearflow.datasets.setup import read_setup
from wearflow.datasets.tool_names import spelt_as
from wearflow.errors import InputError
from wearflow.recordings.columns import pick
from wearflow.records.events import MAX_WEAR_UM
from wearflow.tables.lengths import no_unit_error, split_unit, um_per_unit
from wearflow.tables.meanings import listing
from wearflow.tables.table import Table, column_key, read_table
from wearflow.tables.wear_names import is_flank_wear, may_be_flank_wear

LEAST_WORST_UM = 1.0
"""Readings that all stay below this are millimetres under the wrong name."""

Readings = dict[str, dict[int, tuple[float, ...]]]
"""Tool, then cut, then µm for each flute; NaN for a flute that was not read. Cuts rise."""

_FLUTE = re.compile(r"(flute|tooth|edge|blade|insert|schneide|zahn)(_(no|nr|number|id|index))?")


def read_wear(path: Path, tools: Collection[str] = (), encoding: str | None = None) -> Readings:
    """`path` is a table of readings, or a dataset's folder. Rows and tools with no reading are left out.

    So is a reading at cut 0, of the tool when it was new. A tool that is one of `tools` in another letter
    case gets that spelling.
    """
    if not path.is_dir():
        return _read_file(path, tools, encoding, ())
    setup = read_setup(path, encoding)
    files = [wear_file] if (wear_file := find_table(path, "wear")) else phm2010.wear_files(path)
    if not files:
        raise InputError(
            f"{path}: wear.csv is missing; add it or wear.xlsx, with columns such as tool, cut and wear_um"
        )
    read = (_read_file(file, tools, setup.encoding, setup.wear_columns) for file in files)
    return {tool: cuts for readings in read for tool, cuts in readings.items()}


def _read_file(path: Path, tools: Collection[str], encoding: str | None, given: Sequence[str]) -> Readings:
    phm_name = phm2010.WEAR_FILE.fullmatch(path.name)
    table = read_table(path, ["cut"] if phm_name else ["tool", "cut"], encoding)
    if phm_name and not table.has("tool"):
        names, usual_scale = [phm_name[1].lower()] * len(table.rows), 1.0
    else:
        names, usual_scale = spelt_as(table.group_names(table.find("tool")), tools), None
    columns = pick(path, table.columns, given) or _wear_columns(table)
    columns.sort(key=lambda column: natural_order(split_unit(table.columns[column])[0]))
    flute = _flute_column(table, columns)
    table.say(
        dict.fromkeys(columns, "flank wear") | ({} if flute is None else {flute: "flute"}), ("tool", "cut")
    )
    flutes = [""] * len(names) if flute is None else table.text(flute)
    wear_um = _wear_um(table, columns, usual_scale)
    read = {name for name, row in zip(flutes, wear_um, strict=True) if not np.isnan(row).all()} or {""}
    cuts = table.cut_numbers(table.find("cut"), least=0, grouped=flute is not None)
    keys = zip(names, cuts, *([] if flute is None else [flutes]), strict=True)
    rows = table.merge_repeats(keys, wear_um, columns)

    unread, readings = np.full(len(columns), np.nan), Readings()
    each_flute = [()] if flute is None else [(name,) for name in sorted(read, key=natural_order)]
    for tool, cut in sorted(
        set(zip(names, cuts, strict=True)), key=lambda key: (natural_order(key[0]), key[1])
    ):
        row = np.concatenate([rows.get((tool, cut, *name), unread) for name in each_flute])
        if cut and not np.isnan(row).all():
            readings.setdefault(tool, {})[cut] = tuple(row.tolist())
    return readings


def _wear_columns(table: Table) -> list[int]:
    """Only those that are plainly flank wear. Where another may be too, or none is, the user is asked."""
    others = table.other_columns("tool", "cut")
    plain = [at for at in others if is_flank_wear(table.columns[at]) and _may_hold_wear(table, at)]
    numeric = [at for at in others if at not in plain and table.holds_numbers(at)]
    doubtful = [at for at in numeric if may_be_flank_wear(table.columns[at]) and _is_length(table, at)]
    if plain and not doubtful:
        return plain
    found = listing(table.columns[at] for at in doubtful or numeric or others)
    cause = (
        f"is {found} flank wear?"
        if doubtful
        else f"no column is plainly flank wear, among {found or 'none'}."
    )
    raise InputError(
        f"{table.path}, line {table.header_line}: {cause} Give the columns of flank wear names like vb_um or "
        "flute1_mm, and take the word wear out of the others; or in a dataset, list them in dataset.toml, "
        'as in wear_columns = ["A (mm)", "B (mm)"]'
    )


def _may_hold_wear(table: Table, column: int) -> bool:
    """False for a column such as `wear` that holds words, such as `high`."""
    return _is_length(table, column) or table.holds_numbers(column)


def _is_length(table: Table, column: int) -> bool:
    return any(split_unit(text)[1] for text in (table.columns[column], table.unit(column)))


def _flute_column(table: Table, wear_columns: list[int]) -> int | None:
    """The column that says which flute a row is of, in a table with a row a flute."""
    others = (at for at in table.other_columns("tool", "cut") if at not in wear_columns)
    return next((at for at in others if _FLUTE.fullmatch(column_key(table.columns[at]))), None)


def _wear_um(table: Table, columns: list[int], usual_scale: float | None) -> NDArray[np.float64]:
    scales = [um_per_unit(table, column) or usual_scale or 0.0 for column in columns]
    if not all(scales):
        raise no_unit_error(table, columns[scales.index(0.0)])
    # Rounding makes 0.0571 mm the very number that 57.1 µm is.
    with np.errstate(over="ignore"):
        wear_um = np.round(table.numbers(columns) * scales, 9)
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
    return wear_um
