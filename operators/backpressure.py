"""Back-pressure between workers, which Bytewax lacks: a backlog would pile up in the busiest one."""

from collections import Counter
from typing import Any, Protocol, runtime_checkable

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.inputs import StatefulSourcePartition
from bytewax.operators import StatefulBatchLogic

from operators.feedback import feed_back
from wearflow.records.message import Message


@runtime_checkable
class Throttled(Protocol):
    """A source of partitions that reads only a little ahead of its receipts, as a topic's does."""

    def list_parts(self) -> list[str]: ...

    def build_part(
        self, step_id: str, for_part: str, resume_state: Any
    ) -> StatefulSourcePartition[Message, Any]: ...

    def confirm(self, part: str, counts: list[int]) -> None: ...


class _Pass(StatefulBatchLogic[Message, Message, None]):
    def on_batch(self, values: list[Message]) -> tuple[list[Message], bool]:
        return values, self.DISCARD

    def snapshot(self) -> None:
        return None


@operator
def hand_over(step_id: str, up: Stream[Message], source: Throttled) -> Stream[Message]:
    """Moves each message to the worker that holds its key's state, and counts those that got there."""
    keyed = op.key_on("key", up, lambda message: message.key)
    arrived = op.key_rm("unkey", op.stateful_batch("move", keyed, lambda _: _Pass()))
    counts = op.flat_map_batch(
        "count", arrived, lambda batch: Counter(str(message.origin.partition) for message in batch).items()
    )
    feed_back("receipts", counts, source.list_parts, source.confirm)
    return arrived
