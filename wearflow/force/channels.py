"""Which channel each feature belongs to, and the few measures by which a channel is watched."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from wearflow.kernels import kernel
from wearflow.records.roles import Role, guess_role
from wearflow.records.samples import MAX_CHANNELS

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

LEVEL, RIPPLE, SKEW, KURTOSIS, UNEVENNESS = range(5)
"""The rows of a cut's measures. All but skew are logarithms, so a gain adds to the first two only."""

# The best first: an offset does not move the first three.
_SIZES = ("std", "var", "p2p", "rms", "abs_mean", "peak", "abs_energy", "energy")
_SQUARED = ("var", "abs_energy", "energy")
_OTHERS = ("mean", "band_high", "skew", "kurtosis", "peak_rate")
_SPELLINGS = {
    "sd": "std",
    "stdev": "std",
    "variance": "var",
    "ptp": "p2p",
    "skewness": "skew",
    "kurt": "kurtosis",
}
_WORDS = "|".join(sorted([*_SIZES, *_OTHERS, *_SPELLINGS], key=len, reverse=True))
_NAME_FORMS = [
    re.compile(rf"(?P<channel>.+?)[ _.-](?P<feature>{_WORDS})", re.IGNORECASE),
    re.compile(rf"(?P<feature>{_WORDS})[ _.-](?P<channel>.+)", re.IGNORECASE),
]
_ROUNDING = 1e-6  # of float32 samples, and of numbers saved to seven digits


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each channel's watched features stand among a cut's."""

    channels: tuple[str, ...]
    named: bool
    """Whether the names told what was measured. If not, each feature stands for a channel."""
    columns: NDArray[np.intp]
    """A row for the size, then one for each of `_OTHERS`; -1 where there is none."""
    squared: Mask
    holds_mean: Mask
    """The size is an RMS, which includes the mean."""


@dataclass(frozen=True, eq=False)
class Signals:
    """One cut's watched channels. The masks and the measures' columns run over `channels`."""

    channels: tuple[str, ...]
    named: bool
    measures: Floats
    live: Floats
    """The measures, with NaN for a channel that is flat or clipped."""
    sensors: Mask
    """Forces and vibrations."""
    drives: Mask
    clipped: Mask


@lru_cache(maxsize=16_384)
def split(name: str) -> tuple[str, str]:
    """The channel and the feature of `Fx__rms`, `Fx_rms` or `RMS Fx`. Both are empty for `f17`."""
    channel, _, feature = name.rpartition("__")
    if not channel:
        match = next(filter(None, (form.fullmatch(name) for form in _NAME_FORMS)), None)
        channel, feature = match.group("channel", "feature") if match else ("", "")
    return channel, _SPELLINGS.get(feature.lower(), feature.lower())


@lru_cache(maxsize=256)
def of_channels(names: tuple[str, ...], channels: tuple[str, ...]) -> Mask:
    """Which of these features come from those channels."""
    starts = tuple(channel + joint for channel in channels for joint in " _.-")
    ends = tuple(joint + channel for channel in channels for joint in " _.-")

    def belongs(name: str) -> bool:
        if name in channels:
            return True
        channel = split(name)[0]
        return channel in channels if channel else name.startswith(starts) or name.endswith(ends)

    return np.array([belongs(name) for name in names], bool)


@lru_cache(maxsize=256)
def layout(names: tuple[str, ...]) -> Layout:
    offered: dict[str, dict[str, int]] = {}
    for at, name in sorted(enumerate(names), key=lambda pair: pair[1]):
        channel, feature = split(name)
        offered.setdefault(channel, {}).setdefault(feature, at)
    sizes = {c: next((size for size in _SIZES if size in offered[c]), None) for c in sorted(offered)}
    channels = [channel for channel, size in sizes.items() if size][:MAX_CHANNELS]
    rows = [[offered[c].get(feature or "", -1) for feature in (sizes[c], *_OTHERS)] for c in channels]
    named = bool(channels)
    if not named:
        channels = sorted(names)[:MAX_CHANNELS]
        rows = [[names.index(name)] + [-1] * len(_OTHERS) for name in channels]
    return Layout(
        tuple(channels),
        named,
        np.array(rows, np.intp).reshape(-1, 1 + len(_OTHERS)).T.copy(),
        np.array([sizes.get(channel) in _SQUARED for channel in channels], bool),
        np.array([sizes.get(channel) == "rms" for channel in channels], bool),
    )


def watched(names: Iterable[str]) -> list[str]:
    """The features that judging a cut reads: at most six a channel."""
    names = tuple(names)
    return sorted(names[at] for at in layout(names).columns.ravel().tolist() if at >= 0)


@lru_cache(maxsize=256)
def roles_of(names: tuple[str, ...], given: tuple[tuple[str, Role], ...]) -> dict[str, Role]:
    """Each watched channel's role. A cut that was measured elsewhere enters here, so this is its guess."""
    found, known = layout(names), dict(given)
    return {c: known.get(c) or (guess_role(c) if found.named else "other") for c in found.channels}


