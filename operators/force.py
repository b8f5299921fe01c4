"""From samples to measured cuts and alarms."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Stream, operator

from operators.keyed import per_key
from operators.outcome import Traced
from wearflow.force.own_functions import OwnFunctions
from wearflow.force.watching import MachineWatcher, WatcherState
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent
from wearflow.records.message import Rejection
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.settings.catalogue import WatchRules
from wearflow.storage.codec import Format

CUT_WINDOWS = Format("cut_windows", WatcherState)


@dataclass(frozen=True)
class Measured:
    cuts: Stream[Traced[MeasuredCut]]
    alarms: Stream[Traced[Alarm]]
    errs: Stream[Rejection]


def _machine_of(item: SampleChunk | MeasuredCut | ToolEvent) -> str:
    return item.header.machine if isinstance(item, SampleChunk) else item.machine or ""


@operator
def measure_cuts(
    step_id: str,
    up: Stream[Traced[Any]],
    events: Stream[Traced[ToolEvent]],
    rules: WatchRules,
    own: OwnFunctions,
) -> Measured:
    """Events widen a band, or have it learned again."""
    answers = op.filter("answers", events, lambda traced: traced.item.changes_reference)
    inputs = op.merge("inputs", up, answers)
    results = per_key(
        "per_machine", inputs, _machine_of, partial(MachineWatcher, rules, own=own), CUT_WINDOWS
    )
    kinds: Any = op.branch("kinds", results.oks, lambda traced: isinstance(traced.item, Alarm))
    return Measured(kinds.falses, kinds.trues, results.errs)
