"""What a file format hands over: named columns of numbers, before any is taken for a signal."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.tables.table import column_key

Block = NDArray[np.float64]
"""Shape (columns, rows); NaN where a cell is empty."""

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
}
_TIME = re.compile(
    r"(t|x_value|(elapsed_|relative_|date_?)?time(_?stamp)?|elapsed|zeit|tiempo|temps|tempo|(?=seconds))"
    rf"_?(?P<unit>{'|'.join(_SECONDS)})?"
)
_MENTIONS_TIME = re.compile(r"(.*_)?(time|timestamp|\w*zeit)(_.*|\d+)?")
_NOT_A_SIGNAL = re.compile(
    r"|unnamed_\d+|index(_level_\d+)?|samples?(_(no|number|index))?|row|idx|n[or]|scan|cut|operation|part|tool|date"
    r"|comments?|notes?|remarks?|(taco|tach|tacho|tachometer|keyphasor)(_.*|\d+)?"
    r"|(flank_|tool_)?wear(_[um]m)?|(vb|flute)_?(max|\d*)_[um]m"  # the answer must not pass for a signal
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
    picked: tuple[int, ...] = ()
    """The columns that were asked for by name, in that order. They count whether or not they are signals."""


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Letter case and padding are forgiven, unless they tell two names apart."""
    exact = [at for at, other in enumerate(names) if other and other == name.strip()]
    loose = name.casefold().split()
    return exact or [at for at, other in enumerate(names) if loose and other.casefold().split() == loose]


def pick(path: Path, names: Mapping[int, str], channels: Sequence[str]) -> list[int]:
    """The positions of `channels` among `names`."""
    positions, picked = list(names), []
    for name in channels:
        hits = matches(name, list(names.values()))
        if not hits:
            raise unknown_channel(path, name, filter(None, names.values()))
        if len(hits) > 1:
            raise InputError(f"{path}: two columns are named {name!r}; rename one")
        picked.append(positions[hits[0]])
    return list(dict.fromkeys(picked))


def columns_to_read(
    path: Path, names: Mapping[int, str], channels: Sequence[str]
) -> tuple[dict[int, str], tuple[int, ...]]:
    """The times and either the signals or `channels`, by position; and `Columns.picked` for these."""
    picked = pick(path, names, channels)
    wanted = {
        at: name
        for at, name in names.items()
        if is_time(name) or (at in picked if picked else is_signal(name))
    }
    return wanted, tuple(map(list(wanted).index, picked))


def unknown_channel(path: Path, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"{path}: no channel of numbers is named {name!r}; choose among {listing(known)}")


def listing(names: Iterable[str]) -> str:
    quoted = list(map(repr, dict.fromkeys(names)))
    return ", ".join(quoted[:30]) + (f" and {len(quoted) - 30} more" if quoted[30:] else "")


def is_time(name: str) -> bool:
    key = column_key(name)
    return bool(_TIME.fullmatch(key)) and key not in ("th", "t_h", "ts", "tms", "tmin", "t_min", "times")


def mentions_time(name: str) -> bool:
    """Such as `Test time (s)`, which is a clock only if its values run like one."""
    return bool(_MENTIONS_TIME.fullmatch(column_key(name)))


def is_signal(name: str) -> bool:
    return not is_time(name) and not _NOT_A_SIGNAL.fullmatch(column_key(name))


def seconds_per_unit(time_name: str, unit: str | None) -> float | None:
    # The µ of a file in a Windows code page is unreadable as UTF-8, and must not leave a bare s behind.
    key, unit = (column_key(text.replace("\ufffd", "u")) for text in (time_name, unit or ""))
    match = _TIME.fullmatch(key)
    return _SECONDS.get((match["unit"] if match else key.rpartition("_")[2]) or "") or _SECONDS.get(unit)
