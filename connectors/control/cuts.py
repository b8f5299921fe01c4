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
    has_spindle_load: bool = False
    waiting: tuple[ControlCut, ...] = ()
    """Those of a run that may yet prove to be set-up."""
    last_parts: Mapping[ToolId, int | None] = field(default_factory=dict)


def find_cuts(before: CutsState, state: ControlState) -> tuple[CutsState, list[ControlCut]]:
    """What is known after one more state, and the cuts that it completes."""
    was, run = before.run, follow_program(before.run, state)
    known = replace(before, has_spindle_load=before.has_spindle_load or state.spindle_load is not None)
    if operation := was.operation:
        judged = [was.state.spindle_load or 0.0] if known.has_spindle_load else was.state.axis_loads.values()
        load_step = min([known.load_step, *map(step_of, judged)])
        known = replace(known, tally=tallied(known.tally, was.state, run.elapsed_s), load_step=load_step)
        if not run.operation or (run.operation.name, run.operation.start) != (
            operation.name,
            operation.start,
        ):
            broken_off = execution_of(was.state) != "running" or execution_of(state) is None
            cut = _cut(known, operation, broken_off)
            is_cut = cut.cutting_s >= TUNING.shortest_cut_s
            known = replace(known, tally=Tally(), waiting=(*known.waiting, cut) if is_cut else known.waiting)

    brief = run.running_s < TUNING.shortest_run_s and not run.counts_parts
    if not known.waiting or (brief and state.execution not in (None, "ended")):
        return replace(known, run=run), []
    cuts, last_parts = [], known.last_parts
    for cut in known.waiting:
        if brief and state.execution == "ended":  # set-up wears the tool, but makes no part
            cut = replace(cut, part=last_parts.get(cut.tool, cut.part))
        last_parts = remember(last_parts, cut.tool, cut.part)
        cuts.append(cut)
    return replace(known, run=run, waiting=(), last_parts=last_parts), cuts


def _cut(known: CutsState, operation: Operation, broken_off: bool) -> ControlCut:
    """Only a channel with a `std` is judged.

    That is the spindle's load, if the control has one: an axis's is mostly its own weight and friction.
    """
    run, (cutting_s, conditions, loads) = known.run, measured(known.tally)
    judged = [name for name in loads if name == SPINDLE_LOAD or not known.has_spindle_load]
    features = {f"{name}__mean": load.mean for name, load in loads.items() if judged}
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
        floors=dict.fromkeys(judged, round(TUNING.floor_steps * known.load_step, 3)),
    )
