"""Reading topics from their beginning, outside a dataflow."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from pydantic import BaseModel, ValidationError

from connectors.kafka.cluster import (
    TIMEOUT_S,
    BrokerError,
    admin_client,
    client_config,
    partitions_by_topic,
    topic_name,
)
from wearflow.settings import KafkaSettings

R = TypeVar("R", bound=BaseModel)

_ASK_EVERY_S = 2.0
_CONSUMER = {
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    "queued.max.messages.kbytes": 8192,
    "fetch.queue.backoff.ms": 10,
    "log_level": 0,
}


class Follower:
    """It waits for a broker that is away, and for topics that do not exist yet."""

    def __init__(self, kafka: KafkaSettings, topics: Sequence[str]) -> None:
        self._topics = {topic_name(kafka, topic): topic for topic in topics}
        self._admin = admin_client(kafka)
        self._config = client_config(kafka, {"group.id": f"{kafka.topic_prefix}.readers", **_CONSUMER})
        self._asked_s = -_ASK_EVERY_S
        self.connected = False
        self.restarts = 0
        """How often a topic was deleted. All are then read from their beginning again."""
        self._begin()

    def _begin(self) -> None:
        self._consumer = Consumer(self._config)
        self._ids: dict[str, str] = {}
        self._assigned: set[tuple[str, int]] = set()
        self._unread: set[tuple[str | None, int | None]] = set()

    @property
    def caught_up(self) -> bool:
        """Whether all that the topics held at the start has been given."""
        return self.connected and not self._unread

    def poll(self) -> list[tuple[str, bytes]]:
        """Short topic names with values. It waits a moment if there are none."""
        if time.monotonic() - self._asked_s > _ASK_EVERY_S:
            self._ask()
        values = []
        for event in self._consumer.consume(500, timeout=0.1):
            if (error := event.error()) is None:
                values.append((self._topics[str(event.topic())], event.value() or b""))
            elif error.code() == KafkaError._PARTITION_EOF:
                self._unread.discard((event.topic(), event.partition()))
        return values

    def close(self) -> None:
        self._consumer.close()

    def _ask(self) -> None:
        """A lost broker, a partition with no leader and a deleted topic only look quiet, so it asks."""
        try:
            known = list(self._describe())
        except KafkaException:
            self.connected = False
        else:
            ids = {topic.name: str(topic.topic_id) for topic in known}
            if self._ids.items() - ids.items():
                self.close()
                self._begin()
                self.restarts += 1
            parts = {(topic.name, part.id) for topic in known for part in topic.partitions}
            if new := parts - self._assigned:
                self._consumer.incremental_assign([TopicPartition(*part, OFFSET_BEGINNING) for part in new])
            self._ids = ids
            self._assigned |= new
            self._unread |= new
            self.connected = all(part.leader for topic in known for part in topic.partitions)
        self._admin.poll(0)
        self._asked_s = time.monotonic()

    def _describe(self) -> Iterator[Any]:
        names = TopicCollection(list(self._topics))
        for answer in self._admin.describe_topics(names, request_timeout=2).values():
            try:
                yield answer.result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise


def read_records(kafka: KafkaSettings, topic: str, kind: type[R]) -> Iterator[R]:
    """All that a topic holds now. Bad messages are passed over; the flows report those."""
    partitions_by_topic(kafka)  # says so if there is no broker
    with contextlib.closing(Follower(kafka, [topic])) as follower:
        heard_s = time.monotonic()
        while not follower.caught_up:
            for _, value in follower.poll():
                with contextlib.suppress(ValidationError):
                    yield kind.model_validate_json(value)
                heard_s = time.monotonic()
            if time.monotonic() - heard_s > 2 * TIMEOUT_S:
                raise BrokerError(f"Kafka stopped answering while {topic_name(kafka, topic)} was read")
