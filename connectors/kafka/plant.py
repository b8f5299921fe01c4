"""All that a flow needs of Kafka."""

from connectors.kafka.cluster import ensure_topics
from connectors.kafka.sink import KafkaSink
from connectors.kafka.source import KafkaSource
from connectors.kafka.watch import BrokerWatch
from connectors.monitoring import serve_monitoring
from wearflow.settings import Settings


class Topics:
    def __init__(self, settings: Settings, flow: str) -> None:
        serve_monitoring(settings)
        ensure_topics(settings.kafka)
        self._kafka, self._flow, self._watch = settings.kafka, flow, BrokerWatch(settings.kafka)

    def source(self, topic: str, batch: int = 32) -> KafkaSource:
        return KafkaSource(self._kafka, topic, self._flow, batch, self._watch)

    def sink(self, topic: str) -> KafkaSink:
        return KafkaSink(self._kafka, topic)
