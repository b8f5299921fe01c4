"""What a column's name and unit say about it. Whether it is a clock is for its values to settle."""

import re
from functools import lru_cache

from wearflow.recordings.columns import Column
from wearflow.tables.table import column_key
from wearflow.tables.wear_names import tells_wear

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
}
_TIME = re.compile(
    r"(t(?!_?h$|_?min$|m?s$)|x_value|(elapsed_|relative_|date_?)?time(?!s$)(_?stamp)?|elapsed|zeit|tiempo"
    rf"|temps|tempo|(?=seconds))_?(?P<unit>{'|'.join(_SECONDS)})?"
)
_MENTIONS_TIME = re.compile(r"(.*_)?(time|timestamp|\w*zeit)(_.*|\d+)?")
_NO_SIGNAL = {
    "an index": re.compile(r"|unnamed_\d+|index_level_\d+"),
    "label": re.compile(r"cut|operation|part|cutting_s|tool|date|comments?|notes?|remarks?"),
    "a tachometer": re.compile(r"(taco|tach|tacho|tachometer|keyphasor)(_.*|\d+)?"),
}


@lru_cache(maxsize=4096)
def is_time(name: str) -> bool:
    """Whether the name is `Time`, `t`, `time_ms` or the like. A bare T is as often a torque."""
    return name != "T" and bool(_TIME.fullmatch(column_key(name)))


@lru_cache(maxsize=4096)
def may_be_time(column: Column) -> bool:
    """Such as `Test time`, `T`, or any column in seconds."""
    mentioned = (
        column.name == "T" or is_time(column.name) or _MENTIONS_TIME.fullmatch(column_key(column.name))
    )
    return bool(mentioned or seconds_per_unit(column))


@lru_cache(maxsize=4096)
def why_no_signal(name: str) -> str | None:
    """What the column is, if its name alone says that it is no signal."""
    key = column_key(name)
    found = (meaning for meaning, names in _NO_SIGNAL.items() if names.fullmatch(key))
    return "wear" if tells_wear(name) else next(found, None)


def seconds_per_unit(column: Column) -> float | None:
    """None if the column has no unit of time."""
    if column.kind == "date":
        return 1.0
    key = column_key(column.name)
    match = _TIME.fullmatch(key)
    in_name = match["unit"] if match else key.rpartition("_")[2] if _MENTIONS_TIME.fullmatch(key) else None
    return _SECONDS.get(in_name or "") or seconds_in(column.unit)


def seconds_in(unit: str) -> float | None:
    return _SECONDS.get(column_key(unit))
