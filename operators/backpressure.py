"""Back-pressure between workers, which Bytewax lacks: a backlog would pile up in the busiest one."""

from collections import Counter
from typing import Protocol, runtime_checkable

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import StatefulBatchLogic
from bytewax.outputs import Sink

from wearflow.records.message import Message


@runtime_checkable
class Throttled(Protocol):
    """A source that reads only a little ahead of its receipts."""

    @property
    def receipts(self) -> Sink[tuple[str, int]]: ...


class _Pass(StatefulBatchLogic[Message, Message, None]):
    def on_batch(self, values: list[Message]) -> tuple[list[Message], bool]:
        return values, self.DISCARD

    def snapshot(self) -> None:
        return None


@operator
def hand_over(step_id: str, up: Stream[Message], receipts: Sink[tuple[str, int]]) -> Stream[Message]:
    """Moves each message to the worker that holds its key's state, and counts those that got there."""
    keyed = op.key_on("key", up, lambda message: message.key)
    arrived = op.key_rm("unkey", op.stateful_batch("move", keyed, lambda _: _Pass()))
    counts = op.flat_map_batch(
        "count", arrived, lambda batch: Counter(str(message.origin.partition) for message in batch).items()
    )
    op.output("receipts", counts, receipts)
    return arrived
