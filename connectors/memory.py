"""Topics inside one process, for running the flows with no broker. They carry the bytes that Kafka would."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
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


class MemoryTopics:
    """Live topics for flows in threads. A message goes to those who were listening when it was put."""

    def __init__(self) -> None:
        self._listeners: dict[str, list[Callable[[Message], object]]] = defaultdict(list)
        self._closed = False

    def put(self, topic: str, messages: Iterable[Message]) -> None:
        for message in messages:
            for take in self._listeners[topic]:
                take(message)

    def listen(self, topic: str, take: Callable[[bytes], object]) -> None:
        self._listeners[topic].append(lambda message: take(message.value))

    def source(self, topic: str) -> MemorySource:
        waiting: deque[Message] = deque()
        self._listeners[topic].append(waiting.append)

        def messages() -> Iterator[Message | None]:
            while not self._closed:
                yield waiting.popleft() if waiting else None

        return MemorySource(topic, messages())

    def sink(self, topic: str) -> MemorySink[Message]:
        return MemorySink(lambda message: self.put(topic, [message]))

    def close(self) -> None:
        """Ends every source."""
        self._closed = True
