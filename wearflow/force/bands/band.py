"""What an operation's levels usually are along the cut, learned from its good cuts."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wearflow.force.bands.levels import Signal
from wearflow.force.bands.tuning import TUNING
from wearflow.force.channels import Floats, Mask
from wearflow.force.features.preview import Envelope

LOW, HIGH = range(2)
DEAD = 0.25
"""Of its level in air. A channel below it has stopped, which no broken tool does to it."""
_TOP = 0.9  # the quantile that stands for a cut's full load
_MOST_MISS = 2.0


@dataclass(frozen=True)
class Outline:
    """A cut's lowest and highest levels in equal steps, as (2, channels, steps)."""

    levels: Floats
    points: float
    """Its length."""

    @classmethod
    def of(cls, envelope: Envelope) -> "Outline":
        steps = math.ceil(envelope.position / envelope.step)
        levels = np.array([envelope.low[:, :steps], envelope.high[:, :steps]], np.float64)
        return cls(np.where(np.isfinite(levels[HIGH]), levels, np.nan), steps * envelope.step)

    @property
    def step(self) -> float:
        return float(self.points / self.levels.shape[2])

    def between(self, first: int, stop: int) -> "Outline":
        return Outline(self.levels[:, :, first:stop], (stop - first) * self.step)

    def in_steps(self, steps: int) -> Floats:
        """Its levels, stretched or squeezed to this many steps."""
        starts = np.arange(steps) * self.levels.shape[2] // steps
        low, high = self.levels
        return np.array([np.fmin.reduceat(low, starts, axis=1), np.fmax.reduceat(high, starts, axis=1)])


@dataclass(frozen=True)
class Loads:
    """Each channel's level out of the material and in it. NaN where the channel says nothing."""

    air: Floats
    """Before the cut; 0 if none was seen."""
    idle: Floats
    """The same within the cut, where the spindle turns and the axes move."""
    top: Floats
    resolution: Floats

    @classmethod
    def of(cls, signal: Signal, outline: Outline, air: Floats, resolution: Floats) -> "Loads":
        low, high = outline.levels
        top = np.sort(low, axis=1)[:, int(_TOP * (low.shape[1] - 1))]
        top = np.where(np.isfinite(high).all(axis=1) & (top > DEAD * air), top, np.nan)
        # A control's gate holds an approach and a retract, which a drive and a vibration feel.
        ends, drives = np.maximum(high[:, 0], high[:, -1]), signal.of_role("drive")
        alike = ends < np.minimum(high[:, 0], high[:, -1]) * np.where(drives, TUNING.above_idle, 2.0)
        approaches = alike & _stands_out(top, ends, resolution, drives) & ~signal.of_role("force")
        return cls(air, np.where(approaches, np.maximum(air, ends), air), top, resolution)

    def above_idle(self, levels: Floats, drives: Mask) -> Mask:
        """Where these levels are clearly no air. Their last axis runs over the channels."""
        return _stands_out(levels, self.idle, self.resolution, drives)

    def voters(self, signal: Signal) -> Mask:
        """The channels that show the cut. Drives count only where no sensor does, as they follow slowly."""
        telling = self.above_idle(self.top, signal.of_role("drive"))
        sensors = telling & signal.of_role("force", "vibration")
        return sensors if sensors.any() else telling

    def entry(self, drives: Mask) -> Floats:
        """The level above which the tool is in the material."""
        sensor = np.maximum(0.1 * self.top, np.minimum(2.5 * self.idle, np.sqrt(self.idle * self.top)))
        return np.where(drives, self.idle + 0.3 * (self.top - self.idle), sensor)


def _stands_out(levels: Floats, idle: Floats, resolution: Floats, drives: Mask) -> Mask:
    return levels > np.where(drives, TUNING.above_idle, TUNING.above_air) * idle + 2.5 * resolution


@dataclass(frozen=True)
class Departure:
    """A cut that raised an alarm. If the operator calls that false, the band takes the cut in."""

    time_us: int
    """The alarm's."""
    tool: str
    levels: Floats
    """In the band's steps and as a share of its top, with NaN where the cut did not reach."""
    lead: float = 0.0
    length_share: float = 1.0
    answer: str | None = None
    """The id of the event that called it false."""


