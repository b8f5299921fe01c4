"""Reading a topic from the earliest offset, or from where the last snapshot stood."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition
from confluent_kafka import KafkaError, TopicPartition

from connectors.kafka.cluster import (
    STOPPING,
    TIMEOUT_S,
    BrokerError,
    TopicRecreated,
    consumer,
    failure,
    log,
    partitions_by_topic,
    topic_name,
)
from connectors.kafka.epochs import EpochPacer
from connectors.kafka.position import POSITION, Position, first_unread
from connectors.kafka.receipts import Receipts
from connectors.kafka.watch import TopicWatch
from wearflow import metrics
from wearflow.records.message import Message, Origin
from wearflow.settings import KafkaSettings
from wearflow.storage.migrations import Plain

_REPORT_S = 1.0
_STALLED_S = 60.0
_IDLE_S = 0.01
_BUSY_S = 0.001
_BATCHES_IN_FLIGHT = 3
_CONSUMER = {
    "auto.offset.reset": "error",  # the default jumps to the end in silence
    # A small queue bounds memory on a backlog; the default back-off would then idle for a second.
    "queued.max.messages.kbytes": 4096,
    "fetch.queue.backoff.ms": 2,
}
_OFFSET_IS_GONE = (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION)


class PartitionReader(StatefulSourcePartition[Message, Plain]):
    def __init__(self, source: "KafkaSource", partition: int, resume: Position | None) -> None:
        self.source, self._topic, self.partition = source, source.topic, partition
        if source.short_topic not in source.watch.facts:
            source.watch.look(TIMEOUT_S)
        if (facts := source.watch.facts.get(source.short_topic)) is None:
            raise BrokerError(f"cannot read {self._topic}: the broker does not describe it")
        self._position = resume or Position(facts.id)
        self._check_topic()
        self._consumer = consumer(source.kafka, source.flow, _CONSUMER)
        self._losses: list[Message] = []
        self._fetched = 0
        if self._position.offset:
            self._find_place()
        else:
            self._assign()
        self._awake: datetime | None = None
        self._epochs = EpochPacer(time.monotonic())
        self._reported_s = self.polled_s = time.monotonic()
        self._may_commit = True
        self.stamped_s: float | None = None
        """The timestamp of the message at hand."""

    @property
    def done(self) -> int:
        """The offset up to which the flow's workers have taken the messages."""
        return max(self._position.offset, self._fetched) - self.source.receipts.in_flight[self.partition]

    def next_batch(self) -> list[Message]:
        if STOPPING.is_set():
            self._report()
            raise StopIteration
        self.polled_s = time.monotonic()
        in_flight = self.source.receipts.in_flight
        if in_flight[self.partition] > (_BATCHES_IN_FLIGHT - 1) * self.source.batch:
            batch, rest_s = [], _BUSY_S
        elif batch := self._read():
            rest_s = 0.0
            in_flight[self.partition] += len(batch)
            self.source.count(len(batch))
        else:
            rest_s = _IDLE_S
        if self.polled_s - self._reported_s > _REPORT_S:
            self._check_topic()
            self._report()
        rest_s = max(rest_s, self._epochs.rest_s(time.monotonic()))
        self._awake = datetime.now(UTC) + timedelta(seconds=rest_s) if rest_s else None
        return batch

    def next_awake(self) -> datetime | None:
        return self._awake

    def snapshot(self) -> Plain:
        self._epochs.end_epoch(time.monotonic())
        return POSITION.encode(self._position)

    def close(self) -> None:
        self.source.readers.remove(self)
        self._consumer.close()

    def _read(self) -> list[Message]:
        batch, self._losses = self._losses, []
        last, newest_ms, lost_place = None, self._position.newest_ms or 0, False
        for event in self._consumer.consume(self.source.batch, timeout=0):
            error = event.error()
            if error is None:
                origin = Origin(self._topic, self.partition, event.offset() or 0)
                key = (event.key() or b"").decode(errors="replace")
                stamped_ms = event.timestamp()[1]
                stamped_s = stamped_ms / 1000 if stamped_ms > 0 else None
                batch.append(Message(key, event.value() or b"", origin, stamped_s=stamped_s))
                last, newest_ms = event, max(newest_ms, stamped_ms)
            elif lost_place := error.code() in _OFFSET_IS_GONE:
                break
            elif error.fatal() or error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise failure(f"cannot read {self._topic}", self._topic, "Read", error)
            elif error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                self._may_commit = False  # a commit that cannot go would hold up closing for 45 s
            else:
                log.warning("reading %s: %s", self._topic, error.str())
        if last is not None:  # only a real message moves the position: an error carries an unread offset
            offset, self.stamped_s = batch[-1].origin.offset + 1, batch[-1].stamped_s
            self._position = Position(self._position.topic_id, offset, last.leader_epoch(), newest_ms)
        if lost_place:
            self.source.watch.look(TIMEOUT_S)
            self._check_topic()
            self._find_place()
        return batch

    def _report(self) -> None:
        """The group's offset is for lag tools only. It may run ahead of the snapshot, which alone counts."""
        self._reported_s = time.monotonic()
        metrics.mark_up(f"reading {self._topic}", _STALLED_S)
        place = TopicPartition(self._topic, self.partition, self._position.offset)
        if self._may_commit:  # even if unchanged: an outage may have lost the last commit
            self._consumer.commit(offsets=[place], asynchronous=True)
        self._fetched = self._consumer.position([place])[0].offset  # it also passes transactions' markers

    def _check_topic(self) -> None:
        watch, topic = self.source.watch, self.source.short_topic
        if watch.recreated(topic, self._position.topic_id):
            raise TopicRecreated(
                f"{self._topic} is not the topic that this flow was reading: it was deleted and made again, "
                "or this is another broker. To read it from its beginning, "
                f"remove the folder `{self.source.flow}` from the state folder"
            )
        facts = watch.facts.get(topic)
        if facts and facts.partitions > len(self.source.list_parts()):  # Bytewax lists them only at its start
            raise BrokerError(f"{self._topic} has new partitions, which only a restart will read")

    def _assign(self) -> None:
        self._consumer.assign([TopicPartition(self._topic, self.partition, self._position.offset)])

    def _find_place(self) -> None:
        """Goes on from the first message that was not read, and says what the log has lost."""
        stood = self._position.offset
        offset = first_unread(self.source.kafka, self._topic, self.partition, self._position)
        self._position, self._fetched = replace(self._position, offset=offset), 0
        self._assign()
        if offset == stood:
            return
        loss = (
            f"offsets {stood} to {offset - 1} were deleted before they were read; raise the retention"
            if offset > stood
            else f"the broker lost offsets {offset} to {stood - 1} after they were read, as in a power cut; "
            "the flow keeps what it made of them, and reads what has come since"
        )
        log.warning("%s, partition %d: %s", self._topic, self.partition, loss)
        self._losses.append(Message("", b"", Origin(self._topic, self.partition, min(stood, offset)), loss))


