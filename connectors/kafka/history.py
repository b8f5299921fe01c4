"""Reading topics from their beginning, outside a dataflow."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from confluent_kafka import OFFSET_BEGINNING, KafkaError, TopicPartition
from pydantic import BaseModel

from connectors.kafka.cluster import (
    TIMEOUT_S,
    AccessDenied,
    BrokerError,
    access_denied,
    consumer,
    partitions_by_topic,
    topic_name,
)
from connectors.kafka.watch import LOOK_EVERY_S, TopicWatch
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

R = TypeVar("R", bound=BaseModel)

_CONSUMER = {
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    "queued.max.messages.kbytes": 8192,
    "fetch.queue.backoff.ms": 10,
    "log_level": 0,
}


class Follower:
    """A reader of whole topics. It waits for a broker that is away, and for topics that do not exist yet."""

    def __init__(self, kafka: KafkaSettings, topics: Sequence[str]) -> None:
        self._kafka, self._watch = kafka, TopicWatch(kafka, topics)
        self._topics = {topic_name(kafka, topic): topic for topic in topics}
        self._looked_s = -math.inf
        self.restarts = 0
        """How often a topic was deleted. All are then read from their beginning again."""
        self.denied: dict[str, AccessDenied] = {}
        """The topics that this login may not read. The others are read all the same."""
        self._begin()

    def _begin(self) -> None:
        self._consumer = consumer(self._kafka, "readers", _CONSUMER)
        self._ids: dict[str, str] = {}
        self._assigned: set[tuple[str, int]] = set()
        self._unread: set[tuple[str | None, int | None]] = set()

    @property
    def connected(self) -> bool:
        return self._watch.connected

    @property
    def caught_up(self) -> bool:
        """Whether all that the topics held at the start has been given."""
        return self.connected and not self._unread and not self.denied

    def poll(self) -> list[tuple[str, bytes]]:
        """Short topic names with values. It waits a moment if there are none."""
        return [(topic, message.value) for topic, message in self.poll_messages()]

    def poll_messages(self) -> list[tuple[str, Message]]:
        """As `poll`, with each value's timestamp."""
        if time.monotonic() - self._looked_s > LOOK_EVERY_S:
            if self._watch.look(LOOK_EVERY_S):
                self._follow_topics()
            self._looked_s = time.monotonic()
        values = []
        for event in self._consumer.consume(500, timeout=0.1):
            if (error := event.error()) is None:
                if (value := event.value()) is not None:  # `wearflow check` sends one without
                    stamped_ms = event.timestamp()[1]
                    message = Message("", value, stamped_s=stamped_ms / 1000 if stamped_ms > 0 else None)
                    values.append((self._topics[str(event.topic())], message))
            elif error.code() == KafkaError._PARTITION_EOF:
                self._unread.discard((event.topic(), event.partition()))
        return values

    def close(self) -> None:
        self._consumer.close()

    def _follow_topics(self) -> None:
        watch = self._watch
        self.denied = {
            topic: access_denied(name, "Read")
            for name, topic in self._topics.items()
            if watch.denies(topic, "Read")
        }
        read = {topic: topic_id for topic, topic_id in self._ids.items() if topic not in self.denied}
        if any(topic not in watch.facts or watch.recreated(topic, read[topic]) for topic in read):
            self.close()
            self._begin()
            self.restarts += 1
        readable = {topic: facts for topic, facts in watch.facts.items() if topic not in self.denied}
        self._ids |= {topic: facts.id for topic, facts in readable.items()}
        parts = {
            (topic_name(self._kafka, topic), partition)
            for topic, facts in readable.items()
            for partition in range(facts.partitions)
        }
        if new := parts - self._assigned:
            self._consumer.incremental_assign([TopicPartition(*part, OFFSET_BEGINNING) for part in new])
        self._assigned |= new
        self._unread |= new


def read_records(kafka: KafkaSettings, topic: str, kind: type[R]) -> Iterator[R]:
    """All that a topic holds now. Bad messages are passed over; the flows report those."""
    partitions_by_topic(kafka)  # says so if there is no broker
    with contextlib.closing(Follower(kafka, [topic])) as follower:
        heard_s = time.monotonic()
        while not follower.caught_up:
            for _, message in follower.poll_messages():
                if (record := _accepted(message, kind)) is not None:
                    yield record
                heard_s = time.monotonic()
            if follower.denied:
                raise follower.denied[topic]
            if time.monotonic() - heard_s > 2 * TIMEOUT_S:
                raise BrokerError(f"Kafka stopped answering while {topic_name(kafka, topic)} was read")


def _accepted(message: Message, kind: type[R]) -> R | None:
    """The record, unless a flow would reject it."""
    try:
        record = kind.model_validate_json(message.value)
        if made := getattr(record, "time", None):
            message.check_time(made)
    except ValueError:
        return None
    return record