@dataclass(frozen=True)
class Band:
    """It runs from the tool's entry to its exit, and is as high as the latest cuts. Lengths are in points."""

    signal: Signal
    loads: Loads
    usual: Outline
    scatter: Floats
    """The mean miss of each of the usual levels, as a logarithm."""
    lead: float
    """The longest recent approach in air."""
    tail: float
    since_us: int
    cuts: int = 1
    pause_s: float | None = None
    """The longest recent wait for the machine's next cut."""
    strayed: bool = False
    """Its last cut had another length."""
    departures: tuple[Departure, ...] = ()

    @classmethod
    def of(cls, signal: Signal, outline: Outline, loads: Loads, time_us: int) -> "Band":
        """The band of one cut."""
        voters, steps = loads.voters(signal), outline.levels.shape[2]
        above = outline.levels[HIGH, voters] > loads.entry(signal.of_role("drive"))[voters, None]
        engaged = np.flatnonzero(2 * above.sum(axis=0) > voters.sum())
        first, stop = (int(engaged[0]), int(engaged[-1]) + 1) if len(engaged) else (0, steps)
        cut = outline.between(first, stop)
        levels = cut.in_steps(min(stop - first, TUNING.most_steps))
        lead, tail = first * outline.step, (steps - stop) * outline.step
        return cls(signal, loads, Outline(levels, cut.points), np.zeros_like(levels), lead, tail, time_us)

    @property
    def length(self) -> float:
        return self.usual.points

    @property
    def is_ready(self) -> bool:
        return self.cuts >= TUNING.first_cuts

    @property
    def numbers(self) -> int:
        """About how many it holds."""
        return self.scatter.size * (2 + len(self.departures))

    @property
    def false_alarms(self) -> tuple[Departure, ...]:
        return tuple(departure for departure in self.departures if departure.answer)

    def has_length(self, points: float) -> bool:
        return abs(math.log((points + 2) / (self.length + 2))) <= TUNING.same_length

    def learned(self, cut: "Band") -> "Band":
        """With one more good cut. One of another length is passed over, and a second begins the band anew."""
        if not self.has_length(cut.length):
            return cut if self.strayed or self.cuts == 1 else replace(self, strayed=True)
        share, old, new = max(1 / (self.cuts + 1), TUNING.slowest), self.loads, cut.loads
        # The shape is learned slowly. The height follows quickly, for wear, warm-up and a fresh cutter.
        top = np.where(np.isnan(old.top + new.top), np.fmax(old.top, new.top), (old.top + new.top) / 2)
        usual = self.usual.levels * (top / old.top)[:, None]
        seen = cut.usual.in_steps(usual.shape[2]) * (top / new.top)[:, None]
        usual, seen = np.where(np.isnan(usual), seen, usual), np.where(np.isnan(seen), usual, seen)
        least = 1e-3 * top[:, None]
        miss = np.fmin(np.abs(np.log((seen + least) / (usual + least))), _MOST_MISS)
        length = self.length + share * (cut.length - self.length)
        return replace(
            self,
            loads=Loads(_mean(old.air, new.air), _mean(old.idle, new.idle), top, new.resolution),
            usual=Outline(usual + share * (seen - usual), length),
            scatter=self.scatter + max(1 / self.cuts, TUNING.slowest) * (miss - self.scatter),
            lead=_longest_recent(self.lead, cut.lead),
            tail=_longest_recent(self.tail, cut.tail),
            cuts=min(self.cuts + 1, 1000),
            strayed=False,
        )

    def with_pause(self, pause_s: float) -> "Band":
        return replace(self, pause_s=_longest_recent(self.pause_s or 0.0, pause_s))

    def with_departure(self, departure: Departure) -> "Band":
        """Only the latest are kept, and those that were false."""
        open_ones = [known for known in self.departures if not known.answer]
        kept = (*self.false_alarms[-TUNING.most_false_alarms :], *open_ones[1 - TUNING.most_alarms :])
        return replace(self, departures=(*kept, departure))

    def shares_of(self, cut: Outline | None) -> Floats:
        """A cut's levels from its entry on, in the form of a `Departure`."""
        shares = np.full(self.scatter.shape, np.nan)
        if cut:
            steps = min(math.ceil(cut.points / self.usual.step), self.scatter.shape[2])
            shares[:, :, :steps] = cut.in_steps(steps) / self.loads.top[:, None]
        return shares


def _longest_recent(old: float, new: float) -> float:
    return max(new, old + (new - old) / 10)


def _mean(old: Floats, new: Floats) -> Floats:
    """Of levels in air, of which 0 is unknown."""
    return np.where((old > 0) & (new > 0), (old + new) / 2, np.maximum(old, new))
