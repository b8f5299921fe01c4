"""A way back from a later step to a source's partition, on whichever worker that is read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.outputs import FixedPartitionedSink, StatefulSinkPartition

Receive = Callable[[str, list[Any]], None]


class _Receiver(StatefulSinkPartition[Any, None]):
    def __init__(self, receive: Callable[[list[Any]], None]) -> None:
        self._receive = receive

    def write_batch(self, values: list[Any]) -> None:
        self._receive(values)

    def snapshot(self) -> None:
        return None


class _Receivers(FixedPartitionedSink[Any, None]):
    """Bytewax places parts by their names alone, so each lands with the source's part of the same name."""

    def __init__(self, list_parts: Callable[[], list[str]], receive: Receive) -> None:
        self._list_parts, self._receive = list_parts, receive

    def list_parts(self) -> list[str]:
        return self._list_parts()

    def part_fn(self, item_key: str) -> int:
        return sorted(self._list_parts()).index(item_key)

    def build_part(self, step_id: str, for_part: str, resume_state: None) -> _Receiver:
        return _Receiver(partial(self._receive, for_part))


@operator
def feed_back(
    step_id: str, up: Stream[tuple[str, Any]], list_parts: Callable[[], list[str]], receive: Receive
) -> None:
    """Calls `receive` with each part's values, on the worker that reads that part. It stores nothing."""
    op.output("sink", up, _Receivers(list_parts, receive))
