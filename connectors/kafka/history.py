"""Reading all that a topic holds now."""

import contextlib
import time
from collections.abc import Iterator
from typing import TypeVar

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from pydantic import BaseModel, ValidationError

from connectors.kafka.cluster import TIMEOUT_S, BrokerError, client_config, partitions_by_topic, topic_name
from wearflow.settings import KafkaSettings

R = TypeVar("R", bound=BaseModel)


def read_records(kafka: KafkaSettings, topic: str, kind: type[R]) -> Iterator[R]:
    """Bad messages are passed over; the flows report those."""
    name = topic_name(kafka, topic)
    unread = set(partitions_by_topic(kafka).get(name, ()))
    config = {
        "group.id": name,
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "auto.offset.reset": "earliest",
    }
    with contextlib.closing(Consumer(client_config(kafka, config))) as consumer:
        consumer.assign([TopicPartition(name, partition, OFFSET_BEGINNING) for partition in unread])
        heard_s = time.monotonic()
        while unread:
            for event in consumer.consume(500, timeout=0.1):
                if (error := event.error()) is None:
                    with contextlib.suppress(ValidationError):
                        yield kind.model_validate_json(event.value() or b"")
                    heard_s = time.monotonic()
                elif error.code() == KafkaError._PARTITION_EOF:
                    unread.discard(event.partition())
            if time.monotonic() - heard_s > 2 * TIMEOUT_S:
                raise BrokerError(f"Kafka stopped answering while {name} was read")
