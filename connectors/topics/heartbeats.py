"""Sending heartbeats, in a thread and by a writer of their own, so that no data ever waits for them."""

import threading
from collections.abc import Sequence
from contextlib import closing

from connectors.threads import start_restarting
from connectors.topics import Topics, TopicsRefusal
from wearflow import metrics
from wearflow.records.heartbeats import EVERY_S, Heartbeat, heartbeat_message

PATIENCE_S = 5.0  # a late heartbeat is of no use


class HeartbeatSender:
    def __init__(self, topics: Topics, stop: threading.Event) -> None:
        self._topics, self._stop = topics, stop
        self._latest: Sequence[Heartbeat] = ()
        self._offered = threading.Event()
        start_restarting("heartbeats", self._send, stop)

    def offer(self, heartbeats: Sequence[Heartbeat]) -> None:
        """Returns at once. They take the place of any that have not gone yet."""
        self._latest = heartbeats
        self._offered.set()

    def _send(self) -> None:
        try:
            with closing(self._topics.writer("heartbeats", PATIENCE_S)) as writer:
                while not self._stop.is_set():
                    if self._offered.wait(0.2):
                        self._offered.clear()
                        if messages := list(map(heartbeat_message, self._latest)):
                            writer.write_batch(messages)
                            metrics.mark_up("heartbeats", 15 * EVERY_S)
        except TopicsRefusal as refusal:
            raise TopicsRefusal(
                f"{refusal}. Until it is mended, the dashboard shows this part as stopped"
            ) from None
