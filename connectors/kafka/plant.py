"""All that a flow needs of Kafka."""

from connectors.kafka.progress import FlowName, FlowProgress
from connectors.kafka.rights import ACCESS, require_flow_access
from connectors.kafka.sink import KafkaSink
from connectors.kafka.source import KafkaSource
from connectors.kafka.watch import TopicWatch
from connectors.monitoring import serve_monitoring
from wearflow.settings import Settings


class Topics:
    """One flow's sources and sinks. The flow's heartbeats and health check start with it."""

    def __init__(self, settings: Settings, flow: FlowName) -> None:
        self._kafka, self._flow = settings.kafka, flow
        self._watch = TopicWatch(settings.kafka, ACCESS[f"run {flow}"].reads)
        self._progress = FlowProgress(settings.kafka, flow, self._watch)
        self._connect(settings)

    def _connect(self, settings: Settings) -> None:
        serve_monitoring(settings)
        require_flow_access(settings.kafka, self._flow)
        self._progress.start()

    def source(self, topic: str, batch: int = 32) -> KafkaSource:
        source = KafkaSource(self._kafka, topic, self._flow, batch, self._watch)
        self._progress.sources.append(source)
        return source

    def sink(self, topic: str) -> KafkaSink:
        return KafkaSink(self._kafka, topic)
