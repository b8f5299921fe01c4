"""Follows a part program through a control's states: which operation of which part the machine is in.

An operation lasts while the program runs, the spindle turns, and the tool and the sequence number stay.

A part is a run of the program, from ACTIVE to READY, STOPPED or PROGRAM_COMPLETED, so a program that loops
needs a part counter that moves. A very short run is set-up: it adds minutes but no part. A program that
numbers every block gets one operation for each tool, since its numbers fly past.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple, TypeVar

from connectors.control.tool_ids import number_of
from connectors.control.tuning import TUNING
from connectors.instruments import ControlState
from wearflow.records.base import EARLIEST_TIME, MAX_CUT
from wearflow.records.heartbeats import Execution

K = TypeVar("K")
V = TypeVar("V")

ToolId = tuple[str | None, str | None, str | None]
NO_TOOL: ToolId = (None, None, None)


class Place(NamedTuple):
    """Where the program stands. In an operation the tool should be cutting, or on its way in or out."""

    operation: str | None
    part: int
    running: bool
    feed_hold: bool
    """The operation is held, and will go on."""


class Section(NamedTuple):
    """What stays the same throughout an operation."""

    tool: ToolId
    program: str | None
    sequence: str | None


@dataclass(frozen=True)
class Operation:
    """One pass through a section."""

    section: Section
    label: str
    """The same each time the section comes round. `name` also counts its repeats within the part."""
    name: str
    start: datetime
    whole: bool
    """Its start was seen."""
    running_s: float = 0.0


@dataclass(frozen=True)
class Run:
    """The program's run, as the latest state left it."""

    state: ControlState = field(default_factory=lambda: ControlState(EARLIEST_TIME))
    elapsed_s: float = 0.0
    """From the state before to this one."""
    stamp: datetime | None = None
    """The highest since the control's clock was last set back."""
    operation: Operation | None = None
    broken_off: Section | None = None
    """Where the program was stopped in the middle of an operation."""
    part: int = 0
    ended: bool = False
    """The next operation begins a part."""
    running_s: float = 0.0
    made: Mapping[str, int] = field(default_factory=dict)
    """How often each label has come in this part, the first first."""
    part_count: int | None = None
    counted: bool = False
    """The control has counted this part."""
    counts_parts: bool = False
    names_tools: bool = False
    brief_sequences: int = 0
    numbered_by_block: Mapping[str, bool] = field(default_factory=dict)
    """The programs whose sequence numbers change too often to name operations."""

    @property
    def place(self) -> Place | None:
        """None while the control does not say whether its program runs."""
        if self.state.execution is None:
            return None
        running, name = self.state.execution == "running", self.operation.name if self.operation else None
        return Place(
            name, self.part, running, self.state.execution == "feed_hold" or bool(name and not running)
        )


def tool_of(state: ControlState) -> ToolId:
    named = state.tool_number or state.tool_asset
    return (state.tool_number, state.tool_suffix, state.tool_asset) if named else NO_TOOL


def rpm_of(state: ControlState) -> float | None:
    return state.spindle_rpm if state.actual_rpm is None else state.actual_rpm


def execution_of(state: ControlState) -> Execution | None:
    """A control that tells no execution state is taken to run while its spindle turns."""
    rpm = rpm_of(state)
    return state.execution or (None if rpm is None else "running" if rpm else "paused")


