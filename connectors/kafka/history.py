"""Reading topics from their beginning, outside a dataflow."""

import json
import math
import time
from collections.abc import Sequence

from confluent_kafka import OFFSET_BEGINNING, KafkaError, TopicPartition

from connectors.kafka.cluster import access_denied, consumer
from connectors.kafka.watch import LOOK_EVERY_S, TopicWatch
from connectors.topics.catalogue import topic_name
from connectors.topics.interface import Follower
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

_CONSUMER = {
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    "queued.max.messages.kbytes": 8192,
    "fetch.queue.backoff.ms": 10,
    "log_level": 0,
}


class KafkaFollower(Follower):
    """It waits for a broker that is away."""

    def __init__(self, kafka: KafkaSettings, topics: Sequence[str], start: str | None = None) -> None:
        super().__init__()
        self._kafka, self._watch = kafka, TopicWatch(kafka, topics)
        self._topics = {topic_name(kafka, topic): topic for topic in topics}
        self._looked_s = -math.inf
        self._next: dict[str, int] = json.loads(start or "{}").get("kafka", {})
        """By topic id and partition. An offset that a partition no longer has means its beginning."""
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
        return self.connected and not self._unread and not self.denied

    @property
    def position(self) -> str:
        return json.dumps({"kafka": self._next})

    def poll_messages(self) -> list[tuple[str, Message]]:
        if time.monotonic() - self._looked_s > LOOK_EVERY_S:
            if self._watch.look(LOOK_EVERY_S):
                self._follow_topics()
            self._looked_s = time.monotonic()
        values = []
        for event in self._consumer.consume(500, timeout=0.1):
            if (error := event.error()) is None:
                topic = self._topics[str(event.topic())]
                self._next[f"{self._ids[topic]}/{event.partition()}"] = (event.offset() or 0) + 1
                if (value := event.value()) is not None:  # `wearflow check` sends one without
                    key, stamped_ms = (event.key() or b"").decode(errors="replace"), event.timestamp()[1]
                    message = Message(key, value, stamped_s=stamped_ms / 1000 if stamped_ms > 0 else None)
                    values.append((topic, message))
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
            self._next.clear()
            self.restarts += 1
        readable = {topic: facts for topic, facts in watch.facts.items() if topic not in self.denied}
        self._ids |= {topic: facts.id for topic, facts in readable.items()}
        parts = {
            (topic_name(self._kafka, topic), partition)
            for topic, facts in readable.items()
            for partition in range(facts.partitions)
        }
        if new := parts - self._assigned:
            self._consumer.incremental_assign([self._place(*part) for part in new])
        self._assigned |= new
        self._unread |= new

    def _place(self, name: str, partition: int) -> TopicPartition:
        offset = self._next.get(f"{self._ids[self._topics[name]]}/{partition}", OFFSET_BEGINNING)
        return TopicPartition(name, partition, offset)
