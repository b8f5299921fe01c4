"""From samples to measured cuts and alarms."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Dataflow, Stream, operator
from bytewax.inputs import Source

from operators import topics
from operators.backpressure import Throttled
from operators.lending import Borrowing, Copy, Keepers, Request, lend_per_key
from operators.outcome import Outcome, Traced, split
from wearflow.force.joining import joined
from wearflow.force.own_functions import OwnFunctions
from wearflow.force.watching import CUT_WINDOWS, MachineWatcher
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message, Rejection
from wearflow.records.samples import MeasuredCut, SampleChunk, decode_samples, is_chunk
from wearflow.settings.catalogue import WatchRules


@dataclass(frozen=True)
class Measured:
    cuts: Stream[Traced[MeasuredCut]]
    alarms: Stream[Traced[Alarm]]
    errs: Stream[Rejection]


def measure_cuts(
    flow: Dataflow,
    samples_in: Source[Message],
    events: Stream[Traced[ToolEvent]],
    rules: WatchRules,
    own: OwnFunctions,
) -> Measured:
    """Adds the steps `samples` and `measure`. Events widen a band, or have it learned again.

    A machine's chunks are windowed where their partition is read, so only its cuts pass between workers.
    """
    watchers = Keepers("force.measure.per_machine", partial(MachineWatcher, rules, own=own), CUT_WINDOWS)
    source: Source[Any] = samples_in
    if isinstance(samples_in, Throttled):
        source = Borrowing(samples_in, _own_chunk, joined, watchers)
    read = _read("samples", flow, samples_in, source)
    return _measure("measure", read.left, read.results, events, watchers, source)


@dataclass(frozen=True)
class _Read:
    left: Stream[Any]
    """What the source left to the step that keeps each machine's state."""
    results: Stream[Any]
    """Its cuts, alarms and rejections."""


@operator
def _read(step_id: str, flow: Dataflow, samples_in: Source[Message], source: Source[Any]) -> _Read:
    raw = op.branch("raw", op.input("source", flow, source), lambda value: isinstance(value, Message))
    opened = topics.opened(raw.trues, samples_in, decode_samples)
    loans = op.branch("loans", raw.falses, lambda value: isinstance(value, Request | Copy))
    return _Read(op.merge("left", opened.oks, loans.trues), op.merge("results", loans.falses, opened.errs))


@operator
def _measure(
    step_id: str,
    up: Stream[Any],
    results: Stream[Any],
    events: Stream[Traced[ToolEvent]],
    watchers: Keepers[Any],
    source: Source[Any],
) -> Measured:
    answers = op.filter("answers", events, lambda traced: traced.item.changes_reference)
    inputs = op.merge("inputs", up, answers)
    late = lend_per_key("per_machine", inputs, _machine_of, watchers, _is_event, source)
    early: Outcome[Any] = split("split", results)
    kinds: Any = op.branch("kinds", op.merge("oks", early.oks, late.oks), lambda t: isinstance(t.item, Alarm))
    return Measured(kinds.falses, kinds.trues, op.merge("errs", early.errs, late.errs))


def _own_chunk(message: Message) -> SampleChunk | None:
    """Only a chunk that is keyed by its machine is sure to share a partition with the machine's others."""
    if not is_chunk(message.value):
        return None
    try:
        chunk: SampleChunk = topics.open_message(decode_samples, message)[0]
    except Exception:  # it is passed on as it is, to be refused where all bad messages are
        return None
    return chunk if chunk.header.machine == message.key else None


def _machine_of(item: SampleChunk | MeasuredCut | ToolEvent) -> str:
    return item.header.machine if isinstance(item, SampleChunk) else item.machine or ""


def _is_event(item: object) -> bool:
    return isinstance(item, ToolEvent)
