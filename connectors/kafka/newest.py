"""Reading a topic from its end backwards, for what is wanted quickly of a long history."""

import time
from collections.abc import Iterator

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from connectors.kafka.cluster import TIMEOUT_S, consumer, failure, partitions_by_topic
from connectors.topics import TopicsError
from connectors.topics.catalogue import topic_name
from connectors.topics.interface import Stretch
from wearflow.settings import KafkaSettings

_FIRST_COUNT = 64  # of each partition; messages may be large
_STRETCH_BYTES = 8_000_000
_PASSING = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
)
_CONSUMER = {
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 4096,
    "log_level": 0,
}


class KafkaBackwardReader:
    """One connection for several topics, as a command that someone waits for must be quick."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka, self._partitions = kafka, partitions_by_topic(kafka)
        self._consumer = consumer(kafka, "readers", _CONSUMER)

    def close(self) -> None:
        self._consumer.close()

    def read(self, topic: str) -> Iterator[Stretch]:
        name = topic_name(self._kafka, topic)
        unread = {partition: self._offsets(name, partition) for partition in self._partitions.get(name, [])}
        count, read_bytes = _FIRST_COUNT, 0
        while unread := {partition: offsets for partition, offsets in unread.items() if offsets}:
            messages, oldest_s = _read(self._consumer, name, {p: o[-count:] for p, o in unread.items()})
            unread = {partition: offsets[:-count] for partition, offsets in unread.items()}
            size = sum(len(value) for _, value in messages)
            count, read_bytes = (
                max(min(16 * count, count * _STRETCH_BYTES // (size + 1)), 1),
                read_bytes + size,
            )
            unread_s = (oldest_s.get(partition, time.time()) for partition in unread if unread[partition])
            yield Stretch(messages, read_bytes, max(unread_s, default=0.0))

    def ends(self, topic: str) -> list[int]:
        """By partition, the offset that its next message will get."""
        name = topic_name(self._kafka, topic)
        return [self._offsets(name, partition).stop for partition in self._partitions[name]]

    def read_from(self, topic: str, starts: list[int]) -> list[tuple[bytes, bytes]]:
        """The keys and values that follow these offsets of the partitions."""
        spans = dict(enumerate(map(range, starts, self.ends(topic))))
        return _read(self._consumer, topic_name(self._kafka, topic), {p: s for p, s in spans.items() if s})[0]

    def _offsets(self, name: str, partition: int) -> range:
        """A partition that is new, or is changing its leader, refuses for a moment."""
        deadline_s = time.monotonic() + TIMEOUT_S
        while True:
            try:
                return range(
                    *self._consumer.get_watermark_offsets(TopicPartition(name, partition), TIMEOUT_S)
                )
            except KafkaException as error:
                if error.args[0].code() not in _PASSING or time.monotonic() > deadline_s:
                    raise failure(
                        f"Kafka did not say where {name} ends", name, "Describe", error.args[0]
                    ) from None
            time.sleep(0.1)


def _read(
    reader: Consumer, name: str, spans: dict[int, range]
) -> tuple[list[tuple[bytes, bytes]], dict[int, float]]:
    """The messages in each partition's span of offsets, and the timestamp of each span's first."""
    reader.incremental_assign(
        [TopicPartition(name, partition, span.start) for partition, span in spans.items()]
    )
    messages, oldest_s, unread, heard_s = [], dict[int, float](), set(spans), time.monotonic()
    while unread:
        for event in reader.consume(1000, timeout=0.01):
            partition, offset, error = event.partition(), event.offset() or 0, event.error()
            if error and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                continue  # it joins no group, and needs no right to one
            if error and error.code() != KafkaError._PARTITION_EOF:
                reader.incremental_unassign([TopicPartition(name, partition) for partition in unread])
                raise failure(f"Kafka did not give {name}", name, "Read", error)
            if partition not in unread or event.topic() != name:
                continue
            heard_s, end = time.monotonic(), spans[partition].stop
            if not error and offset < end:
                messages.append((event.key() or b"", event.value() or b""))
                oldest_s.setdefault(partition, event.timestamp()[1] / 1000)
            if error or offset >= end - 1:
                unread.remove(partition)
                reader.incremental_unassign([TopicPartition(name, partition)])
        if time.monotonic() - heard_s > TIMEOUT_S:
            raise TopicsError(f"Kafka stopped answering while {name} was read")
    return messages, oldest_s
