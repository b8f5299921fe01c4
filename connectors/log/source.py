"""A topic of the log as a flow's input. It has one partition."""

from collections import deque
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from connectors.log import messages
from connectors.log.file import LogFile
from connectors.log.writer import now_ms, require_open
from connectors.topics import TopicsRefusal
from connectors.topics.catalogue import COMPACTED, RAW, topic_name
from connectors.topics.position import Position
from connectors.topics.source import PartitionReader, TopicSource
from wearflow.records.message import Message, Origin
from wearflow.settings import KafkaSettings
from wearflow.storage.migrations import Plain

# When Bytewax asks for a snapshot, the one before it is on the disk. That may hold the position of the one
# before it in turn, as the force flow's do.
_SNAPSHOTS_KEPT = 3


class _Reader(PartitionReader):
    """It tells the log what a restart would need, which the log then keeps."""

    def __init__(self, source: "LogSource", resume: Position | None) -> None:
        self._file, self._topic = LogFile(source.path), source.short_topic
        super().__init__(source, 0, resume or Position(self._file.id))
        self._snapped = deque([self._position.offset], _SNAPSHOTS_KEPT)
        self._told: tuple[int, int] | None = None
        try:
            self._require_same_log()
        except TopicsRefusal:
            self._file.close()
            raise
        self._tell_log()

    def snapshot(self) -> Plain:
        self._snapped.append(self._position.offset)
        self._tell_log()
        return super().snapshot()

    def close(self) -> None:
        super().close()
        self._file.close()

    def _read(self) -> list[Message]:
        stood, name = self._position.offset, self.source.topic
        with self._file.reading() as db:
            end = messages.span_of(db, self._topic).next
        if stood >= end:
            return []
        rows = messages.read(self._file, self._topic, range(stood, end), self.source.batch)
        if (found := rows[0].offset if rows else end) > stood and self._topic not in COMPACTED:
            self._note_loss(
                stood, f"offsets {stood} to {found - 1} had gone from the log before this state read them"
            )
        self._position = Position(self._file.id, rows[-1].offset + 1 if rows else end)
        return [
            Message(r.key, r.value, Origin(name, 0, r.offset), stamped_s=r.stamped_ms / 1000) for r in rows
        ]

    def _report(self) -> None:
        self._file.require_in_place()

    def _tell_log(self) -> None:
        """Writers of raw messages also want to know that this reader lives."""
        if (told := (self._snapped[0], self._position.offset)) == self._told and self._topic not in RAW:
            return
        with self._file.writing() as db:
            db.execute(
                """INSERT INTO readers VALUES (?, ?, ?, ?, ?) ON CONFLICT (flow, topic) DO UPDATE
                SET needed = excluded.needed, seen_ms = excluded.seen_ms,
                    reached = max(reached, excluded.reached)""",
                [self.source.flow, self._topic, *told, now_ms()],
            )
        self._told = told

    def _require_same_log(self) -> None:
        flow, path = self.source.flow, self._file.path
        with self._file.reading() as db:
            require_open(db, path)
            query = "SELECT total(reached) FROM readers WHERE flow = ? AND topic = ?"
            [reached] = db.execute(query, [flow, self._topic]).fetchone()
        if not self._position.in_log:
            fault = "was made on Kafka, which has the tools' history. Remove `log` from the settings"
        elif self._position.topic_id != self._file.id:
            fault = f"was made on another log than {path}, which has the tools' history. Put that one back"
        elif self._position.offset > reached:
            fault = f"is newer than the log {path}, which must be an older copy. Put the newer one back"
        else:
            return
        raise TopicsRefusal(
            f"the {flow} flow's state {fault}; or, to count only what this log holds, "
            f"remove the folder `{flow}` from the state folder"
        )


class LogSource(TopicSource):
    def __init__(self, path: Path, topic: str, name: str, flow: str, batch: int) -> None:
        super().__init__(topic, name, flow, batch)
        self.path = path

    def list_parts(self) -> list[str]:
        return ["0"]

    def _reader(self, partition: int, resume: Position | None) -> _Reader:
        return _Reader(self, resume)


class LogInputs:
    def __init__(self, path: Path, kafka: KafkaSettings, flow: str) -> None:
        self._path, self._kafka, self._flow = path, kafka, flow

    def source(self, topic: str, batch: int) -> LogSource:
        return LogSource(self._path, topic, topic_name(self._kafka, topic), self._flow, batch)

    def look(self) -> bool:
        return self._path.exists()

    def ends(self, readers: Sequence[PartitionReader]) -> dict[PartitionReader, int]:
        with closing(LogFile(self._path)) as file, file.reading() as db:
            return {reader: messages.span_of(db, reader.source.short_topic).next for reader in readers}
