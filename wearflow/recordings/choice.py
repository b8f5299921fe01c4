"""Which of a file's columns is the time, and which are signals. The same rules serve every format."""

from dataclasses import dataclass
from pathlib import Path

from wearflow.errors import InputError
from wearflow.recordings.clocks import find_clocks
from wearflow.recordings.columns import Columns, ReadOptions, matches, pick
from wearflow.recordings.names import may_be_time, why_no_signal
from wearflow.tables.meanings import listing


@dataclass(frozen=True)
class Choice:
    """Columns go by their position."""

    names: list[str]
    time: int | None
    time_is_clock: bool
    """False if it only counts the rows."""
    signals: list[int]
    """In order, with the lines last."""
    asked: set[int]
    """Those that the user named."""
    left_out: dict[int, str]
    """What each of the others is."""


def choose_columns(path: Path, columns: Columns, options: ReadOptions) -> Choice:
    readable = [at for at, column in enumerate(columns.columns) if column.kind in ("number", "date")]
    looked_at = [at for at in readable if not why_no_signal(columns.columns[at].name)]
    if not looked_at:
        looked_at = readable
    head = dict(zip(looked_at, columns.head(looked_at), strict=True)) if looked_at else {}
    time, counting = find_clocks(columns, head)
    if options.time_column is not None:
        time = _given_time(path, columns, options.time_column)
    if not columns.named and len(readable) == 1 and options.time_column is None:
        time, counting = None, []  # a lone column can only be the signal
    # Made-up names go by position, so that a dead channel does not rename the others.
    names = [
        column.name if columns.named or at == time else f"channel_{at + (time != 0)}"
        for at, column in enumerate(columns.columns)
    ]

    left_out = {}
    for at, column in enumerate(columns.columns):
        if at in counting:
            left_out[at] = "a clock" if may_be_time(column) else "a counter"
        elif meaning := why_no_signal(column.name) or (None if column.kind == "number" else "text"):
            left_out[at] = meaning
    pickable = ["" if columns.columns[at].kind in ("text", "label") else n for at, n in enumerate(names)]
    picked = list(columns.picked) or pick(path, pickable, options.channels)
    found = (at for name in options.lines for at in matches(name, pickable))  # gating reports a wrong name
    lines = [at for at in dict.fromkeys(found) if at not in picked]
    usual = [at for at in range(len(names)) if at not in left_out and at != time and at not in lines]
    signals = (picked or usual) + lines
    left_out = {at: left_out.get(at, "not chosen") for at in range(len(names)) if at not in (*signals, time)}
    is_clock = time is not None and bool(
        options.time_column or not columns.named or may_be_time(columns.columns[time])
    )
    return Choice(names, time, is_clock, signals, {*picked, *lines}, left_out)


def _given_time(path: Path, columns: Columns, given: str) -> int | None:
    places = [str(at + 1) for at in range(len(columns.columns))]
    hits = matches(given, columns.names) or matches(given, places)
    if not hits and given.strip().casefold() == "none":
        return None
    if not hits or columns.columns[hits[0]].kind not in ("number", "date"):
        known = (column.name for column in columns.columns if column.kind in ("number", "date"))
        raise InputError(
            f"{path}: no column of numbers or ISO times is named {given!r}; "
            f"as the time column, choose among {listing(known)}, or none"
        )
    return hits[0]
