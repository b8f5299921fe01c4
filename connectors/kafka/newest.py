"""Reading a topic from its end backwards, for what is wanted quickly of a long history."""

import contextlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from connectors.kafka.cluster import (
    TIMEOUT_S,
    BrokerError,
    consumer,
    failure,
    partitions_by_topic,
    topic_name,
)
from wearflow.settings import KafkaSettings

_STRETCH_BYTES = 8_000_000
_CONSUMER = {
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 4096,
    "log_level": 0,
}


class Stretch(NamedTuple):
    """Some neighbouring messages of each partition."""

    messages: list[tuple[bytes, bytes]]
    """Keys and values. Those of one key are in the order of their sending."""
    read_bytes: int
    """Of this stretch and all newer ones."""
    complete_from_s: float
    """Every message with a later timestamp has now been given."""


def read_backwards(kafka: KafkaSettings, topic: str) -> Iterator[Stretch]:
    """Ever older stretches, up to the topic's beginning. A topic that does not exist has none."""
    name = topic_name(kafka, topic)
    partitions = partitions_by_topic(kafka).get(name, [])
    with contextlib.closing(consumer(kafka, "readers", _CONSUMER)) as reader:
        try:
            marks = {p: reader.get_watermark_offsets(TopicPartition(name, p), TIMEOUT_S) for p in partitions}
        except KafkaException as error:
            raise failure("read", name, "Describe", error.args[0]) from None
        count, read_bytes = 64, 0  # messages may be large
        while marks := {p: (low, end) for p, (low, end) in marks.items() if low < end}:
            spans = {p: (max(low, end - count), end) for p, (low, end) in marks.items()}
            messages, oldest_s = _read(reader, name, spans)
            size = sum(len(value) for _, value in messages)
            read_bytes, count = (
                read_bytes + size,
                max(min(16 * count, count * _STRETCH_BYTES // (size + 1)), 1),
            )
            marks = {p: (low, spans[p][0]) for p, (low, _) in marks.items()}
            unread_s = (oldest_s.get(p, time.time()) for p, (low, end) in marks.items() if low < end)
            yield Stretch(messages, read_bytes, max(unread_s, default=0.0))


def _read(
    reader: Consumer, name: str, spans: dict[int, tuple[int, int]]
) -> tuple[list[tuple[bytes, bytes]], dict[int, float]]:
    """The messages in each partition's span of offsets, and the timestamp of each span's first."""
    reader.incremental_assign(
        [TopicPartition(name, partition, start) for partition, (start, _) in spans.items()]
    )
    messages, oldest_s, unread, heard_s = [], dict[int, float](), set(spans), time.monotonic()
    while unread:
        for event in reader.consume(1000, timeout=0.01):
            partition, offset, error = event.partition(), event.offset() or 0, event.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise failure("read", name, "Read", error)
            if partition not in unread:
                continue
            heard_s, end = time.monotonic(), spans[partition][1]
            if not error and offset < end:
                messages.append((event.key() or b"", event.value() or b""))
                oldest_s.setdefault(partition, event.timestamp()[1] / 1000)
            if error or offset >= end - 1:
                unread.remove(partition)
                reader.incremental_unassign([TopicPartition(name, partition)])
        if time.monotonic() - heard_s > TIMEOUT_S:
            raise BrokerError(f"Kafka stopped answering while {name} was read")
    return messages, oldest_s
