"""A machine's signal through a shift: passes with air between them, as chunks, and what the watch says."""

import pickle
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pytest

from tests.wearflow.force.streams import START, chunk
from wearflow.force.cut import Cut
from wearflow.force.operations import judge
from wearflow.force.watching import CUT_WINDOWS, MachineWatcher
from wearflow.records.alarms import Alarm

RATE_HZ = 2000.0
LOADS = ((200.0, 1.6), (90.0, 1.0), (400.0, 1.3), (140.0, 2.0))
"""Of four operations: the force in N, and the length in s."""


def milled(force_n, length_s, shape=lambda share: 1.0):
    """Three forces, with teeth. `shape` gives the load at each share of the cut."""
    time_s = np.arange(round(length_s * RATE_HZ)) / RATE_HZ
    teeth = 1 + 0.8 * np.sin(2 * np.pi * 317 * time_s + np.arange(3)[:, None])
    return force_n * np.array([[1.0], [-0.6], [0.4]]) * teeth * shape(time_s / length_s)


def four_operations(**options):
    return [milled(force_n, length_s, **options) for force_n, length_s in LOADS]


def scaled(load, factor, from_share=0.5, to_share=1.0):
    changed = load.copy()
    changed[:, round(from_share * load.shape[1]) : round(to_share * load.shape[1])] *= factor
    return changed


def snapped(load, share=0.5):
    return scaled(load, 0.0, share)


def at_speed(load, override):
    """The same pass at another feed: shorter and heavier, or longer and lighter."""
    count = round(load.shape[1] / override)
    starts = np.minimum((np.arange(count) // 100 * 100 * override).astype(int), load.shape[1] - 100)
    return load[:, starts + np.arange(count) % 100] * override**0.65


@dataclass
class Shift:
    """`gate` is None, or how much air in s the gate holds before and after each pass."""

    gate: float | None = 0.0
    named: bool = False
    rate_hz: float = RATE_HZ
    channels: tuple = ("Fx", "Fy", "Fz")
    idle: tuple = (12.0, -30.0, 4.0)
    noise: float = 2.0
    air_s: float = 0.7
    gain: float = 1.0
    whole_numbers: bool = False
    header: dict = field(default_factory=lambda: {"tool_type": "mill10"})
    stretches: list = field(default_factory=list)
    count: int = 0
    parts: int = 0

    def __post_init__(self):
        self._random = np.random.default_rng(7)

    @property
    def now_s(self):
        return self.count / self.rate_hz

    def add(self, load, cutting, **fields):
        samples = np.array(self.idle)[:, None] + load + self.noise * self._random.standard_normal(load.shape)
        samples = np.round(samples) if self.whole_numbers else samples * self.gain
        said = self.header | {"cutting": None if self.gate is None else cutting} | fields
        if load.size:
            self.stretches.append((self.count, samples, said))
        self.count += load.shape[1]

    def air(self, length_s, cutting=False, **fields):
        self.add(np.zeros((len(self.channels), round(length_s * self.rate_hz))), cutting, **fields)
        return self

    def cut(self, load, operation=None, early_s=0.0, **fields):
        """Gives the time at which the tool enters."""
        if self.named:
            self.header = self.header | {"operation": operation, "part": self.parts}
        self.air(self.air_s).air((self.gate or 0.0) + early_s, True)
        entry_s = self.now_s
        self.add(load, True, **fields)
        self.air(self.gate or 0.0, True).air(0.4)
        return entry_s

    def part(self, loads, times=1):
        """A load of None is a skipped pass. Gives the last part's times of entry."""
        for _ in range(times):
            self.parts += 1
            entries = [self.cut(x, f"op{n}") if x is not None else None for n, x in enumerate(loads, 1)]
        return entries

    def chunks(self, size_s=0.05, until_s=None, edges=None):
        """The last one ends the stream."""
        size, end = round(size_s * self.rate_hz), round(until_s * self.rate_hz) if until_s else self.count
        for first, samples, fields in self.stretches:
            stop = min(first + samples.shape[1], end)
            inner = range(first, stop, size) if edges is None else [e for e in edges if first < e < stop]
            for low, high in pairwise(sorted({first, *inner, stop}) if first < stop else ()):
                flags = {"channels": self.channels, "end_of_stream": high == end}
                yield chunk(samples[:, low - first : high - first], low, self.rate_hz, **fields, **flags)


@dataclass
class Seen:
    cuts: list
    alarms: list
    sent_s: list
    """For each alarm, the end of the chunk that raised it."""

    @property
    def in_band(self):
        return [cut.in_band for cut in self.cuts]


def recorded_names(cuts):
    """The operations that judging gives these cuts, and so their records."""
    state, names = None, []
    for cut in cuts:
        state, judgement = judge(state, Cut.of(cut))
        names.append(judgement.operation)
    return names


def seconds(time):
    return (time - START).total_seconds()


def restarted(watcher, rules=None):
    return MachineWatcher(
        rules, CUT_WINDOWS.decode(pickle.loads(pickle.dumps(CUT_WINDOWS.encode(watcher.state))))
    )


def watch(items, rules=None, restart_at=()):
    watcher, seen = MachineWatcher(rules), Seen([], [], [])
    for index, item in enumerate(items):
        watcher = restarted(watcher, rules) if index in restart_at else watcher
        for result in watcher.push(item):
            if isinstance(result, Alarm):
                seen.alarms.append(result)
                seen.sent_s.append(
                    (item.header.first_sample + item.samples.shape[1]) / item.header.sample_rate_hz
                )
            else:
                seen.cuts.append(result)
    return seen


GATES = pytest.mark.parametrize("gate", [0.0, 0.4, None])
NAMES = pytest.mark.parametrize("named", [True, False])
AIR = [0 * load for load in four_operations()]


def taught(gate=0.0, named=False, loads=None, parts=4, **options):
    shift = Shift(gate, named, **options)
    shift.part(loads or four_operations(), parts)
    return shift


def profile(share):
    """Light, air, then heavy."""
    return np.select([share < 0.3, share < 0.5], [0.4, 0.0], 1.0)
