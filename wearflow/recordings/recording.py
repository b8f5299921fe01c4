"""A recording: the signals among a file's columns, and their rate. The same rules serve every format."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from wearflow.errors import InputError
from wearflow.recordings.block_cache import cached
from wearflow.recordings.choice import Choice, choose_columns
from wearflow.recordings.columns import Block, Columns, ReadOptions, matches
from wearflow.recordings.holding import held
from wearflow.recordings.names import seconds_per_unit
from wearflow.recordings.timebase import Timebase, measure_timebase, sorted_by_time, with_gaps
from wearflow.records.roles import Role, guess_role
from wearflow.records.samples import MAX_CHANNELS, MAX_RATE_HZ, MAX_SAMPLE_VALUE, Samples
from wearflow.tables.meanings import describe

MIN_RATE_HZ = 0.01
RATE_TOLERANCE = 0.05  # LabVIEW writes the step of 51.2 kHz as 0.000020
# A column is sparse if it has under this share of the fullest signal's values, or breaks off so often that
# its runs are shorter than this. Other holes are gaps, in all channels.
SPARSE_SHARE, SPARSE_RUN = 0.75, 100


@dataclass(frozen=True)
class Recording:
    path: Path
    """The file, or what messages call samples that came from none."""
    channels: tuple[str, ...]
    rate_hz: float
    blocks: Callable[[], Iterator[Samples]] = field(repr=False)
    """Streams (channels, n) arrays from the start, anew at each call. Lost samples are NaN."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By channel, where the file gives one."""
    given_roles: Mapping[str, Role] = field(default_factory=dict)
    """By channel, in place of the guess."""
    other_columns: tuple[tuple[str, str], ...] = ()
    """Each column that is no channel, with what it was taken for."""
    in_memory: bool = False

    @property
    def roles(self) -> dict[str, Role]:
        return roles_by_unit({name: self.units.get(name, "") for name in self.channels}, self.given_roles)

    def describe(self, lines: Mapping[str, str] | None = None) -> str:
        """The rate, and what each column was taken for. `lines` has the meaning of a gate or the like."""
        meanings: dict[str, str] = dict(self.roles)
        for name, meaning in (lines or {}).items():
            meanings |= {self.channels[at]: meaning for at in matches(name, self.channels)}
        signals = ((name, "other signal" if said == "other" else said) for name, said in meanings.items())
        return f"{self.rate_hz:g} Hz; {describe([*signals, *self.other_columns])}"


def roles_by_unit(units: Mapping[str, str], given: Mapping[str, Role]) -> dict[str, Role]:
    """Each channel's role: the one that is given, in any letter case, or the guess from its name and unit."""
    channels = list(units)
    chosen = {channels[at]: role for name, role in given.items() for at in matches(name, channels)}
    return {name: chosen.get(name) or guess_role(name, unit or None) for name, unit in units.items()}


def recording_from(path: Path, columns: Columns, rate_hz: float | None, options: ReadOptions) -> Recording:
    """Reads the file through once, to learn its rate, its gaps and its sparse columns."""
    choice = choose_columns(path, columns, options)
    if not choice.signals:
        raise _no_signal_error(path, choice)
    # The time is the row after the signals.
    read = partial(columns.read, choice.signals + ([] if choice.time is None else [choice.time]))
    rows = cached(path, read, len(choice.signals)) if columns.first_rows else read  # text is slow to parse
    counts, holes, timebase = _survey(rows(), len(choice.signals))
    if timebase and not timebase.rising:
        timebase = None  # unless it is the clock, it is a counter that wraps
        if choice.time_is_clock:
            rows = partial(iter, [sorted_by_time(path, rows(), -1)])
            timebase = measure_timebase(rows(), -1)
    timebase = timebase if timebase and timebase.span > 0 else None

    more_holes = holes - holes[counts.argmax()]
    sparse = (counts < SPARSE_SHARE * counts.max()) | (more_holes > max(10, counts.max() / SPARSE_RUN))
    kept, left_out = [], dict(choice.left_out)
    for row, at in enumerate(choice.signals):
        if at in choice.asked and not counts[row]:
            raise InputError(f"{path}: the channel {choice.names[at]!r} is empty; choose another")
        if sparse[row] and at not in choice.asked:
            left_out[at] = "empty in many rows" if counts[row] else "empty"
        else:
            kept.append(row)
    if not counts.any():
        raise InputError(f"{path}: there are no samples; export the recording again, or remove it")
    units = {choice.names[choice.signals[row]]: columns.columns[choice.signals[row]].unit for row in kept}
    channels = tuple(choice.names[choice.signals[row]] for row in kept)
    _check_channels(path, channels)
    slow = [row for row in kept if sparse[row]]

    def blocks() -> Iterator[Samples]:
        filled = _holding(rows(), slow) if slow else rows()
        for block in with_gaps(path, filled, -1, timebase) if timebase and not timebase.unbroken else filled:
            if block.size:
                samples = np.empty((len(kept), block.shape[1]), np.float32)
                with np.errstate(over="ignore"):  # an overload mark may become infinite: a gap all the same
                    for channel, row in zip(samples, kept, strict=True):
                        channel[:] = block[row]
                yield samples

    others = [
        (choice.names[at], why if why == "label" else f"left out as {why}")
        for at, why in sorted(left_out.items())
    ]
    if choice.time is not None:
        others.insert(0, (choice.names[choice.time], "time" if choice.time_is_clock else "row counter"))
    rate_hz = _rate_hz(path, rate_hz, columns, choice.time, timebase)
    return Recording(path, channels, rate_hz, blocks, units, other_columns=tuple(others))


