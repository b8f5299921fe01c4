"""For formats that keep each channel apart, with a length and rate of its own: which belong together."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.columns import (
    BLOCK_ROWS,
    Block,
    Column,
    Columns,
    Labels,
    ReadOptions,
    matches,
    unknown_channel,
)
from wearflow.recordings.names import is_time, may_be_time, why_no_signal
from wearflow.tables.meanings import listing

MAX_SETTING_LENGTH = 64  # such as a gain for each channel

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Series:
    group: str
    column: Column
    length: int
    rate_hz: float | None
    pieces: Callable[[Any], Iterable[NDArray[Any]]]
    """Streams the samples from the open file, in pieces of any size."""
    matrix: str = ""
    """The name of the matrix of which this is a column."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def full_name(self) -> str:
        return f"{self.group}/{self.name}" if self.group else self.name


def series_columns(
    path: Path,
    found: Sequence[Series],
    options: ReadOptions,
    opened: Callable[[], AbstractContextManager[Any]],
    truncated: bool = False,
) -> Columns:
    """The channels that make one recording, and beside them the clocks, labels and lines of their length."""
    found = [series for series in found if series.length]
    chosen = _named(path, found, options.channels) if options.channels else _obvious(path, found)
    length = _shared_length(path, chosen, truncated)
    asked = [*options.lines, options.time_column or ""]
    beside = [
        series
        for series in found
        if series not in chosen
        and (may_be_time(series.column) or why_no_signal(series.name) or matches(series.name, asked))
        and _lies_beside(series, chosen, length, truncated)
    ]
    beside.sort(key=lambda series: series.group != chosen[0].group)
    counts = Counter(series.name for series in chosen)
    columns = [s.column if counts[s.name] == 1 else replace(s.column, name=s.full_name) for s in chosen]
    every, labels = chosen + beside, Labels()

    def read(positions: Sequence[int]) -> Iterator[Block]:
        with opened() as file:
            streams = (_blocks(_numbers(every[at], file, labels), length) for at in positions)
            for rows in zip(*streams, strict=True):
                yield np.array(rows, dtype=np.float64)

    return Columns(
        (*columns, *(series.column for series in beside)),
        read,
        stated_rate_hz=next((series.rate_hz for series in chosen if series.rate_hz), None),
        picked=tuple(range(len(chosen))) if options.channels else (),
        labels=labels,
    )


def _numbers(series: Series, file: Any, labels: Labels) -> Iterable[NDArray[Any]]:
    pieces = series.pieces(file)
    return map(labels.codes, pieces) if series.column.kind == "label" else pieces


def _lies_beside(other: Series, chosen: list[Series], length: int, truncated: bool) -> bool:
    """A struct may keep its time one level above its signals."""
    near = any(f"{series.group}/".startswith(f"{other.group}/") or not other.group for series in chosen)
    return near and (other.length == length or (truncated and other.length > length))


def _named(path: Path, found: list[Series], channels: Sequence[str]) -> list[Series]:
    chosen: list[Series] = []
    for name in channels:
        hits = matches(name, [s.full_name for s in found]) or matches(name, [s.name for s in found])
        if len(hits) > 1:
            fitting = listing(found[at].full_name for at in hits)
            raise InputError(f"{path}: {name!r} fits {fitting}; give one of these to --channels")
        if hits:
            chosen.append(found[hits[0]])
        elif hits := matches(name, [s.matrix for s in found]) or matches(name, [s.group for s in found]):
            chosen += _obvious(path, [found[at] for at in hits])
        else:
            raise unknown_channel(path, name, (series.full_name for series in found))
    return list(dict.fromkeys(chosen))


def _obvious(path: Path, found: list[Series]) -> list[Series]:
    """The signals, less settings and slower copies, if they make one recording."""
    signals = [
        s for s in found if s.column.kind == "number" and not (is_time(s.name) or why_no_signal(s.name))
    ]
    if not signals:
        raise InputError(
            f"{path}: there are no samples of a signal; export the recording again, or remove it"
        )
    longest = max(series.length for series in signals)
    fastest = {s.name: s for s in sorted(signals, key=lambda series: series.rate_hz or 0)}
    signals = [s for s in signals if not _is_setting(s, longest) and not _is_copy(s, fastest[s.name])]
    groups = list(dict.fromkeys(series.group for series in signals))
    # Groups that repeat a name are as a rule one run after another, not channels side by side.
    repeats = len({series.name for series in signals}) < len(signals)
    if len(groups) > 1 and (repeats or len({series.length for series in signals}) > 1):
        choices = listing(groups if all(groups) else (series.full_name for series in signals))
        raise InputError(f"{path}: holds several recordings; choose with --channels among {choices}")
    return signals


def _is_setting(series: Series, longest: int) -> bool:
    return series.length <= MAX_SETTING_LENGTH and 10 * series.length <= longest


def _is_copy(series: Series, fastest: Series) -> bool:
    """NI's loggers keep decimated copies, for drawing: the same name and time span, at a lower rate."""
    if not series.rate_hz or not fastest.rate_hz or series.rate_hz == fastest.rate_hz:
        return False
    return abs(series.length - fastest.length * series.rate_hz / fastest.rate_hz) <= 2


def _shared_length(path: Path, chosen: list[Series], truncated: bool) -> int:
    lengths, rates = {series.length for series in chosen}, {series.rate_hz for series in chosen} - {None}
    if len(rates) > 1 or (len(lengths) > 1 and not truncated):
        described = listing(
            f"{s.full_name} ({s.length} samples{f' at {s.rate_hz:g} Hz' if s.rate_hz else ''})"
            for s in chosen
        )
        raise InputError(
            f"{path}: the channels differ in rate or length; choose with --channels among {described}"
        )
    if truncated:
        log.warning("%s: the file was cut off; reading the %d samples that are whole", path, min(lengths))
    return min(lengths)


def _blocks(pieces: Iterable[NDArray[Any]], length: int) -> Iterator[NDArray[Any]]:
    """The first `length` samples, cut alike for every channel."""
    source, rest = iter(pieces), np.empty(0)
    for start in range(0, length, BLOCK_ROWS):
        parts, missing = [], min(BLOCK_ROWS, length - start)
        while missing:
            rest = rest if rest.size else next(source, np.full(missing, np.nan))
            parts.append(part := rest[:missing])
            rest, missing = rest[missing:], missing - part.size
        yield np.concatenate(parts)
