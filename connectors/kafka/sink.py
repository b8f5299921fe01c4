"""Writing to a topic, with every delivery confirmed."""

from collections.abc import Iterable

from bytewax.outputs import DynamicSink, StatelessSinkPartition
from confluent_kafka import KafkaError, KafkaException, Producer

from connectors.kafka.cluster import BrokerError, client_config, ensure_topics, topic_name
from wearflow import metrics
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

_PRODUCER = {
    "enable.idempotence": True,  # or a retry could reorder chunks
    "partitioner": "murmur2_random",  # places keys as Java clients do
    "message.timeout.ms": 120_000,  # outlasts a broker's restart
    "linger.ms": 1,
    "queue.buffering.max.kbytes": 32_768,
}


class TopicWriter(StatelessSinkPartition[Message]):
    def __init__(self, kafka: KafkaSettings, topic: str) -> None:
        self._topic = topic_name(kafka, topic)
        self._producer = Producer(client_config(kafka, _PRODUCER))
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
            raise BrokerError(f"Kafka did not take a message for {self._topic}: {self._failure.str()}")


def send(kafka: KafkaSettings, topic: str, message: Message) -> None:
    ensure_topics(kafka)
    TopicWriter(kafka, topic).write_batch([message])


class KafkaSink(DynamicSink[Message]):
    def __init__(self, kafka: KafkaSettings, topic: str) -> None:
        self._kafka, self._topic = kafka, topic

    def build(self, step_id: str, worker_index: int, worker_count: int) -> TopicWriter:
        return TopicWriter(self._kafka, self._topic)
