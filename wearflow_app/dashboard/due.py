"""Which tools must be prepared for the coming shift. One whose life is unknown is never passed as fine."""

import math
from typing import Literal, NamedTuple

from wearflow_app.dashboard.rows import ToolRow

When = Literal["now", "due", "perhaps", "next_use", "unknown", "idle", "later"]
"""`perhaps` is due at the low end of its interval. `next_use` and `idle` have not cut lately, and the first
of those is in `warning`."""

NOT_LISTED = ("idle", "later")


class Due(NamedTuple):
    when: When
    in_minutes: int | None = None
    """Of the machine's working time, if it goes on at its recent pace; rounded down."""
    cutters: int = 1
    """How many the shift will take, if each lasts as long as this one."""


def due(row: ToolRow, cuts_an_hour: float | None, shift_hours: float) -> Due:
    """Cuts are the unit, as the minutes that are left are those cuts at the tool's recent length of a cut."""
    record = row.record
    if row.state in ("broken", "worn_out"):
        left, lowest = 0.0, 0.0
    elif row.state == "retired" or record.remaining_cuts is None or cuts_an_hour is None:
        return Due("unknown")
    else:
        left = max(record.remaining_cuts, 0.0)
        lowest = left if record.remaining_low_cuts is None else max(record.remaining_low_cuts, 0.0)
    needed = (cuts_an_hour or 0.0) * shift_hours
    if left <= needed:
        life = _life_in_cuts(row, left)
        cutters = max(math.ceil((needed - left) / life), 1) if life >= 1 else 1
        if cuts_an_hour and left:
            return Due("due", _minutes(left / cuts_an_hour), cutters)
        return Due("now", 0, cutters)
    if cuts_an_hour and lowest <= needed:
        return Due("perhaps", _minutes(lowest / cuts_an_hour))
    if not _is_trusted(row):
        return Due("unknown")
    if not cuts_an_hour:
        return Due("next_use" if row.state == "warning" else "idle")
    return Due("later")


def _life_in_cuts(row: ToolRow, left: float) -> float:
    """0 where it says nothing of the next cutter's. Only its minutes count a tool's age when first seen."""
    record = row.record
    if row.state == "broken" or record.age_unknown:
        return 0.0
    if record.used_minutes and record.remaining_minutes and left:
        return left * (1 + record.used_minutes / record.remaining_minutes)
    return record.cut + left


def _is_trusted(row: ToolRow) -> bool:
    """Whether its forecast can keep a tool off the list. A `warning` may hide what would make it unknown."""
    record = row.record
    if row.state != "warning":
        return row.state == "ok"
    return record.open_alerts == ("wear_warning",) and not (row.troubles or record.out_of_range)


def _minutes(hours: float) -> int:
    """No finer than a pace is known, so that the list holds still."""
    minutes = round(60 * hours)
    return minutes - minutes % (1 if minutes < 10 else 5 if minutes < 60 else 15)
