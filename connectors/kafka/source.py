"""Reading a topic from the earliest offset, or from where the last snapshot stood."""

from datetime import UTC, datetime, timedelta
from typing import Any

from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicCollection, TopicPartition

from connectors.kafka.cluster import (
    TIMEOUT_S,
    BrokerError,
    admin_client,
    client_config,
    log,
    partitions_by_topic,
    topic_name,
)
from wearflow.records.message import Message, Origin
from wearflow.settings import KafkaSettings

Position = dict[str, Any]
"""As recovery stores it: `version`, `topic_id`, and the next `offset`."""

_IDLE = timedelta(milliseconds=10)
_CONSUMER = {
    "enable.auto.commit": False,
    "auto.offset.reset": "error",  # the default jumps to the end in silence
    # A small queue bounds memory on a backlog; the default back-off would then idle for a second.
    "queued.max.messages.kbytes": 4096,
    "fetch.queue.backoff.ms": 2,
}


class PartitionReader(StatefulSourcePartition[Message, Position]):
    def __init__(
        self, kafka: KafkaSettings, topic: str, partition: int, batch: int, resume: Position | None
    ) -> None:
        self._topic, self._partition, self._batch = topic, partition, batch
        admin = admin_client(kafka)
        described = admin.describe_topics(TopicCollection([topic]), request_timeout=TIMEOUT_S)
        self._topic_id = str(described[topic].result().topic_id)
        if resume and resume["topic_id"] != self._topic_id:
            raise self._recreated()
        self._offset: int = resume["offset"] if resume else OFFSET_BEGINNING
        self._consumer = Consumer(client_config(kafka, {"group.id": topic, **_CONSUMER}))
        self._assign()
        self._awake: datetime | None = None

    def next_batch(self) -> list[Message]:
        batch = []
        for event in self._consumer.consume(self._batch, timeout=0):
            error = event.error()
            if error is None:
                # Only a real message moves the position: an error event carries an unread offset.
                origin = Origin(self._topic, self._partition, event.offset() or 0)
                key = (event.key() or b"").decode(errors="replace")
                batch.append(Message(key, event.value() or b"", origin))
                self._offset = origin.offset + 1
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                batch += self._skip_lost()
                break
            elif error.fatal():
                raise BrokerError(f"cannot read {self._topic}: {error.str()}")
            else:
                log.warning("reading %s: %s", self._topic, error.str())
        self._awake = None if batch else datetime.now(UTC) + _IDLE
        return batch

    def next_awake(self) -> datetime | None:
        return self._awake

    def snapshot(self) -> Position:
        return {"version": 1, "topic_id": self._topic_id, "offset": self._offset}

    def close(self) -> None:
        self._consumer.close()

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

    def _recreated(self) -> BrokerError:
        return BrokerError(
            f"{self._topic} is not the topic that this flow was reading: it was deleted and made again, "
            "or this is another broker. Start with a new state folder to read it from its beginning"
        )


class KafkaSource(FixedPartitionedSource[Message, Position]):
    def __init__(self, kafka: KafkaSettings, topic: str, batch: int = 32) -> None:
        self._kafka, self._topic, self._batch = kafka, topic_name(kafka, topic), batch

    def list_parts(self) -> list[str]:
        partitions = partitions_by_topic(self._kafka).get(self._topic)
        if not partitions:
            raise BrokerError(f"the topic {self._topic} is missing, or a partition of it has no leader")
        return [str(partition) for partition in partitions]

    def build_part(self, step_id: str, for_part: str, resume_state: Position | None) -> PartitionReader:
        return PartitionReader(self._kafka, self._topic, int(for_part), self._batch, resume_state)
