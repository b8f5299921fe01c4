"""The one pure step from a control's states to cuts. It serves a live agent, a log and OPC UA."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from connectors.control.loads import SPINDLE_LOAD, Tally, measured, step_of, tallied
from connectors.control.program import Operation, Run, ToolId, execution_of, follow_program, remember
from connectors.control.tuning import TUNING
from connectors.instruments import ControlState


@dataclass(frozen=True)
class ControlCut:
    """One pass through an operation. Its fields are those of a `MeasuredCut`."""

    tool: ToolId
    time: datetime
    operation: str | None
    part: int | None
    cutting_s: float
    truncated: bool
    conditions: dict[str, float]
    features: dict[str, float]
    floors: dict[str, float]


@dataclass(frozen=True)
class CutsState:
    run: Run = field(default_factory=Run)
    tally: Tally = field(default_factory=Tally)
    load_step: float = 1.0
    """The finest step that the judged loads have shown."""
    waiting: tuple[ControlCut, ...] = ()
    """Those of a run that may yet prove to be set-up."""
    last_parts: Mapping[ToolId, int | None] = field(default_factory=dict)


def find_cuts(before: CutsState, state: ControlState) -> tuple[CutsState, list[ControlCut]]:
    """What is known after one more state, and the cuts that it completes."""
    was, run = before.run, follow_program(before.run, state)
    tally, load_step, waiting = before.tally, before.load_step, before.waiting
    if was.operation:
        tally = tallied(tally, was.state, run.elapsed_s)
        judged = was.state.axis_loads.values() if was.state.spindle_load is None else [was.state.spindle_load]
        load_step = min(load_step, *map(step_of, judged), 1.0)
        if not run.operation or (run.operation.name, run.operation.start) != (
            was.operation.name,
            was.operation.start,
        ):
            broken_off = execution_of(was.state) != "running" or execution_of(state) is None
            cut = _cut(was, was.operation, tally, load_step, broken_off)
            tally, waiting = Tally(), (*waiting, cut) if cut.cutting_s >= TUNING.shortest_cut_s else waiting

    brief = run.running_s < TUNING.shortest_run_s and not run.counts_parts
    if not waiting or (brief and state.execution not in (None, "ended")):
        return CutsState(run, tally, load_step, waiting, before.last_parts), []
    cuts, last_parts = [], before.last_parts
    for cut in waiting:
        if brief and state.execution == "ended":  # set-up wears the tool, but makes no part
            cut = replace(cut, part=last_parts.get(cut.tool, cut.part))
        last_parts = remember(last_parts, cut.tool, cut.part)
        cuts.append(cut)
    return CutsState(run, tally, load_step, (), last_parts), cuts


def _cut(run: Run, operation: Operation, tally: Tally, load_step: float, broken_off: bool) -> ControlCut:
    """Only a channel with a `std` is judged.

    That is the spindle's load, where there is one: an axis's is mostly its own weight and friction.
    """
    cutting_s, conditions, loads = measured(tally)
    judged = [SPINDLE_LOAD] if SPINDLE_LOAD in loads else list(loads)
    features = {f"{name}__mean": load.mean for name, load in loads.items()}
    has_parts = run.state.execution is not None or run.counts_parts  # without, names cannot count repeats
    return ControlCut(
        tool=operation.section.tool,
        time=operation.start,
        operation=operation.name if has_parts else None,
        part=run.part if has_parts else None,
        cutting_s=cutting_s,
        truncated=broken_off or not operation.whole,
        conditions=conditions,
        features=features | {f"{name}__std": loads[name].std for name in judged},
        floors=dict.fromkeys(judged, round(TUNING.floor_steps * load_step, 3)),
    )
