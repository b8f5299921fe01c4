"""Telling a mistyped name from a new one."""

import difflib
import re
from collections.abc import Collection, Iterable

from wearflow.errors import InputError


def twin(name: str, known: Iterable[str]) -> str | None:
    """A known name that differs only in letter case, spaces, punctuation or leading zeros."""
    return min((other for other in known if other != name and _pieces(other) == _pieces(name)), default=None)


def misspelling(name: str, known: Collection[str]) -> str | None:
    """A known name with the same numbers and nearly the same letters. `mill-3` beside `mill-2` is new."""
    alike = [other for other in known if other != name and _numbers(other) == _numbers(name)]
    return twin(name, alike) or _closest(name, alike, cutoff=0.8)


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    nearest = twin(name, known) or _closest(name, known, cutoff=0.6)
    return f" Did you mean {nearest}?" if nearest else ""


def check_tool_type(tool_type: str | None, known: Collection[str]) -> None:
    """Refuses a mistyped tool type, which would get the general model and limit with nothing to show it."""
    if tool_type is not None and known and tool_type not in known:
        raise InputError(
            f"The settings have no tool type {tool_type}; they have {', '.join(known)}."
            + suggestion(tool_type, known)
        )


def _closest(name: str, known: Iterable[str], cutoff: float) -> str | None:
    folded = {other.casefold(): other for other in sorted(known)}
    matches = difflib.get_close_matches(name.casefold(), folded, 1, cutoff)
    return folded[matches[0]] if matches else None


def _pieces(name: str) -> list[str]:
    return [piece.lstrip("0") for piece in re.findall(r"\d+|[^\W\d_]+", name.casefold())] or [name]


def _numbers(name: str) -> list[str]:
    return [number.lstrip("0") for number in re.findall(r"\d+", name)]
