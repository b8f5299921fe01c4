"""How far a flow has got, measured from outside its workers, so that a stuck one shows too."""

import time
from datetime import UTC, datetime

from connectors.threads import start_restarting
from connectors.topics import STOPPING, Topics
from connectors.topics.backlog import Backlog
from connectors.topics.catalogue import FlowName
from connectors.topics.heartbeats import HeartbeatSender
from connectors.topics.source import FlowInputs, PartitionReader, TopicSource
from wearflow import metrics
from wearflow.records.heartbeats import EVERY_S, Heartbeat

_STALLED_S = 60.0


class FlowProgress:
    """Keeps one process's lag metric, health and heartbeats up to date."""

    def __init__(self, flow: FlowName, inputs: FlowInputs) -> None:
        self._flow, self._inputs = flow, inputs
        self._backlogs: dict[PartitionReader, Backlog] = {}
        self.sources: list[TopicSource] = []

    def start(self, topics: Topics) -> None:
        self._sender, self._part = HeartbeatSender(topics, STOPPING), topics.part
        start_restarting(f"{self._part} watch", self._run, STOPPING)

    def _run(self) -> None:
        while True:
            if in_reach := self._inputs.look():
                self._sender.offer(self.heartbeats())
            metrics.mark(self._part, in_reach)
            metrics.mark_up(f"{self._part} watch", _STALLED_S)
            if STOPPING.wait(EVERY_S):
                return

    def heartbeats(self) -> list[Heartbeat]:
        """One for each partition that this process reads, and whose end can be told."""
        readers = [reader for source in self.sources for reader in list(source.readers)]
        ends = self._inputs.ends(readers) if readers else {}
        return [self._heartbeat(reader, end) for reader, end in ends.items()]

    def _heartbeat(self, reader: PartitionReader, end: int) -> Heartbeat:
        now, now_s, source = datetime.now(UTC), time.monotonic(), reader.source
        metrics.LAG.labels(source.topic, reader.partition).set(max(end - reader.done, 0))
        stamp_age_s = now.timestamp() - reader.stamped_s if reader.stamped_s else 0.0
        waited_s = self._backlogs.setdefault(reader, Backlog()).waited_s(reader.done, end, now_s, stamp_age_s)
        # Bytewax soon stops polling every reader when any step of any worker hangs on to what it took.
        unpolled_s = now_s - reader.polled_s
        return Heartbeat(
            part=self._flow,
            source=f"{source.short_topic}/{reader.partition}",
            sources=len(source.list_parts()),
            time=now,
            behind_s=round(max(waited_s, unpolled_s if unpolled_s > EVERY_S else 0.0), 1),
        )
