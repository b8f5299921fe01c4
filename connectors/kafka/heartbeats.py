"""Sending heartbeats, in a thread and by a producer of their own, so that no data ever waits for them."""

import threading
from collections.abc import Sequence

from connectors.kafka.cluster import BrokerRefusal, ensure_topics
from connectors.kafka.sink import TopicWriter
from connectors.threads import start_restarting
from wearflow import metrics
from wearflow.records.heartbeats import EVERY_S, Heartbeat, heartbeat_message
from wearflow.settings import KafkaSettings

PRODUCER = {"message.timeout.ms": 5000, "log_level": 0}  # a late heartbeat is of no use


class HeartbeatSender:
    def __init__(self, kafka: KafkaSettings, stop: threading.Event) -> None:
        self._kafka, self._stop = kafka, stop
        self._latest: Sequence[Heartbeat] = ()
        self._offered = threading.Event()
        start_restarting("heartbeats", self._send, stop)

    def offer(self, heartbeats: Sequence[Heartbeat]) -> None:
        """Returns at once. They take the place of any that have not gone yet."""
        self._latest = heartbeats
        self._offered.set()

    def _send(self) -> None:
        try:
            ensure_topics(self._kafka, ["heartbeats"])
            writer = TopicWriter(self._kafka, "heartbeats", PRODUCER)
            while not self._stop.is_set():
                if self._offered.wait(0.2):
                    self._offered.clear()
                    if messages := list(map(heartbeat_message, self._latest)):
                        writer.write_batch(messages)
                        metrics.mark_up("heartbeats", 15 * EVERY_S)
        except BrokerRefusal as refusal:
            raise BrokerRefusal(
                f"{refusal}. Until it is mended, the dashboard shows this part as stopped"
            ) from None
