"""A Kafka topic as a flow's input."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from connectors.kafka.cluster import TIMEOUT_S, consumer, failure, log, partitions_by_topic
from connectors.kafka.position import first_unread
from connectors.kafka.watch import TopicWatch
from connectors.topics import TopicsError, TopicsRefusal
from connectors.topics.catalogue import ACCESS, topic_name
from connectors.topics.position import Position
from connectors.topics.source import PartitionReader, TopicSource
from connectors.topics.whereabouts import made_on_a_log
from wearflow.records.message import Message, Origin
from wearflow.settings import KafkaSettings

_ANSWER_S = 5.0
_CONSUMER = {
    "auto.offset.reset": "error",  # the default jumps to the end in silence
    # A small queue bounds memory on a backlog; the default back-off would then idle for a second.
    "queued.max.messages.kbytes": 4096,
    "fetch.queue.backoff.ms": 2,
}
_OFFSET_IS_GONE = (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION)


class _Reader(PartitionReader):
    source: "KafkaSource"

    def __init__(self, source: "KafkaSource", partition: int, resume: Position | None) -> None:
        self._topic = source.topic
        if source.short_topic not in source.watch.facts:
            source.watch.look(TIMEOUT_S)
        if (facts := source.watch.facts.get(source.short_topic)) is None:
            raise TopicsError(f"cannot read {self._topic}: the broker does not describe it")
        super().__init__(source, partition, resume or Position(facts.id))
        self._check_topic()
        self._consumer = consumer(source.kafka, source.flow, _CONSUMER)
        self._fetched = 0
        if self._position.offset:
            self._find_place()
        else:
            self._assign()
        self._may_commit = True

    @property
    def _passed(self) -> int:
        return max(self._position.offset, self._fetched)

    def close(self) -> None:
        super().close()
        self._consumer.close()

    def _read(self) -> list[Message]:
        batch = []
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
            offset = batch[-1].origin.offset + 1
            self._position = Position(self._position.topic_id, offset, last.leader_epoch(), newest_ms)
        if lost_place:
            self.source.watch.look(TIMEOUT_S)
            self._check_topic()
            self._find_place()
        return batch

    def _report(self) -> None:
        """The group's offset is for lag tools only. It may run ahead of the snapshot, which alone counts."""
        self._check_topic()
        place = TopicPartition(self._topic, self.partition, self._position.offset)
        if self._may_commit:  # even if unchanged: an outage may have lost the last commit
            self._consumer.commit(offsets=[place], asynchronous=True)
        self._fetched = self._consumer.position([place])[0].offset  # it also passes transactions' markers

    def _check_topic(self) -> None:
        watch, topic = self.source.watch, self.source.short_topic
        if self._position.in_log:
            raise made_on_a_log(self.source.flow)
        if watch.recreated(topic, self._position.topic_id):
            raise TopicsRefusal(
                f"{self._topic} is not the topic that this flow was reading: it was deleted and made again, "
                "or this is another broker. To read it from its beginning, "
                f"remove the folder `{self.source.flow}` from the state folder"
            )
        facts = watch.facts.get(topic)
        if facts and facts.partitions > len(self.source.list_parts()):  # Bytewax lists them only at its start
            raise TopicsError(f"{self._topic} has new partitions, which only a restart will read")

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
        self._note_loss(min(stood, offset), loss)


class KafkaSource(TopicSource):
    def __init__(
        self,
        kafka: KafkaSettings,
        topic: str,
        flow: str = "readers",
        batch: int = 32,
        watch: TopicWatch | None = None,
    ) -> None:
        super().__init__(topic, topic_name(kafka, topic), flow, batch)
        self.kafka, self.watch = kafka, watch or TopicWatch(kafka, [topic])

    def list_parts(self) -> list[str]:
        return self._parts

    @cached_property
    def _parts(self) -> list[str]:
        """Asked once, so that the receipts have the very same parts."""
        partitions = partitions_by_topic(self.kafka).get(self.topic)
        if not partitions:
            raise TopicsError(f"the topic {self.topic} is missing, or a partition of it has no leader")
        return [str(partition) for partition in partitions]

    def _reader(self, partition: int, resume: Position | None) -> _Reader:
        return _Reader(self, partition, resume)


class KafkaInputs:
    """A flow's sources, which share one watch."""

    def __init__(self, kafka: KafkaSettings, flow: str) -> None:
        self._kafka, self._flow = kafka, flow
        self._watch = TopicWatch(kafka, ACCESS[f"run {flow}"].reads)

    def source(self, topic: str, batch: int) -> KafkaSource:
        return KafkaSource(self._kafka, topic, self._flow, batch, self._watch)

    def look(self) -> bool:
        return self._watch.look(_ANSWER_S) and self._watch.connected

    def ends(self, readers: Sequence[PartitionReader]) -> dict[PartitionReader, int]:
        places = {TopicPartition(reader.source.topic, reader.partition): reader for reader in readers}
        answers = self._watch.admin.list_offsets(
            dict.fromkeys(places, OffsetSpec.latest()),
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=_ANSWER_S,
        )
        ends = {}
        for place, answer in answers.items():
            with suppress(KafkaException):
                ends[places[place]] = answer.result().offset
        return ends
