"""A topic of the log as a flow's input. It has one partition."""

from collections import deque
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from connectors.log import messages
from connectors.log.file import LogFile
from connectors.log.readers import note_reader, require_same_log
from connectors.topics import TopicsRefusal
from connectors.topics.catalogue import COMPACTED, RAW, topic_name
from connectors.topics.position import Position
from connectors.topics.source import PartitionReader, TopicSource
from connectors.topics.whereabouts import note_log
from wearflow.records.message import Message, Origin
from wearflow.settings import Settings
from wearflow.storage.migrations import Plain

# When Bytewax asks for a snapshot, the one before it is on the disk. That may hold the position of the one
# before it in turn, as the force flow's do.
_SNAPSHOTS_KEPT = 3


class _Reader(PartitionReader):
    """It tells the log what a restart would need, which the log then keeps."""

    source: "LogSource"

    def __init__(self, source: "LogSource", resume: Position | None) -> None:
        self._file, self._topic = LogFile(source.path), source.short_topic
        super().__init__(source, 0, resume or Position(self._file.id))
        self._snapped = deque([self._position.offset], _SNAPSHOTS_KEPT)
        self._told: tuple[int, int] | None = None
        try:
            require_same_log(self._file, source.flow, self._topic, self._position)
        except TopicsRefusal:
            self._file.close()
            raise
        self._tell_log()

    def snapshot(self) -> Plain:
        if len(self._snapped) == 1:
            note_log(self.source.state_folder, self._file.id)
        self._snapped.append(self._position.offset)
        self._tell_log()
        return super().snapshot()

    def close(self) -> None:
        super().close()
        self._file.close()

    def _read(self) -> list[Message]:
        stood, name = self._position.offset, self.source.topic
        if stood >= (end := messages.end_of(self._file, self._topic)):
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
        note_reader(self._file, self.source.flow, self._topic, *told)
        self._told = told


class LogSource(TopicSource):
    def __init__(self, path: Path, settings: Settings, topic: str, flow: str, batch: int) -> None:
        super().__init__(topic, topic_name(settings.kafka, topic), flow, batch)
        self.path, self.state_folder = path, settings.state / flow

    def list_parts(self) -> list[str]:
        return ["0"]

    def _reader(self, partition: int, resume: Position | None) -> _Reader:
        return _Reader(self, resume)


class LogInputs:
    def __init__(self, path: Path, settings: Settings, flow: str) -> None:
        self._path, self._settings, self._flow = path, settings, flow

    def source(self, topic: str, batch: int) -> LogSource:
        return LogSource(self._path, self._settings, topic, self._flow, batch)

    def look(self) -> bool:
        return self._path.exists()

    def ends(self, readers: Sequence[PartitionReader]) -> dict[PartitionReader, int]:
        with closing(LogFile(self._path)) as file:
            return {reader: messages.end_of(file, reader.source.short_topic) for reader in readers}
