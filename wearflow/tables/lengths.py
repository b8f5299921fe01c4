"""The unit of a column of lengths, from its name or from the row of units under it."""

import re

from wearflow.errors import InputError
from wearflow.tables.numbers import is_missing
from wearflow.tables.table import Table, column_key

_WITH_UNIT = re.compile(
    r"((?P<before>.*)_)?((?P<um>um|microns?|micromet(er|re)s?)|mm|millimet(er|re)s?)"
    r"(_(per_)?(px|pixel))?(?P<after>(_.*)?)"
)


def split_unit(name: str) -> tuple[str, float | None]:
    """`VB (mm) flute 1` is `vb_flute_1`, with 1000 µm a unit."""
    key = column_key(name)
    if not (match := _WITH_UNIT.fullmatch(key)):
        return key, None
    rest = (match["before"] or "").removesuffix("_in") + match["after"]
    return rest.strip("_"), 1.0 if match["um"] else 1000.0


def um_per_unit(table: Table, column: int) -> float | None:
    """None if neither the name nor the row of units gives a unit."""
    name, unit = table.columns[column], table.unit(column)
    named = split_unit(name)[1]
    if is_missing(unit.strip("[]()")):
        return named
    rest, below = split_unit(unit)
    if rest or not below:
        raise table.unit_error(column, f"{unit[:40]!r} is neither µm nor mm; give the values in one of these")
    if named and named != below:
        raise table.unit_error(column, f"the unit {unit!r} is not the one in the name; correct one of them")
    return below


def no_unit_error(table: Table, column: int) -> InputError:
    name = table.columns[column]
    return InputError(
        f"{table.path}, line {table.header_line}: the column {name!r} has no unit; "
        f"name it {name}_um or {name}_mm"
    )
