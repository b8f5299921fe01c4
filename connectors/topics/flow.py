"""All that a flow needs of the topics."""

from bytewax.outputs import DynamicSink, StatelessSinkPartition

from connectors.monitoring import serve_monitoring
from connectors.topics import Topics, open_topics
from connectors.topics.catalogue import FlowName
from connectors.topics.interface import Writer
from connectors.topics.progress import FlowProgress
from connectors.topics.source import TopicSource
from wearflow.records.message import Message
from wearflow.settings import Settings


class FlowTopics:
    """One flow's sources and sinks. The flow's heartbeats and health check start with it."""

    def __init__(self, settings: Settings, flow: FlowName) -> None:
        self._topics, self._flow = open_topics(settings), flow
        self._inputs = self._topics.flow_inputs(flow)
        self._progress = FlowProgress(flow, self._inputs)
        self.read_records = self._topics.read_records
        self._connect(settings)

    def _connect(self, settings: Settings) -> None:
        serve_monitoring(settings)
        self._topics.require_flow_access(self._flow)
        self._progress.start(self._topics)

    def source(self, topic: str, batch: int = 32) -> TopicSource:
        source = self._inputs.source(topic, batch)
        self._progress.sources.append(source)
        return source

    def sink(self, topic: str) -> "TopicSink":
        return TopicSink(self._topics, topic)


class _SinkPartition(StatelessSinkPartition[Message]):
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def write_batch(self, items: list[Message]) -> None:
        self._writer.write_batch(items)

    def close(self) -> None:
        self._writer.close()


class TopicSink(DynamicSink[Message]):
    def __init__(self, topics: Topics, topic: str) -> None:
        self._topics, self._topic = topics, topic

    def build(self, step_id: str, worker_index: int, worker_count: int) -> _SinkPartition:
        return _SinkPartition(self._topics.writer(self._topic))
