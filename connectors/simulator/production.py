"""A simulated machine in series production: it runs one part program over and over."""

import itertools
import math
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from connectors.instruments import Block, ControlState
from connectors.simulator.machinist import Machinist
from connectors.simulator.milling import SimulatedTool, air_noise
from connectors.simulator.program import Operation, Pocket, Program, ProgramTool
from wearflow.records.base import derive_id

_AIR_AFTER_S = 0.1  # of a cut's air follows it, so that the control's next word falls in air
_HANDED_OVER_S = 0.6  # after its last cut, a tool is out of the spindle
_DRIFT_S = 1800.0  # the amplifiers drift to and fro, over this long each way
_SNAPS_ONE_IN = 7  # of the cutters, each half way through its life
_SNAPS_AFTER_SHARE = 0.4  # of that cut


@dataclass(frozen=True)
class _Step:
    """An operation with its air, in seconds from the start of the part."""

    pocket: Pocket
    operation: Operation
    start_s: float
    cut_from_s: float

    @property
    def end_s(self) -> float:
        return self.cut_from_s + self.operation.cut_s + _AIR_AFTER_S


class ProductionMachine:
    """Its control names tools by number only, so a tool stays until someone retires it or mounts another.

    `fitted_since(tool_number, time)` says when the tool then in that pocket was put there. A tool's wear is
    worked out from it anew for each cut, so an entry that is undone or dated back takes effect too.
    Now and then a cutter snaps, and leaves only air until it is changed.
    """

    def __init__(
        self,
        name: str,
        program: Program,
        start: datetime,
        fitted_since: Callable[[str, datetime], datetime],
        machinist: Machinist | None = None,
    ) -> None:
        self.process, self.start = program.pockets[0].process, start
        self._name, self._fitted_since, self._steps = name, fitted_since, _steps(program)
        self._part_s, self._program, self._machinist = self._steps[-1].end_s, program, machinist
        self.control_behind = threading.Event()
        self._lock, self._attended = threading.Lock(), -1
        """How many steps the machinist has seen end; −1 before the set-up."""

    def blocks(self) -> Iterator[Block]:
        rate_hz, random = self.process.sample_rate_hz, np.random.default_rng(self._seed())
        amplifiers = SimulatedTool(self._name, self.process, self._seed())
        self._attend(self.start)
        for parts, step in self._runs():
            at_s = parts * self._part_s + step.cut_from_s
            offsets = amplifiers.amplifier_offsets(abs((at_s + _DRIFT_S) % (2 * _DRIFT_S) - _DRIFT_S))[
                :, None
            ]
            name, part = step.operation.name, parts + 1
            air = air_noise(round((step.cut_from_s - step.start_s) * rate_hz), random)
            yield Block(offsets + air, operation=name, part=part)
            self._attend(time := self.start + timedelta(seconds=at_s - 1e-3))
            tool, cuts = self._tool(step.pocket, time)
            signal = np.hstack([tool.cut_signal(cuts + 1), air_noise(round(_AIR_AFTER_S * rate_hz), random)])
            if cuts >= (before_snap := _cuts_before_snap(step.pocket, tool)):
                whole = _SNAPS_AFTER_SHARE if cuts == before_snap else 0.0
                snapped = signal[:, round(whole * step.operation.cut_s * rate_hz) :]
                snapped[:] = air_noise(snapped.shape[1], random)
            yield Block(offsets + signal, operation=name, part=part)

    def control_states(self) -> Iterator[ControlState]:
        for parts, step in self._runs():
            time = self.start + timedelta(seconds=parts * self._part_s + step.start_s)
            process = step.pocket.process_of(step.operation)
            speeds = process.spindle_rpm, process.feed_mm_per_min
            yield ControlState(time, step.pocket.number, None, *speeds, program=self._program.name)
            self._attend(time)  # only now has that time come

    def worn_edge(self, time: datetime) -> tuple[float, int]:
        self._attend(time)
        in_part_s = (time - self.start).total_seconds() % self._part_s
        step = next(step for step in reversed(self._steps) if step.start_s <= in_part_s)
        tool, cuts = self._tool(step.pocket, time)
        return _wear_um(step.pocket, tool, cuts), tool.seed + cuts

    def _attend(self, until: datetime) -> None:
        """The machinist's work up to then, for whichever instrument gets there first."""
        if (machinist := self._machinist) is None:
            return
        with self._lock:
            if self._attended < 0:
                machinist.set_up([pocket.number for pocket in self._program.pockets], self.start)
                self._attended = 0
            while True:
                parts, index = divmod(self._attended, len(self._steps))
                step = self._steps[index]
                time = self.start + timedelta(seconds=parts * self._part_s + step.end_s + _HANDED_OVER_S)
                if time > until:
                    return
                if step.operation is step.pocket.operations[-1]:
                    self._hand_over(machinist, step.pocket, time)
                self._attended += 1

    def _hand_over(self, machinist: Machinist, pocket: Pocket, time: datetime) -> None:
        (tool, cuts), each = self._tool(pocket, time), len(pocket.operations)
        parts = (cuts - tool.fitted_after) // each
        broken_parts = math.ceil(max(cuts - _cuts_before_snap(pocket, tool), 0) / each)
        machinist.look_at(pocket, time, _wear_um(pocket, tool, cuts), parts, broken_parts)

    def _runs(self) -> Iterator[tuple[int, _Step]]:
        """Every step from the start on, with the number of parts made before it."""
        return ((parts, step) for parts in itertools.count() for step in self._steps)

    def _tool(self, pocket: Pocket, time: datetime) -> tuple[ProgramTool, int]:
        """The pocket's tool at this time, and the cuts that the pocket has begun by then."""
        fitted_after = self._cuts_begun(pocket, self._fitted_since(pocket.number, time))
        tool = ProgramTool(pocket, self._seed(pocket.number, fitted_after), fitted_after)
        return tool, self._cuts_begun(pocket, time)

    def _cuts_begun(self, pocket: Pocket, time: datetime) -> int:
        parts, in_part_s = divmod(max((time - self.start).total_seconds(), 0.0), self._part_s)
        in_part = sum(step.pocket is pocket and step.cut_from_s < in_part_s for step in self._steps)
        return int(parts) * len(pocket.operations) + in_part

    def _seed(self, *inputs: str | int) -> int:
        return int(derive_id(self._name, *inputs), 16) % 2**32


def _wear_um(pocket: Pocket, tool: ProgramTool, cuts: int) -> float:
    return float(tool.wear_um(min(cuts, _cuts_before_snap(pocket, tool))).max())


def _cuts_before_snap(pocket: Pocket, tool: ProgramTool) -> int:
    """Counted as the pocket's cuts are."""
    if tool.seed % _SNAPS_ONE_IN != 1:
        return sys.maxsize
    return tool.fitted_after + pocket.life_parts // 2 * len(pocket.operations)


def _steps(program: Program) -> list[_Step]:
    steps: list[_Step] = []
    for pocket in program.pockets:
        for operation in pocket.operations:
            start_s = steps[-1].end_s if steps else 0.0
            change_s = program.change_s if operation is pocket.operations[0] else 0.0
            steps.append(
                _Step(pocket, operation, start_s, start_s + change_s + pocket.process.air_s - _AIR_AFTER_S)
            )
    return steps
