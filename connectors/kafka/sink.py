"""Writing to a topic, with every delivery confirmed."""

from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from connectors.kafka.cluster import failure, producer
from connectors.topics.catalogue import topic_name
from wearflow import metrics
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

_BINARY = ("samples", "frames")
# Every Kafka client unpacks it unasked. A cut's record shrinks to two fifths, in less than 0.1 ms.
_GZIP = {"compression.type": "gzip", "compression.level": 1}


def producer_defaults(patience_s: float | None) -> dict[str, Any]:
    if patience_s is not None:  # whoever is in a hurry reports the failure, so the client need not
        return {"message.timeout.ms": round(1000 * patience_s), "log_level": 0}
    return {"message.timeout.ms": 120_000, "queue.buffering.max.kbytes": 32_768}  # outlasts a restart


class TopicWriter:
    def __init__(self, kafka: KafkaSettings, topic: str, patience_s: float | None = None) -> None:
        self._topic = topic_name(kafka, topic)
        packing = {} if topic in _BINARY else _GZIP
        self._producer = producer(kafka, producer_defaults(patience_s) | packing, {})
        self._failure: KafkaError | None = None

    def write_batch(self, items: Iterable[Message]) -> None:
        count = 0
        for message in items:
            self._send(message)
            count += 1
        self._producer.flush()  # ends by message.timeout.ms at the latest
        self._raise_failure()
        metrics.WRITTEN.labels(self._topic).inc(count)

    def close(self) -> None:
        """Nothing waits in the producer, which ends with this object."""

    def _send(self, message: Message) -> None:
        stamp_ms = round(1000 * (message.stamped_s or 0))  # 0 is now
        while True:
            self._producer.poll(0)
            self._raise_failure()
            try:
                self._producer.produce(
                    self._topic, message.value, message.key, timestamp=stamp_ms, on_delivery=self._delivered
                )
                return
            except BufferError:
                self._producer.poll(0.05)
            except KafkaException as error:
                self._failure = error.args[0]

    def _delivered(self, error: KafkaError | None, _message: object) -> None:
        self._failure = self._failure or error

    def _raise_failure(self) -> None:
        if self._failure is not None:
            what = f"Kafka did not take a message for {self._topic}"
            raise failure(what, self._topic, "Write", self._failure)
