"""A measured cut in the compact form that is judged, filtered and kept."""

import math
import struct
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np

from wearflow.force.channels import (
    LEVEL,
    Floats,
    Signals,
    among,
    arranged,
    layout,
    measure,
    roles_of,
    watched,
)
from wearflow.kernels import kernel
from wearflow.records.roles import Role
from wearflow.records.samples import MAX_CHANNELS, MeasuredCut
from wearflow.storage.codec import shared

__all__ = ["Cut", "watched"]

PROFILE_STEPS = 6


@dataclass(frozen=True, slots=True)
class Cut:
    """One cut's features, with all that is known of how it was made and measured."""

    tool: str = ""
    tool_type: str | None = None
    machine: str = ""
    number: int = 0
    """Among the tool's cuts, from 1; 0 if it has none yet."""
    names: tuple[str, ...] = ()
    packed: bytes = b""
    """The features' values, as little-endian doubles."""
    conditions: Mapping[str, float] = field(default_factory=dict)
    operation: str | None = None
    part: int | None = None
    cutting_s: float | None = None
    roles: Mapping[str, Role] = field(default_factory=dict)
    clipped: tuple[str, ...] = ()
    sample_rate_hz: float | None = None
    zeroed: bool | None = None
    profile: tuple[float, ...] = ()
    """The signal's size along the cut, over its mean; empty if there was no preview."""
    in_band: bool | None = None
    """If False, its length and profile are not its operation's."""
    floors: Mapping[str, float] = field(default_factory=dict)
    """By channel. A level under its floor is judged as the floor."""
    too_coarse: bool = False
    """It was recorded whole, but holds no signal that could show wear."""
    recognised: str | None = None
    """The name that alarms use for its operation, and so the one that its record is to have."""

    @classmethod
    def of(cls, cut: MeasuredCut) -> Self:
        # One that was found in the signal with no air before it still holds the amplifiers' offset.
        features = {} if cut.truncated and cut.cut is None else cut.features
        names = shared(tuple(features))
        under = [abs(features.get(f"{name}__mean", 0.0)) <= floor for name, floor in cut.floors.items()]
        return cls(
            cut.tool,
            cut.tool_type,
            cut.machine,
            cut.cut or 0,
            names,
            np.fromiter(features.values(), "<f8", len(names)).tobytes(),
            cut.conditions,
            cut.operation,
            cut.part,
            cut.cutting_s,
            roles_of(names, tuple(cut.roles.items())),
            cut.clipped,
            cut.sample_rate_hz,
            cut.zeroed,
            _profile(cut),
            cut.in_band,
            cut.floors,
            not cut.truncated and (all(under) if under else not features),
            cut.recognised,
        )

    @property
    def values(self) -> Floats:
        return np.frombuffer(self.packed, "<f8")

    def signals(self, known: tuple[str, ...] = ()) -> Signals:
        """Its channels' measures, after any `known` channels that it lacks."""
        found, roles = layout(self.names), roles_of(self.names, tuple(self.roles.items()))
        channels = _joined(known, found.channels)
        drives = tuple(channel for channel, role in roles.items() if role == "drive")
        sensors = tuple(channel for channel, role in roles.items() if role in ("force", "vibration"))
        measures = measure(found, self.values, among(found.channels, drives))
        measures, clipped = arranged(measures, found.channels, channels), among(channels, self.clipped)
        if self.floors:
            floors = [math.log(self.floors[name]) if name in self.floors else -math.inf for name in channels]
            measures[LEVEL] = np.maximum(measures[LEVEL], floors)
        live = np.where(np.isfinite(measures[LEVEL]) & ~clipped, measures, np.nan)
        return Signals(
            channels, found.named, measures, live, among(channels, sensors), among(channels, drives), clipped
        )

    def repeats(self, kept: "Cut") -> bool:
        """Whether it is that numbered cut, measured again. Another computer rounds its spectrum otherwise."""
        if (self.tool, self.number) != (kept.tool, kept.number):
            return False
        both = self.only(kept.names)
        values = arranged(kept.values, kept.names, both.names)
        return bool(both.names) and np.allclose(values, both.values, rtol=1e-4, atol=1e-12)

    def only(self, names: Collection[str]) -> Self:
        """The cut with those of its features that are among `names`."""
        kept = _among(self.names, names if isinstance(names, tuple) else tuple(names))
        return replace(self, names=kept, packed=arranged(self.values, self.names, kept).tobytes())


@lru_cache(maxsize=256)
def _among(names: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[str, ...]:
    return shared(tuple(filter(set(wanted).__contains__, names)))


@lru_cache(maxsize=256)
def _joined(known: tuple[str, ...], offered: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*known, *offered)))[: 2 * MAX_CHANNELS]


def _profile(cut: MeasuredCut) -> tuple[float, ...]:
    if not (preview := cut.preview) or not preview.step_s > 0 or preview.low.keys() != preview.high.keys():
        return ()
    first, end = (
        round(min(max((at_s - preview.start_s) / preview.step_s, 0), 256))
        for at_s in (0.0, cut.end_s - cut.start_s)
    )
    rows = [side[name][first:end] for side in (preview.low, preview.high) for name in preview.low]
    if len({len(row) for row in rows}) != 1 or len(rows[0]) < 2 * PROFILE_STEPS:
        return ()
    packed = b"".join([struct.pack(f"{len(row)}d", *row) for row in rows])  # the quickest way to an array
    return tuple(_mean_sizes(np.frombuffer(packed).reshape(2, len(preview.low), -1)).round(2).tolist())


@kernel
def _mean_sizes(envelope: Floats) -> Floats:
    """Of (2, channels, steps), in equal parts: the channels' mean size, each as a share of its own mean."""
    _, channels, steps = envelope.shape
    parts, sizes = np.zeros(PROFILE_STEPS), np.empty(steps)
    for channel in range(channels):
        for step in range(steps):
            sizes[step] = max(abs(envelope[0, channel, step]), abs(envelope[1, channel, step]))
        scale = max(sum(sizes) / steps, 1e-30) * channels
        for part in range(PROFILE_STEPS):
            some = sizes[part * steps // PROFILE_STEPS : (part + 1) * steps // PROFILE_STEPS]
            parts[part] += sum(some) / len(some) / scale
    return parts
