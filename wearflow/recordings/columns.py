"""What a file format hands over: named columns of numbers, before any is taken for a signal."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.tables.meanings import listing
from wearflow.tables.numbers import is_missing

BLOCK_ROWS = 65_536

Block = NDArray[np.float64]
"""Shape (columns, rows); NaN where a cell is empty."""

Kind = Literal["number", "date", "flag", "label", "text"]
"""A date is read as seconds, a flag as 0 or 1, and a label as its code in `Labels`. Text is not read."""

_BRACKETED = re.compile(r"[\[(]([^\[(]+)[\])]$")


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file, in place of a guess."""

    channels: Sequence[str] = ()
    """The signals, in order; all that the file has if empty."""
    lines: Sequence[str] = ()
    """Columns that are read beside the signals, such as a gate."""
    time_column: str | None = None
    """Its name, or its place from 1, or `none`."""
    header_row: int | None = None
    """The line of a text file that has the names, from 1; 0 if none has."""
    encoding: str | None = None


@dataclass(frozen=True)
class Column:
    name: str
    stated_unit: str = ""
    kind: Kind = "number"

    @property
    def unit(self) -> str:
        """The one that the file states, or else the one in brackets after the name."""
        match = _BRACKETED.search(self.name)
        return self.stated_unit or (match[1].strip() if match else "")


class Labels:
    """Numbers for the names of operations, so that these fit in a block beside the samples."""

    def __init__(self) -> None:
        self._names: dict[str, tuple[int, str]] = {}

    def code(self, name: object) -> float:
        """The same for `Rough` and `rough`."""
        text = name.decode(errors="replace") if isinstance(name, bytes) else str(name)
        if name is None or is_missing(text := unicodedata.normalize("NFC", text.strip())):
            return math.nan
        return self._names.setdefault(text.casefold(), (len(self._names), text))[0]

    def codes(self, names: Iterable[Any]) -> NDArray[np.float64]:
        return np.array([self.code(name) for name in names], np.float64)

    def name(self, code: float) -> str:
        return list(self._names.values())[int(code)][1]


@dataclass(frozen=True)
class Columns:
    """A new format needs only a function that returns this."""

    columns: tuple[Column, ...]
    read: Callable[[Sequence[int]], Iterator[Block]]
    """Streams these columns from the first row, anew at each call."""
    first_rows: Callable[[Sequence[int]], Block] | None = None
    """Of a format that parses text: these columns' first block, with NaN for a cell that is no number."""
    stated_rate_hz: float | None = None
    rate_is_default: bool = False
    """The stated rate is the one that the writing program puts when it was told none."""
    named: bool = True
    """False if the file has no header, and the names are the columns' places."""
    picked: tuple[int, ...] = ()
    """The columns that were asked for, where the format has its own way to name them."""
    labels: Labels = field(default_factory=Labels)
    alike: "Callable[[Path], Columns | None] | None" = None
    """Opens another file without working out its layout again. It gives None for one that differs."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def head(self, positions: Sequence[int]) -> Block:
        if self.first_rows:
            return self.first_rows(positions)
        return next(self.read(positions), np.empty((len(positions), 0)))


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Letter case and padding are forgiven, unless they tell two names apart."""
    exact = [at for at, other in enumerate(names) if other and other == name.strip()]
    loose = name.casefold().split()
    return exact or [at for at, other in enumerate(names) if loose and other.casefold().split() == loose]


def pick(path: Path, names: Sequence[str], asked: Iterable[str]) -> list[int]:
    """The positions of `asked` among `names`."""
    picked = []
    for name in asked:
        hits = matches(name, names)
        if not hits:
            raise unknown_channel(path, name, filter(None, names))
        if len(hits) > 1:
            raise InputError(f"{path}: two columns are named {name!r}; rename one")
        picked.append(hits[0])
    return list(dict.fromkeys(picked))


def unknown_channel(path: Path, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"{path}: no channel of numbers is named {name!r}; choose among {listing(known)}")
