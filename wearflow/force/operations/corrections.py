"""What an operator says of the references: that an alert was false, or that the program has changed."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wearflow.force.channels import among
from wearflow.force.operations.judging import References, TypeReferences
from wearflow.force.operations.sensors import Sensors
from wearflow.force.operations.tuning import TUNING


@dataclass(frozen=True, slots=True)
class Correction:
    """One such entry. With no `operation`, it is of all that the tool type does on the machine."""

    says: Literal["no_breakage", "no_sensor_fault", "relearn"]
    tool: str
    tool_type: str | None
    operation: str | None
    channels: tuple[str, ...] = ()


def correct(state: References, correction: Correction) -> References:
    if correction.says == "no_sensor_fault":
        return _channels_relearned(state, correction.channels or tuple(state.sensors.faults))
    key = correction.tool_type or ""
    kind = state.types.get(key) or TypeReferences()
    patterns = kind.program.patterns
    meant = {pattern.reference for pattern in patterns if correction.operation in (None, pattern.name)}
    if correction.says == "relearn":
        forgotten = {id: known.forgotten() for id, known in kind.references.items() if id in meant}
        kind = replace(kind, references={**kind.references, **forgotten})
        healed = [name for name, tool in state.tools.items() if tool.tool_type == correction.tool_type]
        state = (
            state if correction.operation else replace(state, sensors=Sensors(resting=state.sensors.resting))
        )
    else:
        widened = {
            id: replace(known, margin=max(TUNING.widening * known.margin, known.quiet_margin))
            for id, known in kind.references.items()
            if id in meant
        }
        kind, healed = replace(kind, references={**kind.references, **widened}), [correction.tool]
    tools = {
        name: replace(tool, watch=replace(tool.watch, damage=None))
        if name in healed
        and (correction.says != "relearn" or correction.operation in (None, tool.damaged_in))
        else tool
        for name, tool in state.tools.items()
    }
    return replace(state, types={**state.types, key: kind}, tools=tools)


def _channels_relearned(state: References, channels: tuple[str, ...]) -> References:
    """What these channels give from now on is taken to be usual, even if that is nothing."""
    meant = among(state.channels, channels)
    types = {}
    for key, kind in state.types.items():
        known = {id: reference.widened(len(meant)) for id, reference in kind.references.items()}
        forgotten = {
            id: replace(each, usual=np.where(meant, np.nan, each.usual)) for id, each in known.items()
        }
        types[key] = replace(kind, references=forgotten)
    faults = {channel: fault for channel, fault in state.sensors.faults.items() if channel not in channels}
    resting = tuple(dict.fromkeys((*state.sensors.resting, *channels)))
    return replace(state, sensors=replace(state.sensors, faults=faults, resting=resting), types=types)