def measure(found: Layout, values: Floats, drives: Mask) -> Floats:
    """A row for each measure and a column for each channel, with NaN for what was not measured.

    A sensor's level is its spread, so an offset or an amplifier's drift is no load. A drive's level
    includes its mean. A level is -inf where there is nothing at all.
    """
    return _measure(values, found.columns, found.named, found.squared, found.holds_mean, drives)


@kernel(error_model="numpy")
def _measure(
    values: Floats, columns: NDArray[np.intp], named: bool, squared: Mask, holds_mean: Mask, drives: Mask
) -> Floats:
    measures, row = np.empty((UNEVENNESS + 1, len(drives))), np.empty(len(columns))
    for channel in range(len(drives)):
        for i in range(len(row)):
            row[i] = values[columns[i, channel]] if columns[i, channel] >= 0 else math.nan
        given, signed, ripple, skew, kurtosis, unevenness = row
        size = math.fabs(given) if named or given > 0 else math.nan
        mean = math.fabs(signed) if signed == signed else 0.0
        if squared[channel]:
            size = math.sqrt(size)
        if holds_mean[channel]:
            excess = 1 - (mean / size) ** 2
            size *= math.sqrt(excess) if excess > _ROUNDING else 0.0
        level = math.hypot(size, mean) if drives[channel] else 0.0 if size <= _ROUNDING * mean else size
        measures[LEVEL, channel] = math.log(level) if level < math.inf else math.nan
        # arcsinh is like a logarithm, but excess kurtosis may be negative.
        others = math.log(ripple), skew, math.asinh(kurtosis), math.log(unevenness)
        for i, other in enumerate(others):
            measures[RIPPLE + i, channel] = other if abs(other) < 1e3 else math.nan
    return measures


def middle(values: Floats) -> float:
    """The median of the numbers among a few values, or 0; far quicker than `np.nanmedian`."""
    known = sorted(x for x in values.tolist() if x == x)
    return (known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2 if known else 0.0


@lru_cache(maxsize=1024)
def among(channels: tuple[str, ...], some: tuple[str, ...]) -> Mask:
    return np.array([channel in some for channel in channels], bool)


def chosen(channels: tuple[str, ...], mask: Mask) -> tuple[str, ...]:
    return tuple(compress(channels, mask.tolist()))


@lru_cache(maxsize=256)
def _places(have: tuple[str, ...], want: tuple[str, ...]) -> tuple[NDArray[np.intp], bool]:
    place = {name: at for at, name in enumerate(have)}
    return np.array([place.get(name, -1) for name in want], np.intp), place.keys() >= set(want)


def arranged(values: Floats, have: tuple[str, ...], want: tuple[str, ...], fill: float = np.nan) -> Floats:
    """`values`, whose last axis runs over `have`, with that axis running over `want`."""
    if have == want:
        return values
    places, all_there = _places(have, want)
    return (values if all_there else widened(values, len(have) + 1, fill))[..., places]


def widened(values: Floats, columns: int, fill: float = np.nan) -> Floats:
    """`values` with columns added for channels that came later."""
    if values.shape[-1] == columns:
        return values
    return np.concatenate([values, np.full((*values.shape[:-1], columns - values.shape[-1]), fill)], axis=-1)
