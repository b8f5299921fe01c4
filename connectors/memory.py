"""Sources and sinks inside one process, for replaying files. They carry the bytes that a topic would."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from bytewax.inputs import DynamicSource, StatelessSourcePartition
from bytewax.outputs import DynamicSink, StatelessSinkPartition

from wearflow.records.message import Message, Origin

X = TypeVar("X")

_IDLE = timedelta(milliseconds=10)


class MemorySource(DynamicSource[Message], StatelessSourcePartition[Message]):
    """Feeds an iterable to one worker. `None` in it means that nothing is ready yet."""

    def __init__(self, topic: str, messages: Iterable[Message | None], batch: int = 32) -> None:
        self._batch = batch
        self._topic, self._messages, self._offset = topic, iter(messages), 0
        self._awake: datetime | None = None
        self._ended = False
        self._error: Exception | None = None

    def build(self, step_id: str, worker_index: int, worker_count: int) -> "MemorySource":
        return self

    def next_batch(self) -> list[Message]:
        if self._ended:
            raise StopIteration
        batch: list[Message] = []
        self._awake = None
        try:
            while len(batch) < self._batch:
                if (message := next(self._messages)) is None:
                    self._awake = datetime.now(UTC) + _IDLE
                    break
                batch.append(replace(message, origin=Origin(self._topic, 0, self._offset)))
                self._offset += 1
        except StopIteration:
            self._ended = True
        except Exception as error:  # Bytewax would bury it under a panic of its own
            self._ended, self._error = True, error
        return batch

    def next_awake(self) -> datetime | None:
        return self._awake

    def raise_error(self) -> None:
        """After the flow has ended: raises what the iterable raised, if anything."""
        if self._error:
            raise self._error


class MemorySink(DynamicSink[X], StatelessSinkPartition[X]):
    def __init__(self, take: Callable[[X], object]) -> None:
        self._take = take

    def build(self, step_id: str, worker_index: int, worker_count: int) -> "MemorySink[X]":
        return self

    def write_batch(self, items: list[X]) -> None:
        for item in items:
            self._take(item)
