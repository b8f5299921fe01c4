"""Says what each column of a user's file was taken for, so that a wrong guess is seen."""

import logging
from collections.abc import Iterable

log = logging.getLogger("wearflow.columns")
"""The commands print this logger's lines. A notebook sees them at the level INFO."""

MAX_LISTED = 30


def listing(names: Iterable[str], most: int = MAX_LISTED) -> str:
    """Names in quotation marks, with nothing in them that a terminal would act on."""
    quoted = [repr(name[:200]) for name in dict.fromkeys(names)]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if quoted[most:] else "")


def describe(meanings: Iterable[tuple[str, str]]) -> str:
    """Pairs of a column and its meaning, as in `time: 'Time'; force: 'Fx', 'Fy'`."""
    names: dict[str, list[str]] = {}
    for name, meaning in meanings:
        names.setdefault(meaning, []).append(name)
    return "; ".join(f"{meaning}: {listing(own, 8)}" for meaning, own in names.items())


def say_columns(place: object, description: str) -> None:
    log.info("%s: %s", "".join(filter(str.isprintable, str(place))), description)
