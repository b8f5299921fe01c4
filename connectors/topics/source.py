"""A topic as a flow's input: read from its beginning, or from where the last snapshot stood."""

import logging
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Protocol

from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition

from connectors.topics.epochs import EpochPacer
from connectors.topics.interface import STOPPING
from connectors.topics.position import POSITION, Position
from wearflow import metrics
from wearflow.records.message import Message, Origin
from wearflow.storage.migrations import Plain

_REPORT_S = 1.0
_STALLED_S = 60.0
_IDLE_S = 0.01
_BUSY_S = 0.001
_BATCHES_IN_FLIGHT = 3

log = logging.getLogger("wearflow")


class PartitionReader(StatefulSourcePartition[Message, Plain]):
    """It reads only a little ahead of the flow's workers, and keeps its epochs in step with the others'."""

    def __init__(self, source: "TopicSource", partition: int, position: Position) -> None:
        self.source, self.partition, self._position = source, partition, position
        self._losses: list[Message] = []
        self._awake: datetime | None = None
        self._epochs = EpochPacer(time.monotonic())
        self._reported_s = self.polled_s = time.monotonic()
        self.stamped_s: float | None = None
        """The timestamp of the message at hand."""

    @abstractmethod
    def _read(self) -> list[Message]:
        """The next messages, if any are ready. It moves the position past them."""

    @abstractmethod
    def _report(self) -> None:
        """Once a second, and at the end. It raises if the topic is no longer the one that was being read."""

    @property
    def done(self) -> int:
        """The offset up to which the flow's workers have taken the messages."""
        return self._passed - self.source.in_flight[self.partition]

    @property
    def _passed(self) -> int:
        return self._position.offset

    def next_batch(self) -> list[Message]:
        if STOPPING.is_set():
            self._report()
            raise StopIteration
        self.polled_s = time.monotonic()
        in_flight = self.source.in_flight
        if in_flight[self.partition] > (_BATCHES_IN_FLIGHT - 1) * self.source.batch:
            batch, rest_s = [], _BUSY_S
        elif batch := self._next_messages():
            rest_s = 0.0
            in_flight[self.partition] += len(batch)
            self.source.count(len(batch))
        else:
            rest_s = _IDLE_S
        if self.polled_s - self._reported_s > _REPORT_S:
            self._report()
            self._reported_s = time.monotonic()
            metrics.mark_up(f"reading {self.source.topic}", _STALLED_S)
        rest_s = max(rest_s, self._epochs.rest_s(time.monotonic()))
        self._awake = datetime.now(UTC) + timedelta(seconds=rest_s) if rest_s else None
        return batch

    def next_awake(self) -> datetime | None:
        return self._awake

    def snapshot(self) -> Plain:
        self._epochs.end_epoch(time.monotonic())
        return POSITION.encode(self._position)

    def close(self) -> None:
        self.source.readers.remove(self)

    def _next_messages(self) -> list[Message]:
        if batch := self._read():
            self.stamped_s = batch[-1].stamped_s
        if self._losses:
            batch, self._losses = self._losses + batch, []
        return batch

    def _note_loss(self, offset: int, loss: str) -> None:
        """The flow passes it on to `rejected`."""
        log.warning("%s, partition %d: %s", self.source.topic, self.partition, loss)
        self._losses.append(Message("", b"", Origin(self.source.topic, self.partition, offset), loss))


class TopicSource(FixedPartitionedSource[Message, Plain]):
    def __init__(self, short_topic: str, topic: str, flow: str, batch: int) -> None:
        self.short_topic, self.topic, self.flow, self.batch = short_topic, topic, flow, batch
        self.in_flight: Counter[int] = Counter()
        """By partition, the messages that were read and that no worker has taken up yet."""
        self.readers: list[PartitionReader] = []
        """Those of this process."""
        self._read, self._heard_s = metrics.READ.labels(topic), time.monotonic()
        metrics.DATA_AGE.labels(topic).set_function(lambda: time.monotonic() - self._heard_s)

    @abstractmethod
    def _reader(self, partition: int, resume: Position | None) -> PartitionReader: ...

    def build_part(self, step_id: str, for_part: str, resume_state: Plain | None) -> PartitionReader:
        reader = self._reader(int(for_part), POSITION.decode(resume_state) if resume_state else None)
        self.readers.append(reader)
        return reader

    def confirm(self, part: str, counts: list[int]) -> None:
        """A worker has taken up so many messages."""
        self.in_flight[int(part)] -= sum(counts)

    def count(self, messages: int) -> None:
        self._read.inc(messages)
        self._heard_s = time.monotonic()


class FlowInputs(Protocol):
    """The topics that one flow reads."""

    def source(self, topic: str, batch: int) -> TopicSource: ...

    def look(self) -> bool:
        """Called every few seconds, from outside the workers. Whether the topics are in reach."""

    def ends(self, readers: Sequence[PartitionReader]) -> dict[PartitionReader, int]:
        """The offset that each partition's next message will get, where that can be told."""
