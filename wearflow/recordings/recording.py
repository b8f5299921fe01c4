"""A recording: the signals among a file's columns, and their rate. The same rules serve every format."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from wearflow.errors import InputError
from wearflow.recordings.columns import (
    Block,
    Columns,
    is_signal,
    is_time,
    matches,
    mentions_time,
    pick,
    seconds_per_unit,
)
from wearflow.recordings.timebase import Timebase, counts_evenly, measure_timebase, sorted_by_time, with_gaps
from wearflow.records.roles import Role, guess_role
from wearflow.records.samples import MAX_CHANNELS, MAX_RATE_HZ, MAX_SAMPLE_VALUE, Samples

MIN_RATE_HZ = 0.01
RATE_TOLERANCE = 0.05  # LabVIEW writes the step of 51.2 kHz as 0.000020


@dataclass(frozen=True)
class Recording:
    path: Path
    channels: tuple[str, ...]
    rate_hz: float
    blocks: Callable[[], Iterator[Samples]] = field(repr=False)
    """Streams (channels, n) arrays from the start, anew at each call. Lost samples are NaN."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By channel, where the file gives one."""
    given_roles: Mapping[str, Role] = field(default_factory=dict)
    """By channel, in place of the guess."""
    operation: str | None = None
    """Of a recording that is one cut of a dataset."""
    part: int | None = None

    @property
    def roles(self) -> dict[str, Role]:
        return roles_of({name: self.units.get(name, "") for name in self.channels}, self.given_roles)


def roles_of(units: Mapping[str, str], given: Mapping[str, Role]) -> dict[str, Role]:
    """Each channel's role: the one that is given, in any letter case, or the guess from its name and unit."""
    channels = list(units)
    chosen = {channels[at]: role for name, role in given.items() for at in matches(name, channels)}
    return {name: chosen.get(name) or guess_role(name, unit or None) for name, unit in units.items()}


def recording_from(
    path: Path, columns: Columns, rate_hz: float | None, asked: Sequence[str] = ()
) -> Recording:
    time, signals = _time_and_signals(path, columns)
    # Made-up names go by position, so that a dead channel does not rename the others.
    names = {at: columns.names[at] if columns.named else f"channel_{at + (time is None)}" for at in signals}
    if asked and not columns.named:
        signals = pick(path, names, asked)
    channels = tuple(names[at] for at in signals)
    _check_channels(path, channels)

    timebase = None
    if time is not None:
        timebase = measure_timebase(columns.read(), time)
        if not timebase.rising:
            in_order = sorted_by_time(path, columns.read(), time)
            columns = replace(columns, read=lambda: iter([in_order]))
            timebase = measure_timebase(columns.read(), time)
        timebase = timebase if timebase.span > 0 else None

    def blocks() -> Iterator[Samples]:
        rows = columns.read()
        for block in with_gaps(path, rows, time, timebase) if time is not None and timebase else rows:
            if block.size:
                with np.errstate(over="ignore"):  # an overload mark may become infinite: a gap all the same
                    samples = block[signals].astype(np.float32)
                yield samples

    unit_s = None if time is None else seconds_per_unit(columns.names[time], columns.time_unit)
    rate_hz = _rate_hz(path, rate_hz, columns.stated_rate_hz, timebase, unit_s)
    units = {name: match[1] for name in channels if (match := re.search(r"[\[(]([^\[(]+)[\])]$", name))}
    return Recording(path, channels, rate_hz, blocks, units)


def _time_and_signals(path: Path, columns: Columns) -> tuple[int | None, list[int]]:
    if not columns.names:
        return None, []
    filled, first_block = _filled_columns(path, columns)
    if not columns.named:
        timed = len(filled) > 1 and filled[0] == 0 and counts_evenly(first_block[0])
        return (0, filled[1:]) if timed else (None, filled)
    # A bare T is as often torque or temperature as time.
    not_time = [at for at in filled if columns.names[at] == "T" and not counts_evenly(first_block[at])]
    time = next((at for at in filled if is_time(columns.names[at]) and at not in not_time), None)
    clocks = [at for at in filled if mentions_time(columns.names[at]) and counts_evenly(first_block[at])]
    if time is None:
        time = next((at for at in clocks if seconds_per_unit(columns.names[at], columns.time_unit)), None)
    for at in columns.picked:
        if at not in filled:
            raise InputError(f"{path}: the channel {columns.names[at]!r} is empty; choose another")
    return time, list(columns.picked) or [
        at for at in filled if (is_signal(columns.names[at]) and at not in clocks) or at in not_time
    ]


def _filled_columns(path: Path, columns: Columns) -> tuple[list[int], Block]:
    """Reads on only while some column is still empty."""
    filled, first_block = np.zeros(len(columns.names), bool), None
    # Times since 1970, in milliseconds or less, are beyond any sample.
    limits = np.array([[math.inf if is_time(name) else MAX_SAMPLE_VALUE] for name in columns.names])
    for block in columns.read():
        first_block = block if first_block is None else first_block
        filled |= (np.abs(block) <= limits).any(axis=1)
        if filled.all():
            break
    if first_block is None or not filled.any():
        raise InputError(f"{path}: there are no samples; export the recording again, or remove it")
    return np.flatnonzero(filled).tolist(), first_block


def _check_channels(path: Path, channels: tuple[str, ...]) -> None:
    if not channels:
        raise InputError(f"{path}: no column is a signal; time, tachometer, text and empty ones do not count")
    if len(channels) > MAX_CHANNELS:
        raise InputError(
            f"{path}: {len(channels)} channels, and the limit is {MAX_CHANNELS}; "
            "save a column for each channel and a row for each sample"
        )
    for name in channels:
        if channels.count(name) > 1:
            raise InputError(f"{path}: two columns are named {name!r}; rename one")
        if len(name) > 200 or not name.isprintable():
            raise InputError(f"{path}: rename the column {name[:40]!r} with at most 200 printable characters")


def _rate_hz(
    path: Path, given_hz: float | None, file_hz: float | None, timebase: Timebase | None, unit_s: float | None
) -> float:
    if timebase and unit_s:
        file_hz = timebase.rate_hz(unit_s, file_hz)
    if given_hz and file_hz and not math.isclose(given_hz, file_hz, rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"{path}: the file says {file_hz:g} Hz, but {given_hz:g} Hz was given; "
            "correct or leave out --rate-hz, or sample_rate_hz in dataset.toml"
        )
    rate_hz = file_hz if given_hz is None else given_hz
    # With no unit, steps of one or more may as well be milliseconds or a row count.
    if rate_hz is None and timebase and timebase.span < 0.99 * timebase.steps:
        rate_hz = timebase.rate_hz(1.0, None)
    if rate_hz is None:
        cause = "the time column has no unit" if timebase else "the file does not say its sample rate"
        raise InputError(f"{path}: {cause}; give --rate-hz, or in a dataset sample_rate_hz in dataset.toml")
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"{path}: a sample rate of {rate_hz:g} Hz is outside {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz; "
            "check the rate, or resample the recording"
        )
    return float(rate_hz)
