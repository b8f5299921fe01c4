"""A part program: the tools in a magazine, the operations of each, and how those wear it."""

from dataclasses import dataclass, replace

from connectors.simulator.milling import Floats, Process, SimulatedTool
from wearflow.records.samples import Samples


@dataclass(frozen=True)
class Operation:
    """One cut that comes once in every part."""

    name: str
    cut_s: float
    depth_mm: float
    feed_mm_per_tooth: float = 0.05

    @property
    def work(self) -> float:
        """How much it wears its tool, against the tool's other operations."""
        return float(self.cut_s * (self.depth_mm * self.feed_mm_per_tooth) ** 0.5)


@dataclass(frozen=True)
class Pocket:
    """A place in the magazine. Its typical tool reaches about 200 µm of wear after `life_parts`."""

    number: str
    tool_type: str
    life_parts: int
    operations: tuple[Operation, ...]

    @property
    def process(self) -> Process:
        """What its operations share. One of this process's cuts stands for a whole part."""
        return Process(sample_rate_hz=4_000.0, air_s=0.5, life_cuts=self.life_parts)

    def process_of(self, operation: Operation) -> Process:
        return replace(
            self.process,
            cut_s=operation.cut_s,
            depth_mm=operation.depth_mm,
            feed_mm_per_tooth=operation.feed_mm_per_tooth,
        )

    def parts_done(self, cuts: int) -> float:
        """The work of the pocket's first cuts, in parts."""
        parts, rest = divmod(cuts, len(self.operations))
        works = [operation.work for operation in self.operations]
        return parts + sum(works[:rest]) / sum(works)


@dataclass(frozen=True)
class Program:
    name: str
    pockets: tuple[Pocket, ...]
    """In the order in which they cut."""
    change_s: float = 0.5
    """A tool change adds this much air."""


class ProgramTool:
    """One cutter in a pocket. Cuts are the pocket's, from 1; it was fitted after `fitted_after` of them."""

    def __init__(self, pocket: Pocket, seed: int, fitted_after: int = 0) -> None:
        self.seed, self._pocket, self.fitted_after = seed, pocket, fitted_after

    def wear_um(self, cut: int) -> Floats:
        """Each flute's flank wear after the cut."""
        return SimulatedTool("", self._pocket.process, self.seed).wear_um(self._parts_done(cut))

    def cut_signal(self, cut: int) -> Samples:
        """What the cut adds to the air."""
        operations = self._pocket.operations
        process = self._pocket.process_of(operations[(cut - 1) % len(operations)])
        return SimulatedTool("", process, self.seed).cut_signal(cut, self._parts_done(cut))

    def _parts_done(self, cut: int) -> float:
        return max(self._pocket.parts_done(cut) - self._pocket.parts_done(self.fitted_after), 0.0)


BRACKET = Program(
    "O1040 BRACKET",
    (
        Pocket(
            "1",
            "rougher",
            14,
            (Operation("face", 1.6, 3.0), Operation("pocket", 1.0, 2.0, 0.07), Operation("step", 0.6, 1.0)),
        ),
        Pocket("2", "slotter", 20, (Operation("slot", 1.2, 1.8), Operation("keyway", 0.5, 0.9, 0.04))),
        Pocket(
            "3",
            "finisher",
            28,
            (
                Operation("wall", 1.3, 0.9, 0.03),
                Operation("floor", 0.8, 0.6, 0.04),
                Operation("chamfer", 0.4, 0.4, 0.03),
            ),
        ),
    ),
)
"""A part takes 13 s, and a tool lasts minutes, so that there is something to watch."""

HOUSING = Program(
    "O2215 HOUSING",
    (
        Pocket("1", "face-mill", 16, (Operation("top", 1.8, 2.5, 0.06), Operation("flange", 0.9, 1.6, 0.06))),
        Pocket("4", "bore-mill", 22, (Operation("bore", 1.4, 1.5), Operation("seat", 0.6, 0.8, 0.04))),
        Pocket("5", "t-slot-cutter", 250, (Operation("undercut", 0.7, 1.2, 0.04),)),
        Pocket("7", "ball-mill", 900, (Operation("fillet", 1.1, 0.7, 0.03),)),
        Pocket("9", "thread-mill", 4000, (Operation("thread", 0.7, 0.5, 0.03),)),
        Pocket("10", "chamfer-mill", 6000, (Operation("edge", 0.5, 0.4, 0.03),)),
        Pocket("12", "engraver", 9000, (Operation("mark", 0.5, 0.3, 0.03),)),
    ),
)
"""A part takes 17 s. Two of its tools last minutes, two last hours, and three outlast a shift."""

PROGRAMS = {"bracket": BRACKET, "housing": HOUSING}