def follow_program(run: Run, state: ControlState) -> Run:
    """The run after one more state. It reads no clock."""
    before, execution, tool = execution_of(run.state), execution_of(state), tool_of(state)
    elapsed_s, stamp = _elapsed(run, state)
    running_s = elapsed_s if before == "running" else 0.0
    moved = None not in (run.part_count, state.part_count) and run.part_count != state.part_count
    loops = moved and run.counted  # twice, with no operation beginning between
    run = replace(
        run,
        state=state,
        elapsed_s=elapsed_s,
        stamp=stamp,
        operation=run.operation and replace(run.operation, running_s=run.operation.running_s + running_s),
        ended=run.ended or execution == "ended",
        running_s=0.0 if before == "ended" else run.running_s + running_s,
        part_count=run.part_count if state.part_count is None else state.part_count,
        counted=run.counted or moved,
        counts_parts=run.counts_parts or moved,
        names_tools=run.names_tools or tool != NO_TOOL,
    )
    section = _section(run, tool)
    if run.operation and (section != run.operation.section or loops):
        run = _left(run, run.operation, whole=before == "running" and execution is not None)
        section = _section(run, tool)
    if section and not run.operation and execution == "running":
        run = _entered(run, section, seen=before is not None)
    return run


def _elapsed(run: Run, state: ControlState) -> tuple[float, datetime | None]:
    both = state.stamp and run.stamp
    span = state.stamp - run.stamp if state.stamp and run.stamp else state.time - run.state.time
    seconds = span.total_seconds()
    stamp = run.stamp if both and -TUNING.jitter_s < seconds < 0 else state.stamp
    return min(max(seconds, 0.0), TUNING.longest_silence_s), stamp


def _section(run: Run, tool: ToolId) -> Section | None:
    """None where no tool can be cutting."""
    state = run.state
    if execution_of(state) in (None, "ended") or rpm_of(state) == 0 or (tool == NO_TOOL and run.names_tools):
        return None
    by_block = (state.program or "") in run.numbered_by_block
    return Section(tool, state.program, None if by_block else state.sequence)


def _left(run: Run, operation: Operation, whole: bool) -> Run:
    made, brief, by_block = run.made, run.brief_sequences, run.numbered_by_block
    # One that is too short to be judged may go unseen on the next part, so it must not shift the names.
    if whole and operation.running_s >= TUNING.settle_s + TUNING.least_steady_s:
        repeats = min(made.get(operation.label, 0) + 1, TUNING.most_repeats)
        made = {**made, operation.label: repeats} if len(made) < TUNING.remembered else made
    elif 0 < operation.running_s < TUNING.shortest_cut_s:
        brief += 1
    if brief >= TUNING.brief_sequences:
        by_block = remember(by_block, operation.section.program or "", True)
    goes_on = tool_of(run.state) == operation.section.tool and rpm_of(run.state) != 0 and not run.ended
    return replace(
        run,
        operation=None,
        broken_off=None if whole else operation.section,
        made=made,
        brief_sequences=brief * goes_on,
        numbered_by_block=by_block,
    )


def _entered(run: Run, section: Section, seen: bool) -> Run:
    label = _label(section, number_of(run.state))
    # Controls count at different places in a program, so the next part begins where this one began.
    if run.ended or not run.part or (run.counted and label == next(iter(run.made), label)):
        part = run.part % MAX_CUT + 1
        run = replace(run, part=part, ended=False, counted=False, made={}, broken_off=None)
    name = f"{label} ({run.made[label] + 1})" if label in run.made else label
    operation = Operation(section, label, name, run.state.time, whole=seen and section != run.broken_off)
    return replace(run, operation=operation, broken_off=None)


def _label(section: Section, tool_number: str | None) -> str:
    """Such as `O797 T2 N40`. It holds no asset id, so that it outlives the cutter."""
    program, sequence = section.program or "", section.sequence or ""
    words = (
        f"{'O' * program.isdigit()}{program}"[-80:],
        f"T{tool_number}"[:40] if tool_number else "",
        f"{'N' * sequence[:1].isdigit()}{sequence}"[:40],
    )
    return " ".join(filter(None, words)) or "program"


def remember(known: Mapping[K, V], key: K, value: V) -> dict[K, V]:
    """With this as the newest entry. The oldest give way."""
    others = [(other, held) for other, held in known.items() if other != key]
    return dict([*others[1 - TUNING.remembered :], (key, value)])