def _survey(blocks: Iterable[Block], signals: int) -> tuple[Block, Block, Timebase | None]:
    """How many values and holes each signal has, and what the row of times under them says, if any."""
    counts, holes, timed = np.zeros(signals), np.zeros(signals), False

    def counted() -> Iterator[Block]:
        nonlocal timed
        for block in blocks:
            for at, row in enumerate(block[:signals]):
                valid = np.abs(row) <= MAX_SAMPLE_VALUE
                counts[at] += np.count_nonzero(valid)
                holes[at] += np.count_nonzero(valid[:-1] > valid[1:])
            if timed := len(block) > signals:
                yield block

    timebase = measure_timebase(counted(), -1)
    return counts, holes, timebase if timed else None


def _holding(blocks: Iterable[Block], rows: list[int]) -> Iterator[Block]:
    """The blocks, with each value in these rows standing until the next."""
    last = dict.fromkeys(rows, math.nan)
    for block in blocks:
        block = block.copy()
        for row in rows:
            block[row] = held(block[row], ~np.isnan(block[row]), last[row])
            last[row] = block[row, -1] if block.size else last[row]
        yield block


def _no_signal_error(path: Path, choice: Choice) -> InputError:
    meanings = [(choice.names[at], why) for at, why in choice.left_out.items()]
    meanings += [] if choice.time is None else [(choice.names[choice.time], "time")]
    return InputError(f"{path}: no column is a signal ({describe(meanings)}); name one with --channels")


def _check_channels(path: Path, channels: tuple[str, ...]) -> None:
    if len(channels) > MAX_CHANNELS:
        raise InputError(
            f"{path}: {len(channels)} channels, and the limit is {MAX_CHANNELS}; choose with --channels, "
            "or save a column for each channel and a row for each sample"
        )
    for name in channels:
        if channels.count(name) > 1:
            raise InputError(f"{path}: two columns are named {name!r}; rename one, or give --header-row")
        if len(name) > 200 or not name.isprintable():
            raise InputError(f"{path}: rename the column {name[:40]!r} with at most 200 printable characters")


def _rate_hz(
    path: Path, given_hz: float | None, columns: Columns, time: int | None, timebase: Timebase | None
) -> float:
    file_hz, clock = columns.stated_rate_hz, None if time is None else columns.columns[time]
    if columns.rate_is_default and not (timebase and timebase.jitter):
        file_hz, timebase = None, None  # such times were made from the default, and say no more than it
    if clock and timebase and (unit_s := seconds_per_unit(clock)):
        file_hz = timebase.rate_hz(unit_s, file_hz)
    if given_hz and file_hz and not math.isclose(given_hz, file_hz, rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"{path}: the file says {file_hz:g} Hz, but {given_hz:g} Hz was given; correct or leave out "
            "--rate-hz, or sample_rate_hz in dataset.toml; if its times are wrong, add --time-column none"
        )
    rate_hz = file_hz if given_hz is None else given_hz
    # With no unit, steps of one or more may as well be milliseconds or a row count.
    if rate_hz is None and clock and not clock.unit and timebase and timebase.span < 0.99 * timebase.steps:
        rate_hz = timebase.rate_hz(1.0, None)
    if rate_hz is None:
        cause = (
            f"{clock.name!r} has no unit of time"
            if clock and timebase
            else "the file does not say its sample rate"
        )
        raise InputError(
            f"{path}: {cause}; give --rate-hz or --time-column, "
            "or in a dataset sample_rate_hz in dataset.toml"
        )
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"{path}: a sample rate of {rate_hz:g} Hz is outside {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz; "
            "check the rate, or resample the recording"
        )
    return float(rate_hz)
