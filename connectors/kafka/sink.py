"""Writing to a topic, with every delivery confirmed."""

from collections.abc import Iterable
from typing import Any

from bytewax.outputs import DynamicSink, StatelessSinkPartition
from confluent_kafka import KafkaError, KafkaException

from connectors.kafka.cluster import ensure_topics, failure, producer, topic_name
from wearflow import metrics
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

_PRODUCER = {
    "message.timeout.ms": 120_000,  # outlasts a broker's restart
    "queue.buffering.max.kbytes": 32_768,
}


class TopicWriter(StatelessSinkPartition[Message]):
    def __init__(self, kafka: KafkaSettings, topic: str, defaults: dict[str, Any] = _PRODUCER) -> None:
        self._topic = topic_name(kafka, topic)
        self._producer = producer(kafka, defaults, {})
        self._failure: KafkaError | None = None

    def write_batch(self, items: Iterable[Message]) -> None:
        """Returns once the broker has them all, or raises, so that recovery writes them again."""
        count = 0
        for message in items:
            self._send(message)
            count += 1
        self._producer.flush()  # ends by message.timeout.ms at the latest
        self._raise_failure()
        metrics.WRITTEN.labels(self._topic).inc(count)

    def _send(self, message: Message) -> None:
        while True:
            self._producer.poll(0)
            self._raise_failure()
            try:
                self._producer.produce(self._topic, message.value, message.key, on_delivery=self._delivered)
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


def send(kafka: KafkaSettings, topic: str, message: Message) -> None:
    ensure_topics(kafka, [topic])
    TopicWriter(kafka, topic).write_batch([message])


class KafkaSink(DynamicSink[Message]):
    def __init__(self, kafka: KafkaSettings, topic: str) -> None:
        self._kafka, self._topic = kafka, topic

    def build(self, step_id: str, worker_index: int, worker_count: int) -> TopicWriter:
        return TopicWriter(self._kafka, self._topic)
