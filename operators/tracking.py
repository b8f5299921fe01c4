"""From measured cuts to cuts with a wear estimate."""

from datetime import timedelta
from functools import partial
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import StatefulBatchLogic

from operators.gathering import Keeping, gather
from operators.outcome import Outcome, Traced
from wearflow.force.machine_history import MachineHistory, MachineState
from wearflow.force.model import ForceModel
from wearflow.force.mountings import SEALED_MOUNTINGS
from wearflow.force.resuming import EarlierCuts, resumed
from wearflow.force.tracked import TrackedCut
from wearflow.force.tracking import ToolTracker, TrackerState
from wearflow.records.events import ToolEvent
from wearflow.records.results import CutRecord
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import ByToolType, WatchRules
from wearflow.storage.codec import Format
from wearflow.storage.ledger import SEALED
from wearflow.storage.migrations import Plain

_OF_MACHINE = *SEALED, *SEALED_MOUNTINGS, "ledger.head.tools", "ledger.head.types", "counted"

TOPIC_READ = Format("topic_read", bool)
MACHINE_HISTORY = Format("machine_history", MachineState, _OF_MACHINE)
TOOL_FILTER = Format("tool_filter", TrackerState, SEALED)


class _Resuming(StatefulBatchLogic[Traced[MeasuredCut], Traced[Any], Plain]):
    """If the topic cannot be read the flow stops, since it would count every tool from new."""

    def __init__(self, earlier: EarlierCuts, stored: Plain | None) -> None:
        self._earlier, self._read = earlier, bool(stored and TOPIC_READ.decode(stored))

    def on_batch(self, values: list[Traced[MeasuredCut]]) -> tuple[list[Traced[Any]], bool]:
        found, first = [] if self._read else resumed(self._earlier()), values[0]
        self._read = True
        return [*(Traced(item, first.key, first.origin) for item in found), *values], self.RETAIN

    def snapshot(self) -> Plain:
        return TOPIC_READ.encode(self._read)


@operator
def resume(step_id: str, cuts: Stream[Traced[MeasuredCut]], earlier: EarlierCuts) -> Stream[Traced[Any]]:
    """One key for all cuts, so that the topic is read once, and before any new cut is counted."""
    keyed = op.key_on("key", cuts, lambda _: "all")
    return op.key_rm("unkey", op.stateful_batch("state", keyed, partial(_Resuming, earlier)))


@operator
def judge_cuts(
    step_id: str,
    cuts: Stream[Traced[Any]],
    events: Stream[Traced[ToolEvent]],
    models: ByToolType[ForceModel],
    rules: WatchRules,
) -> Outcome[TrackedCut]:
    entries = op.filter("entries", events, lambda t: t.item.changes_mounting or t.item.changes_reference)
    keeping = Keeping(
        lambda item: item.machine, partial(MachineHistory, models, rules=rules), MACHINE_HISTORY
    )
    return gather("per_machine", op.merge("inputs", cuts, entries), keeping)


@operator
def estimate_wear(
    step_id: str,
    cuts: Stream[Traced[Any]],
    events: Stream[Traced[ToolEvent]],
    models: ByToolType[ForceModel],
    rules: WatchRules,
    keep_retired: timedelta,
) -> Outcome[CutRecord]:
    """Events give a tool's age, and say when its cuts can be freed."""
    entries = op.filter("entries", events, lambda traced: traced.item.kind in ("retired", "age", "undo"))
    tracker = partial(ToolTracker, models, rules=rules)
    keeping = Keeping(lambda item: item.tool, tracker, TOOL_FILTER, keep_retired)
    return gather("per_tool", op.merge("inputs", cuts, entries), keeping)
