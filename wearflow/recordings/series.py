"""For formats that keep each channel apart, with a length and rate of its own: which belong together."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.columns import Block, Columns, is_signal, is_time, listing, matches, unknown_channel

BLOCK_ROWS = 65_536
MAX_SETTING_LENGTH = 64  # such as a gain for each channel

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Series:
    group: str
    name: str
    length: int
    rate_hz: float | None
    pieces: Callable[[Any], Iterable[NDArray[Any]]]
    """Streams the samples from the open file, in pieces of any size."""
    matrix: str = ""
    """The name of the matrix of which this is a column."""
    time_unit: str | None = None

    @property
    def full_name(self) -> str:
        return f"{self.group}/{self.name}" if self.group else self.name


def series_columns(
    path: Path,
    found: Sequence[Series],
    channels: Sequence[str],
    opened: Callable[[], AbstractContextManager[Any]],
    truncated: bool = False,
) -> Columns:
    found = [series for series in found if series.length]
    chosen = _named(path, found, channels) if channels else _obvious(path, found)
    length = _shared_length(path, chosen, truncated)
    counts = Counter(series.name for series in chosen)
    names = [series.name if counts[series.name] == 1 else series.full_name for series in chosen]
    clocks = [s for s in found if is_time(s.name) and s not in chosen and _is_clock_of(s, chosen, length)]
    clocks.sort(key=lambda clock: clock.group != chosen[0].group)
    columns = chosen + clocks

    def read() -> Iterator[Block]:
        with opened() as file:
            for rows in zip(*(_blocks(series.pieces(file), length) for series in columns), strict=True):
                yield np.array(rows, dtype=np.float64)

    return Columns(
        (*names, *(clock.name for clock in clocks)),
        read,
        next((series.rate_hz for series in chosen if series.rate_hz), None),
        clocks[0].time_unit if clocks else None,
        picked=tuple(range(len(chosen))) if channels else (),
    )


def _is_clock_of(clock: Series, chosen: list[Series], length: int) -> bool:
    """A struct may keep its time one level above its signals."""
    near = any(f"{series.group}/".startswith(f"{clock.group}/") or not clock.group for series in chosen)
    return near and length <= clock.length <= max(series.length for series in chosen)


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
    signals = [series for series in found if is_signal(series.name) or series.name == "T"]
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