class KafkaSource(FixedPartitionedSource[Message, Plain]):
    def __init__(
        self,
        kafka: KafkaSettings,
        topic: str,
        flow: str = "readers",
        batch: int = 32,
        watch: TopicWatch | None = None,
    ) -> None:
        self.kafka, self.flow, self.batch = kafka, flow, batch
        self.short_topic, self.topic = topic, topic_name(kafka, topic)
        self.watch = watch or TopicWatch(kafka, [topic])
        self.receipts = Receipts(self.list_parts)
        self.readers: list[PartitionReader] = []
        """Those of this process."""
        self._read, self._heard_s = metrics.READ.labels(self.topic), time.monotonic()
        metrics.DATA_AGE.labels(self.topic).set_function(lambda: time.monotonic() - self._heard_s)

    def list_parts(self) -> list[str]:
        return self._parts

    @cached_property
    def _parts(self) -> list[str]:
        """Asked once, so that the receipts have the very same parts."""
        partitions = partitions_by_topic(self.kafka).get(self.topic)
        if not partitions:
            raise BrokerError(f"the topic {self.topic} is missing, or a partition of it has no leader")
        return [str(partition) for partition in partitions]

    def build_part(self, step_id: str, for_part: str, resume_state: Plain | None) -> PartitionReader:
        reader = PartitionReader(self, int(for_part), POSITION.decode(resume_state) if resume_state else None)
        self.readers.append(reader)
        return reader

    def count(self, messages: int) -> None:
        self._read.inc(messages)
        self._heard_s = time.monotonic()
