"""From a tool's results to its one record."""

from bytewax.dataflow import Stream, operator

from operators.outcome import Outcome, Traced, try_flat_map
from wearflow.life.record import record_after
from wearflow.records.results import CutRecord, WearRecord


@operator
def keep_records(step_id: str, up: Stream[Traced[CutRecord]]) -> Outcome[WearRecord]:
    return try_flat_map("record", up, lambda cut: [record_after(cut)])
