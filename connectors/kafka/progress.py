"""How far a flow has got, measured from outside its workers, so that a stuck one shows too."""

import time
from datetime import UTC, datetime
from typing import Literal

from confluent_kafka import IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from connectors.kafka.backlog import Backlog
from connectors.kafka.cluster import STOPPING
from connectors.kafka.heartbeats import HeartbeatSender
from connectors.kafka.source import KafkaSource, PartitionReader
from connectors.kafka.watch import TopicWatch
from connectors.threads import start_restarting
from wearflow import metrics
from wearflow.records.heartbeats import EVERY_S, Heartbeat
from wearflow.settings import KafkaSettings

FlowName = Literal["force", "image", "life"]

_ANSWER_S = 5.0
_STALLED_S = 60.0


class FlowProgress:
    """Keeps one process's topic watch, lag metric, health and heartbeats up to date."""

    def __init__(self, kafka: KafkaSettings, flow: FlowName, watch: TopicWatch) -> None:
        self._kafka, self._flow, self._watch = kafka, flow, watch
        self._backlogs: dict[PartitionReader, Backlog] = {}
        self.sources: list[KafkaSource] = []

    def start(self) -> None:
        self._sender = HeartbeatSender(self._kafka, STOPPING)
        start_restarting("broker watch", self._run, STOPPING)

    def _run(self) -> None:
        while True:
            if self._watch.look(_ANSWER_S):
                self._sender.offer(self.heartbeats())
            metrics.mark("broker", self._watch.connected)
            metrics.mark_up("broker watch", _STALLED_S)
            if STOPPING.wait(EVERY_S):
                return

    def heartbeats(self) -> list[Heartbeat]:
        """One for each partition that this process reads, and whose end the broker tells."""
        readers = {
            TopicPartition(source.topic, reader.partition): reader
            for source in self.sources
            for reader in list(source.readers)
        }
        if not readers:
            return []
        ends = self._watch.admin.list_offsets(
            dict.fromkeys(readers, OffsetSpec.latest()),
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=_ANSWER_S,
        )
        beats = []
        for place, end in ends.items():
            try:
                beats.append(self._heartbeat(readers[place], end.result().offset))
            except KafkaException:
                continue
        return beats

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
