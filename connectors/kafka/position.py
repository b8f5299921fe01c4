"""Finding a reader's place again in a partition that has lost its start or its end."""

import bisect
import time
from contextlib import closing
from functools import partial

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from connectors.kafka.cluster import TIMEOUT_S, consumer, failure
from connectors.topics import TopicsError
from connectors.topics.position import Position
from wearflow.settings import KafkaSettings

_PROBE = {"enable.partition.eof": True, "fetch.wait.max.ms": 10, "queued.min.messages": 1, "log_level": 0}


def first_unread(kafka: KafkaSettings, topic: str, partition: int, position: Position) -> int:
    """The offset to go on from. It is above the position's if retention took unread messages, and below if
    the broker lost the end of its log, whose offsets it then gives to new messages."""
    with closing(consumer(kafka, "readers", _PROBE)) as probe:
        try:
            low, high = probe.get_watermark_offsets(TopicPartition(topic, partition), timeout=TIMEOUT_S)
        except KafkaException as error:
            raise failure(f"cannot read {topic}", topic, "Read", error.args[0]) from None
        passed = range(low, min(position.offset, high))
        is_new = partial(_is_new, probe, topic, partition, position)
        if passed and is_new(passed[-1]):
            return low + bisect.bisect_left(passed, True, key=is_new)
        return low + len(passed)


def _is_new(probe: Consumer, topic: str, partition: int, position: Position, offset: int) -> bool:
    probe.assign([TopicPartition(topic, partition, offset)])
    deadline_s = time.monotonic() + TIMEOUT_S
    while (event := probe.poll(max(deadline_s - time.monotonic(), 0))) is not None:
        if (error := event.error()) is None:
            in_place = (event.offset() or 0) < position.offset  # compaction may have left a gap
            return in_place and position.predates(event.leader_epoch(), event.timestamp()[1])
        if error.code() == KafkaError._PARTITION_EOF:
            return False
        if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise failure(f"cannot read {topic}", topic, "Read", error)
    raise TopicsError(f"cannot read {topic}: no answer in {TIMEOUT_S:g} s")
