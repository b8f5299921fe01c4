"""Reading a topic from the earliest offset, or from where the last snapshot stood."""

import threading
import time
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)

from connectors.kafka.cluster import (
    TIMEOUT_S,
    BrokerError,
    TopicRecreated,
    admin_client,
    client_config,
    log,
    partitions_by_topic,
    topic_name,
)
from connectors.kafka.epochs import EpochPacer
from connectors.kafka.receipts import Receipts
from connectors.kafka.watch import BrokerWatch
from wearflow import metrics
from wearflow.records.message import Message, Origin
from wearflow.settings import KafkaSettings

Position = dict[str, Any]
"""As recovery stores it: `version`, `topic_id`, and the next `offset`."""

_REPORT_S = 1.0
_STALLED_S = 60.0
_IDLE_S = 0.01
_BUSY_S = 0.001
_BATCHES_IN_FLIGHT = 3
_CONSUMER = {
    "enable.auto.commit": False,
    "auto.offset.reset": "error",  # the default jumps to the end in silence
    # A small queue bounds memory on a backlog; the default back-off would then idle for a second.
    "queued.max.messages.kbytes": 4096,
    "fetch.queue.backoff.ms": 2,
}


STOPPING = threading.Event()
"""Once it is set every reader ends, which makes Bytewax finish its work and take a last snapshot."""


class PartitionReader(StatefulSourcePartition[Message, Position]):
    def __init__(self, source: "KafkaSource", partition: int, resume: Position | None) -> None:
        self._source, self._topic, self._partition = source, source.topic, partition
        admin = admin_client(source.kafka)
        try:
            described = admin.describe_topics(TopicCollection([self._topic]), request_timeout=TIMEOUT_S)
            found = described[self._topic].result()
        except KafkaException as error:
            raise BrokerError(f"cannot read {self._topic}: {error.args[0].str()}") from None
        self._topic_id, self._partitions = str(found.topic_id), len(found.partitions)
        if resume and resume["topic_id"] != self._topic_id:
            raise self._recreated()
        self._offset: int = resume["offset"] if resume else OFFSET_BEGINNING
        self._consumer = Consumer(client_config(source.kafka, {"group.id": source.group, **_CONSUMER}))
        self._assign()
        self._awake: datetime | None = None
        self._epochs = EpochPacer(time.monotonic())
        self._reported_s = 0.0

    def next_batch(self) -> list[Message]:
        if STOPPING.is_set():
            self._report()
            raise StopIteration
        if time.monotonic() - self._reported_s > _REPORT_S:
            self._check_topic()
            self._report()
        in_flight = self._source.receipts.in_flight
        if in_flight[self._partition] > (_BATCHES_IN_FLIGHT - 1) * self._source.batch:
            batch, rest_s = [], _BUSY_S
        elif batch := self._read():
            rest_s = 0.0
            in_flight[self._partition] += len(batch)
            self._source.count(len(batch))
        else:
            rest_s = _IDLE_S
        rest_s = max(rest_s, self._epochs.rest_s(time.monotonic()))
        self._awake = datetime.now(UTC) + timedelta(seconds=rest_s) if rest_s else None
        return batch

    def next_awake(self) -> datetime | None:
        return self._awake

    def snapshot(self) -> Position:
        self._epochs.end_epoch(time.monotonic())
        return {"version": 1, "topic_id": self._topic_id, "offset": self._offset}

    def close(self) -> None:
        self._consumer.close()

    def _read(self) -> list[Message]:
        batch = []
        for event in self._consumer.consume(self._source.batch, timeout=0):
            error = event.error()
            if error is None:
                # Only a real message moves the position: an error event carries an unread offset.
                origin = Origin(self._topic, self._partition, event.offset() or 0)
                key = (event.key() or b"").decode(errors="replace")
                stamped_ms = event.timestamp()[1]
                stamped_s = stamped_ms / 1000 if stamped_ms > 0 else None
                batch.append(Message(key, event.value() or b"", origin, stamped_s=stamped_s))
                self._offset = origin.offset + 1
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                batch += self._skip_lost()
                break
            elif error.fatal():
                raise BrokerError(f"cannot read {self._topic}: {error.str()}")
            else:
                log.warning("reading %s: %s", self._topic, error.str())
        return batch

    def _report(self) -> None:
        """The group's offset is for lag tools only. It may run ahead of the snapshot, which alone counts."""
        self._reported_s = time.monotonic()
        metrics.vouch(f"reading {self._topic}", _STALLED_S)
        place = TopicPartition(self._topic, self._partition, self._offset)
        high = self._consumer.get_watermark_offsets(place, cached=True)[1]
        metrics.LAG.labels(self._topic, self._partition).set(
            max(high - self._offset, 0) if self._offset >= 0 else 0
        )
        if self._offset >= 0:  # even if unchanged: an outage may have lost the last commit
            self._consumer.commit(offsets=[place], asynchronous=True)

    def _check_topic(self) -> None:
        seen = self._source.watch.topics.get(self._topic) if self._source.watch else None
        if seen and seen[0] != self._topic_id:
            raise self._recreated()
        if seen and seen[1] > self._partitions:  # Bytewax lists partitions only when it starts
            raise BrokerError(f"{self._topic} has new partitions, which only a restart will read")

    def _assign(self) -> None:
        self._consumer.assign([TopicPartition(self._topic, self._partition, self._offset)])

    def _skip_lost(self) -> list[Message]:
        """Goes on from the oldest message kept, and says what retention took."""
        place = TopicPartition(self._topic, self._partition)
        low, high = self._consumer.get_watermark_offsets(place, timeout=TIMEOUT_S)
        if self._offset > high:
            raise self._recreated()
        first_lost, self._offset = self._offset, max(self._offset, low)
        self._assign()
        if not 0 <= first_lost < low:
            return []
        loss = f"offsets {first_lost} to {low - 1} were deleted before they were read; raise the retention"
        return [Message("", b"", Origin(self._topic, self._partition, first_lost), loss)]

    def _recreated(self) -> TopicRecreated:
        return TopicRecreated(
            f"{self._topic} is not the topic that this flow was reading: it was deleted and made again, "
            "or this is another broker. Start with a new state folder to read it from its beginning"
        )


class KafkaSource(FixedPartitionedSource[Message, Position]):
    def __init__(
        self,
        kafka: KafkaSettings,
        topic: str,
        flow: str = "readers",
        batch: int = 32,
        watch: BrokerWatch | None = None,
    ) -> None:
        self.kafka, self.topic, self.batch, self.watch = kafka, topic_name(kafka, topic), batch, watch
        self.group = topic_name(kafka, flow)
        self.receipts = Receipts(self.list_parts)
        self._read, self._heard_s = metrics.READ.labels(self.topic), time.monotonic()
        metrics.DATA_AGE.labels(self.topic).set_function(lambda: time.monotonic() - self._heard_s)

    def list_parts(self) -> list[str]:
        return self._parts

    @cached_property
    def _parts(self) -> list[str]:
        """Asked once, so that the receipts have the very same parts."""
        partitions = partitions_by_topic(self.kafka).get(self.topic)
        if not partitions:
            raise BrokerError(f"the topic {self.topic} is missing, or a partition of it has no leader")
        return [str(partition) for partition in partitions]

    def build_part(self, step_id: str, for_part: str, resume_state: Position | None) -> PartitionReader:
        return PartitionReader(self, int(for_part), resume_state)

    def count(self, messages: int) -> None:
        self._read.inc(messages)
        self._heard_s = time.monotonic()
