"""Which features the monitor reads, and what they say of each channel."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

MAX_CHANNELS = 64

# The best first: an offset does not move the first three.
_SIZES = ("std", "var", "p2p", "rms", "abs_mean", "peak")
_OTHERS = ("mean", "skew", "kurtosis", "peak_rate")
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
_DRIVE = re.compile("power|current|load", re.IGNORECASE)
"""A drive's signals do not drift, and carry the load in their mean."""
_STEADY = 0.05
"""With no better sensor, a drive that varies by less than this share of its mean is judged by the mean."""
_ROUNDING = 1e-6  # of float32 samples, and of numbers saved to seven digits

LEVEL, SKEW, KURTOSIS, UNEVENNESS = range(4)
Row = list[float | None]
"""A channel in one cut: its log level, then three measures of its shape that no gain changes."""


class Reading(NamedTuple):
    level: float
    """The log of the signal's size; -inf if it is constant."""
    shape: Row
    source: str
    """The feature that gave the level."""


def watched(names: Iterable[str]) -> list[str]:
    """The features that `watch` reads: at most five a channel."""
    channels, unexplained = _plan(tuple(names))
    return sorted([*unexplained, *(name for found in channels.values() for name in found.values())])


def read(features: Mapping[str, float]) -> tuple[dict[str, Reading], bool]:
    """Each channel's reading, and whether the names told what was measured.

    If they did not, each positive feature stands for a channel.
    """
    channels, unexplained = _plan(tuple(features))
    if channels:
        steady = _STEADY if all(map(_DRIVE.search, channels)) else 0.0
        return {channel: _reading(names, features, steady) for channel, names in channels.items()}, True
    return {n: Reading(math.log(features[n]), [None] * 3, n) for n in unexplained if features[n] > 0}, False


@lru_cache(maxsize=4096)
def split(name: str) -> tuple[str, str]:
    """The channel and the feature of `Fx__rms`, `Fx_rms` or `RMS Fx`. Both are empty for `f17`."""
    channel, _, feature = name.rpartition("__")
    if not channel:
        match = next(filter(None, (form.fullmatch(name) for form in _NAME_FORMS)), None)
        channel, feature = match.group("channel", "feature") if match else ("", "")
    return channel, _SPELLINGS.get(feature.lower(), feature.lower())


@lru_cache(maxsize=64)
def _plan(names: tuple[str, ...]) -> tuple[dict[str, dict[str, str]], list[str]]:
    offered: dict[str, dict[str, str]] = {}
    for name in sorted(names):
        channel, feature = split(name)
        offered.setdefault(channel, {}).setdefault(feature, name)
    channels: dict[str, dict[str, str]] = {}
    for channel, found in sorted(offered.items()):
        size = next((size for size in _SIZES if size in found), None)
        if size and len(channels) < MAX_CHANNELS:
            channels[channel] = {feature: found[feature] for feature in (size, *_OTHERS) if feature in found}
    return channels, [] if channels else sorted(names)[:MAX_CHANNELS]


def _reading(names: dict[str, str], features: Mapping[str, float], steady: float) -> Reading:
    found = {feature: features[name] for feature, name in names.items()}
    kind = next(iter(names))
    size, mean = abs(found[kind]), abs(found.get("mean", 0.0))
    if kind == "var":
        size = math.sqrt(size)
    elif kind == "rms" and size:
        excess = 1 - min(mean / size, 1.0) ** 2
        size *= math.sqrt(excess) if excess > _ROUNDING else 0.0
    kurtosis, unevenness = found.get("kurtosis"), found.get("peak_rate", 0.0)
    shape = [
        found.get("skew"),
        None if kurtosis is None else math.asinh(kurtosis),  # like a log, but excess kurtosis may be negative
        math.log(unevenness) if unevenness > 0 else None,
    ]
    if size <= _ROUNDING * mean:
        return Reading(-math.inf, shape, names[kind])
    return Reading(math.log(math.hypot(size, steady * mean)), shape, names[kind])
