"""Tells a source which of its messages the flow has taken up, on whichever worker."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from bytewax.outputs import FixedPartitionedSink, StatefulSinkPartition


class _Receiver(StatefulSinkPartition[int, None]):
    def __init__(self, in_flight: Counter[int], partition: int) -> None:
        self._in_flight, self._partition = in_flight, partition

    def write_batch(self, values: list[int]) -> None:
        self._in_flight[self._partition] -= sum(values)

    def snapshot(self) -> None:
        return None


class Receipts(FixedPartitionedSink[int, None]):
    """Takes (partition, count of messages). Bytewax places parts by their names alone, so each of
    these lands on the worker that reads the source's part of the same name."""

    def __init__(self, list_parts: Callable[[], list[str]]) -> None:
        self._list_parts = list_parts
        self.in_flight: Counter[int] = Counter()

    @cached_property
    def _places(self) -> dict[str, int]:
        return {part: place for place, part in enumerate(sorted(self._list_parts()))}

    def list_parts(self) -> list[str]:
        return list(self._places)

    def part_fn(self, item_key: str) -> int:
        return self._places[item_key]

    def build_part(self, step_id: str, for_part: str, resume_state: None) -> _Receiver:
        return _Receiver(self.in_flight, int(for_part))
