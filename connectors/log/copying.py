"""Copying a log's topics into Kafka, so that it can be interrupted at any moment and begun again.

After each batch the log notes where the Kafka topic's partitions end. Those marks say where to go on, and
what a place in the log is in Kafka.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing

from connectors.kafka.cluster import TIMEOUT_S, ensure_topics
from connectors.kafka.newest import KafkaBackwardReader
from connectors.kafka.topics import KafkaTopics
from connectors.kafka.watch import TopicWatch
from connectors.log import messages
from connectors.log.file import LogFile
from connectors.topics import TopicsError, TopicsRefusal
from connectors.topics.catalogue import COMPACTED, TOPICS, topic_name
from connectors.topics.position import Position
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

# Old heartbeats would name inputs that have one partition, and a command is for the moment.
COPIED = tuple(topic for topic in TOPICS if topic not in ("heartbeats", "commands"))

_BATCH = 5000


class LogCopy:
    def __init__(self, file: LogFile, kafka: KafkaSettings) -> None:
        self._file, self._kafka, self._target = file, kafka, KafkaTopics(kafka)
        ensure_topics(kafka, COPIED)
        watch = TopicWatch(kafka, COPIED)
        if not watch.look(TIMEOUT_S) or watch.facts.keys() != set(COPIED):
            raise TopicsError(f"{self._target.where} did not describe the topics; try again")
        self._ids = {topic: facts.id for topic, facts in watch.facts.items()}
        self._reader = KafkaBackwardReader(kafka)

    def close(self) -> None:
        self._reader.close()

    def run(self, stops: Mapping[str, Collection[int]]) -> Iterator[int]:
        """Copies all, and closes the log to writers. It yields the count of each batch.

        `stops` are the offsets that `positions` will be asked for, by topic.
        """
        for topic in COPIED:
            self._begin(topic)
        for topic in COPIED:
            yield from self._copy(topic, stops.get(topic, ()))
        with self._file.writing() as db:
            db.execute("UPDATE upkeep SET copied_to = ?", [self._target.where])
        for topic in COPIED:  # what was written meanwhile
            yield from self._copy(topic, ())

    def positions(self, topic: str, offset: int) -> list[Position]:
        """By partition, where a reader of Kafka must go on that has read the log up to `offset`."""
        return [Position(self._ids[topic], end) for end in self._mark(topic, offset)[1]]

    def _begin(self, topic: str) -> None:
        if not self._file.ask("SELECT 1 FROM copies WHERE target = ?", self._ids[topic]):
            if any(ends := self._reader.ends(topic)):
                raise self._not_ours(topic)
            self._note(topic, 0, ends)

    def _copy(self, topic: str, stops: Collection[int]) -> Iterator[int]:
        with self._file.reading() as db:
            span = messages.span_of(db, topic)
        start, ends = self._mark(topic, span.next)
        if start == span.next:
            return
        # An interrupted run may have sent a part of its last batch. The log may have lost those since.
        if sum(self._reader.ends(topic)) - sum(ends) > _BATCH:
            raise self._not_ours(topic)
        sent = Counter(self._reader.read_from(topic, ends))
        comparable = topic not in COMPACTED and span.first <= start
        with closing(self._target.writer(topic)) as writer:
            while start < span.next:
                end = min([span.next, *(stop for stop in stops if stop > start and not sent)])
                rows = messages.read(self._file, topic, range(start, end), _BATCH)
                batch = []
                for row in rows:
                    if sent[row.key.encode(), row.value]:
                        sent[row.key.encode(), row.value] -= 1
                    else:
                        batch.append(Message(row.key, row.value, stamped_s=row.stamped_ms / 1000))
                if sent.total() and comparable:
                    raise self._not_ours(topic)
                sent.clear()
                writer.write_batch(batch)
                start = rows[-1].offset + 1 if rows else end
                self._note(topic, start, self._reader.ends(topic))
                yield len(batch)

    def _mark(self, topic: str, offset: int) -> tuple[int, list[int]]:
        """The last one at or before `offset`."""
        query = "SELECT next, ends FROM copies WHERE target = ? AND next <= ? ORDER BY next DESC LIMIT 1"
        [[copied, ends]] = self._file.ask(query, self._ids[topic], offset)
        return copied, json.loads(ends)

    def _note(self, topic: str, copied: int, ends: list[int]) -> None:
        with self._file.writing() as db:
            db.execute("REPLACE INTO copies VALUES (?, ?, ?)", [self._ids[topic], copied, json.dumps(ends)])

    def _not_ours(self, topic: str) -> TopicsRefusal:
        return TopicsRefusal(
            f"{topic_name(self._kafka, topic)} on {self._target.where} has messages that are not from "
            "this log, and two histories cannot be merged. Set another kafka.topic_prefix"
        )
