"""From samples to cuts with a wear estimate."""

from datetime import timedelta
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Stream, operator

from operators.keyed import per_key
from operators.outcome import Outcome, Traced
from operators.per_tool import per_tool
from wearflow.force.model import ForceModel
from wearflow.force.tracking import ToolTracker
from wearflow.force.windows import CutWindower, WindowState
from wearflow.records.results import CutRecord
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.settings.catalogue import ByToolType
from wearflow.storage.codec import Format


class _Machine:
    """A machine's cut windows. Cuts that were measured elsewhere pass straight through."""

    def __init__(self, state: WindowState | None) -> None:
        self._windower = CutWindower(state)

    @property
    def state(self) -> WindowState:
        return self._windower.state

    def push(self, message: SampleChunk | MeasuredCut) -> list[MeasuredCut]:
        return [message] if isinstance(message, MeasuredCut) else self._windower.push(message)


def _machine_of(message: SampleChunk | MeasuredCut) -> str:
    return message.machine if isinstance(message, MeasuredCut) else message.header.machine


@operator
def measure_cuts(step_id: str, up: Stream[Traced[SampleChunk | MeasuredCut]]) -> Outcome[MeasuredCut]:
    return per_key("per_machine", up, _machine_of, _Machine, Format("cut_windows", WindowState))


@operator
def estimate_wear(
    step_id: str,
    cuts: Stream[Traced[Any]],
    events: Stream[Traced[Any]],
    models: ByToolType[ForceModel],
    keep_retired: timedelta,
) -> Outcome[CutRecord]:
    """Events only tell it when a tool's filter can be freed."""
    changes = op.filter("changes", events, lambda traced: traced.item.kind != "reading")
    return per_tool(
        "per_tool", op.merge("inputs", cuts, changes), lambda s: ToolTracker(models, s), keep_retired
    )
