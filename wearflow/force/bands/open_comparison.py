"""One open cut's levels, and how they stand against its bands."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from wearflow.force.bands.band import Band, Departure, Loads, Outline
from wearflow.force.bands.comparison import ENTERED, INSIDE, Tracks
from wearflow.force.bands.levels import LevelMeter, Signal
from wearflow.force.bands.limits import Limits, stacked
from wearflow.force.channels import Floats, among
from wearflow.force.cuts.open_cut import CutStart
from wearflow.force.cuts.stream import Labels
from wearflow.force.features.preview import Envelope, PreviewBuilder
from wearflow.records.base import LATEST_TIME, to_us
from wearflow.records.samples import Samples


@dataclass(frozen=True)
class Left:
    """How a cut left its band: a kind of `comparison`, the band's index, and the point."""

    kind: int
    band: int
    point: int


class Leaving(NamedTuple):
    """A cut as it was when it left its band."""

    left: Left
    outline: Outline
    levels: Floats


@dataclass(frozen=True)
class ComparisonState:
    start: CutStart
    signal: Signal
    air: Floats
    due: str | None
    """The key of its operation's band, which may not be ready."""
    keys: tuple[str, ...]
    """Of the bands that it is compared with, the due one first."""
    trusts_due: bool
    position: int = 0
    """In samples from its start."""
    sums: Floats | None = None
    envelope: Envelope | None = None
    tracks: Tracks | None = None
    left: Left | None = None
    held: bool = False
    """The feed was held, so the rest of it has no known place in the band."""


class OpenComparison:
    """`limits` are those of the bands that `state.keys` names."""

    def __init__(self, state: ComparisonState, limits: list[Limits]) -> None:
        self.began, self.limits, signal = state, limits, state.signal
        self.left, self.held, self._position = state.left, state.held, state.position
        self._meter = LevelMeter(signal, state.start.zero, state.sums)
        self._envelope = PreviewBuilder(signal.channels, 1.0, state=state.envelope)
        self._stacked = stacked(limits) if limits else None
        self.tracks = state.tracks.copy() if state.tracks else Tracks.start(len(limits), len(signal.channels))

    @property
    def state(self) -> ComparisonState:
        return replace(
            self.began,
            position=self._position,
            sums=self._meter.sums.copy(),
            envelope=self._envelope.state,
            tracks=self.tracks.copy(),
            left=self.left,
            held=self.held,
        )

    @property
    def points(self) -> int:
        return self._position // self._meter.size

    @property
    def length_s(self) -> float:
        return self._position / self.began.signal.rate_hz

    @property
    def entered(self) -> bool:
        """Whether the tool was seen in the material, by any of the bands."""
        return bool((self.tracks.bands[:, ENTERED] >= 0).any())

    def add(self, first_sample: int, samples: Samples, labels: Labels) -> Leaving | None:
        """Takes the next samples, and says if the cut leaves its band in them. It does so once at most."""
        position, meter = first_sample - self.began.start.first_sample, self._meter
        if position > self._position:
            self._envelope.gap(position // meter.size - self.points)
            meter.spoil(slice(None))
        self._position, self.held = position + samples.shape[1], self.held or labels.feed_hold
        clipped = among(self.began.signal.channels, labels.clipped) if labels.clipped else None
        if clipped is not None:
            samples = np.where(clipped[:, None], np.float32(np.nan), samples)
            meter.spoil(clipped)
        points, first = meter.add(position, samples), position // meter.size
        found = None
        if self._stacked and points.size and not (self.left or self.held):
            left = Left(
                *self.tracks.compare(points, first, self._stacked, self.began.air, self.began.trusts_due)
            )
            if left.kind != INSIDE:
                self._envelope.add(points[:, : left.point + 1 - first])
                levels = points[:, left.point - first].astype(np.float64)
                self.left, found = left, Leaving(left, self.outline(), levels)
                points = points[:, left.point + 1 - first :]
        self._envelope.add(points)
        return found

    def outline(self) -> Outline:
        return Outline.of(self._envelope.state)

    def time_at(self, seen_s: float) -> datetime:
        """So long after the cut's start."""
        return min(self.began.start.time + timedelta(seconds=seen_s), LATEST_TIME - timedelta(seconds=1))

    def seen_s(self, left: Left) -> float:
        return (left.point + 1) * self.began.signal.point_s

    def departure(self, band: Band, left: Left) -> Departure:
        """Of the whole cut, so that none of it raises an alarm again if this one was false."""
        outline, entry = self.outline(), self.tracks.bands[left.band, ENTERED]
        time_us, tool = to_us(self.time_at(self.seen_s(left))), self.began.start.labels.tool
        if entry < 0:
            return Departure(time_us, tool, band.shares_of(None), lead=outline.points)
        engaged = outline.between(int(entry / outline.step), outline.levels.shape[2])
        return Departure(time_us, tool, band.shares_of(engaged))

    def as_band(self) -> Band:
        """The band of this cut alone."""
        began, outline = self.began, self.outline()
        loads = Loads.of(began.signal, outline, began.air, self._meter.resolution)
        return Band.of(began.signal, outline, loads, to_us(began.start.time))
