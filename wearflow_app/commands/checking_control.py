"""What `wearflow check` says of a machine's control."""

from collections.abc import Iterator

from connectors.instruments import Control, ControlState
from wearflow.errors import InputError
from wearflow.settings.control import AXIS_LOADS, ControlItems
from wearflow.settings.machines import Machine
from wearflow_app.terminal.tables import cell

_MOST_FEED_MM_PER_MIN = 20_000.0


def describe_control(machine: Machine, control: Control, state: ControlState) -> str:
    """Its present `state` and what follows from its items. Raises if the machine can find no cut."""
    number = state.tool_number and f"number {state.tool_number}{state.tool_suffix or ''}"
    tool = state.tool_asset or (number and f"{number}, with no asset id") or "unknown just now"
    speed, feed = (cell(value, "g") for value in (state.spindle_rpm, state.feed_mm_per_min))
    said = [f"tool {tool}; speed {speed} rpm, feed {feed} mm/min"]
    if (state.feed_mm_per_min or 0) > _MOST_FEED_MM_PER_MIN:
        said.append("if that feed is 60 times the program's, write feed = { scale = 1 }")
    if isinstance(machine.control, ControlItems):
        # A driver that finds items by itself lists them in `reads`.
        said += _consequences(machine, getattr(control, "reads", set(machine.control.given_items())))
    elif not machine.daq:
        said.append(without_cuts(machine, "give the machine a `daq`"))
    return "; ".join(said)


def without_cuts(machine: Machine, cure: str) -> str:
    """Raises, unless the machine is one whose tools are photographed."""
    if not machine.cameras:
        raise InputError(f"it has no way to find a cut; {cure}")
    return f"only its cameras watch the tools, and no cuts are counted; for those, {cure}"


def _consequences(machine: Machine, reads: set[str]) -> Iterator[str]:
    has_speed = bool(reads & {"spindle_rpm", "actual_rpm"})
    if not reads & {"tool_number", "tool_asset"}:
        yield "it names no tool: set `tool_number`, or use `wearflow mount`"
    if machine.daq:
        if "execution" in reads and not machine.gate:
            yield "its program gates the DAQ"
        return
    if "execution" not in reads and not has_speed:
        yield without_cuts(machine, "name its `execution` or `spindle_rpm`, or add a `daq`")
        return
    yield "cuts come from the control"
    if not reads & {"execution", "part_count"}:
        yield "with no `execution` or `part_count`, parts are only recognised"
    if has_speed and any(key == "spindle_load" or key.startswith(AXIS_LOADS) for key in reads):
        yield "the load is watched where it is high enough to show wear"
    else:
        yield "with no load or no speed, only minutes and parts are counted"
