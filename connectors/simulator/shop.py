"""Simulated machines. The plain one repeats one cut, and gets a new tool when the last has made its cuts."""

import itertools
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Protocol

import numpy as np

from connectors.instruments import Block, ControlState
from connectors.simulator.machinist import Machinist, Magazine, new_tool
from connectors.simulator.milling import Process, SimulatedTool
from connectors.simulator.production import ProductionMachine
from connectors.simulator.program import PROGRAMS
from wearflow.records.base import derive_id
from wearflow.settings.machines import Machine, Simulated

_CHANGE_AIRS = 3
"""A tool change lasts as long as the air before this many cuts."""


class Simulation(Protocol):
    """A machine in which all follows from the time, so that its DAQ, camera and control agree."""

    @property
    def process(self) -> Process: ...

    @property
    def start(self) -> datetime: ...

    @property
    def control_behind(self) -> threading.Event:
        """Set until the control has told of the head start, whose samples would otherwise get no tool."""

    def blocks(self) -> Iterator[Block]:
        """Endless samples from `start` on, of any length. Each is made when it is asked for."""

    def control_states(self) -> Iterator[ControlState]:
        """Each change of tool or conditions from `start` on."""

    def worn_edge(self, time: datetime) -> tuple[float, int]:
        """The flank wear in µm of the tool in the spindle, and a seed for its photo."""


def simulation_of(name: str, machine: Machine, start: datetime, magazine: Magazine) -> Simulation:
    """The machine that the settings ask for. Only its very first start has the head start."""
    head_start = timedelta(minutes=0 if magazine.used_before else machine.simulated_head_start_minutes)
    start, controlled = start - head_start, isinstance(machine.control, Simulated)
    simulation: Simulation
    if machine.simulated_program:
        program = PROGRAMS[machine.simulated_program]
        simulation = ProductionMachine(name, program, start, magazine.fitted_since, Machinist(magazine))
    else:
        simulation = plain = SimulatedMachine(name, Process(life_cuts=machine.simulated_life_cuts), start)
        if controlled and not magazine.used_before:  # the later tools are seen to come
            magazine.enter(new_tool(plain.tool(0).name, start))
    if controlled and head_start:
        simulation.control_behind.set()
    return simulation


@dataclass(frozen=True)
class SimulatedMachine:
    """A laboratory's machine: one tool at a time, and every cut alike."""

    name: str
    process: Process
    start: datetime
    control_behind: threading.Event = field(default_factory=threading.Event)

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

    def blocks(self) -> Iterator[Block]:
        life_cuts = self.process.life_cuts
        for tool in map(self.tool, itertools.count()):
            yield from (Block(tool.pass_signal(cut)) for cut in range(1, life_cuts + 1))
            yield Block(np.tile(tool.air_signal(life_cuts + 1), _CHANGE_AIRS))

    def control_states(self) -> Iterator[ControlState]:
        for serial in itertools.count():
            time, process = self.start + serial * self.tool_period, self.process
            yield ControlState(
                time, "1", self.tool(serial).name, process.spindle_rpm, process.feed_mm_per_min
            )

    def worn_edge(self, time: datetime) -> tuple[float, int]:
        serial, used = divmod(time - self.start, self.tool_period)
        tool, process = self.tool(serial), self.process
        cuts = min(used // timedelta(seconds=process.air_s + process.cut_s), process.life_cuts)
        return float(tool.wear_um(cuts).max()), tool.seed + cuts
