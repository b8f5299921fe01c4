"""The topics on a Kafka cluster."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from connectors.acquire.spool import Spool
from connectors.kafka import checks
from connectors.kafka.cluster import TIMEOUT_S, access_denied, ensure_topics, partitions_by_topic
from connectors.kafka.forwarder import KafkaForwarder
from connectors.kafka.history import KafkaFollower
from connectors.kafka.newest import KafkaBackwardReader
from connectors.kafka.sink import TopicWriter
from connectors.kafka.watch import TopicWatch
from connectors.topics import Topics
from connectors.topics.catalogue import ACCESS, FlowName, topic_name
from wearflow.settings import KafkaSettings

if TYPE_CHECKING:
    from connectors.topics.source import FlowInputs


class KafkaTopics(Topics):
    part = "broker"

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka, self.where = kafka, f"Kafka at {kafka.bootstrap_servers}"

    def writer(self, topic: str, patience_s: float | None = None) -> TopicWriter:
        ensure_topics(self._kafka, [topic])
        return TopicWriter(self._kafka, topic, patience_s)

    def follower(self, topics: Sequence[str], start: str | None = None) -> KafkaFollower:
        return KafkaFollower(self._kafka, topics, start)

    def backward_reader(self) -> KafkaBackwardReader:
        return KafkaBackwardReader(self._kafka)

    def forwarder(self, spool: Spool, stop: threading.Event) -> KafkaForwarder:
        return KafkaForwarder(self._kafka, self.where, spool, stop)

    def flow_inputs(self, flow: FlowName) -> "FlowInputs":
        from connectors.kafka.source import KafkaInputs  # only flows load Bytewax

        return KafkaInputs(self._kafka, flow)

    def require_answer(self, timeout_s: float = TIMEOUT_S) -> None:
        partitions_by_topic(self._kafka, timeout_s)

    def require_flow_access(self, flow: str) -> None:
        """A flow runs without heartbeats."""
        rights = [(topic, right) for topic, right in ACCESS[f"run {flow}"].rights if topic != "heartbeats"]
        topics = [topic for topic, _ in rights]
        ensure_topics(self._kafka, topics)
        watch = TopicWatch(self._kafka, topics)
        watch.look(TIMEOUT_S)
        for topic, right in rights:
            if watch.denies(topic, right):
                raise access_denied(topic_name(self._kafka, topic), right)

    def checks(self) -> dict[str, Callable[[], str]]:
        trials = {
            "broker and topics": checks.check_answer,
            "rights": checks.check_rights,
            "topic settings": checks.check_topic_settings,
            "delivery and clock": checks.check_delivery,
        }
        return {subject: partial(trial, self._kafka) for subject, trial in trials.items()}
