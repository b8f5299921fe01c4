"""What a file format hands over: named columns of numbers, before any is taken for a signal."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearflow.tables.table import column_key

Block = NDArray[np.float64]
"""Shape (columns, rows); NaN where a cell is empty."""

_SECONDS = {
    "s": 1.0,
    "sec": 1.0,
    "secs": 1.0,
    "seconds": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
    "min": 60.0,
}
_TIME = re.compile(
    r"(t|x_value|(elapsed_|relative_|date_?)?time(_?stamp)?|elapsed|zeit|tiempo|temps|tempo|(?=seconds))"
    rf"_?(?P<unit>{'|'.join(_SECONDS)})?"
)
_NOT_A_SIGNAL = re.compile(
    r"|unnamed_\d+|index(_level_\d+)?|samples?(_(no|number|index))?|row|cut|tool|date"
    r"|comments?|notes?|remarks?|(taco|tach|tacho|tachometer|keyphasor)(_.*|\d+)?"
)


@dataclass(frozen=True)
class Columns:
    """A new format needs only a function that returns this."""

    names: tuple[str, ...]
    read: Callable[[], Iterator[Block]]
    """Streams the rows from the first, anew at each call."""
    stated_rate_hz: float | None = None
    time_unit: str | None = None
    """Of the time column, where the format gives it apart from the column's name."""
    named: bool = True
    """False if the file has no header, and the names are made up."""


def is_time(name: str) -> bool:
    key = column_key(name)
    return bool(_TIME.fullmatch(key)) and key not in ("ts", "tms", "tmin", "t_min", "times")


def is_signal(name: str) -> bool:
    return not is_time(name) and not _NOT_A_SIGNAL.fullmatch(column_key(name))


def seconds_per_unit(time_name: str, unit: str | None) -> float | None:
    match = _TIME.fullmatch(column_key(time_name))
    return _SECONDS.get((match and match["unit"]) or column_key(unit or ""))
