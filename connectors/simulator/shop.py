"""A simulated machine that cuts without a pause, and gets a new tool when one has made its cuts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from connectors.simulator.milling import Process, SimulatedTool
from wearflow.records.base import derive_id
from wearflow.records.samples import Samples

_CHANGE_AIRS = 3
"""A tool change lasts as long as the air before this many cuts."""


@dataclass(frozen=True)
class SimulatedMachine:
    """All follows from the time since `start`, so its DAQ, camera and control agree without talking."""

    name: str
    process: Process
    start: datetime

    @property
    def tool_period(self) -> timedelta:
        process = self.process
        return timedelta(
            seconds=process.life_cuts * (process.air_s + process.cut_s) + _CHANGE_AIRS * process.air_s
        )

    def tool(self, serial: int) -> SimulatedTool:
        """Serials count from 0. A new start gives new names, as wear would start again."""
        name = f"{self.name[:170]}-{derive_id(self.start.isoformat())[:4]}-{serial + 1}"
        return SimulatedTool(name, self.process, int(derive_id(self.name, serial), 16) % 2**32)

    def at(self, time: datetime) -> tuple[int, int]:
        """The serial of the tool in the spindle, and how many cuts it has made."""
        serial, used = divmod(time - self.start, self.tool_period)
        cuts = used // timedelta(seconds=self.process.air_s + self.process.cut_s)
        return serial, min(cuts, self.process.life_cuts)

    def blocks(self) -> Iterator[Samples]:
        """Endless samples from `start` on, 100 ms at a time."""
        life_cuts, size = self.process.life_cuts, round(self.process.sample_rate_hz / 10)
        for tool in map(self.tool, itertools.count()):
            passes = (tool.pass_signal(cut) for cut in range(1, life_cuts + 1))
            for signal in itertools.chain(passes, [np.tile(tool.air_signal(life_cuts + 1), _CHANGE_AIRS)]):
                yield from (signal[:, at : at + size] for at in range(0, signal.shape[1], size))
