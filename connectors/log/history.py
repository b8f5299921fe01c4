"""Reading the log outside a dataflow. A log that does not exist yet is empty, and is not made for this."""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from connectors.log import messages
from connectors.log.file import LogFile, LogReplaced, exists
from connectors.topics.interface import Follower, Stretch
from wearflow.records.message import Message

_IDLE_S = 0.05
_BATCH = 500
_FIRST_STRETCH = 64


class LogFollower(Follower):
    connected = True
    """A log that cannot be read raises."""

    def __init__(self, path: Path, topics: Sequence[str], start: str | None = None) -> None:
        super().__init__()
        self._path, self._topics = path, topics
        self._file: LogFile | None = None
        self._first_ends: dict[str, int] | None = None
        self._next: dict[str, int] = {}
        self._stamps_ms: dict[str, int] = {}
        """Of each topic's last message. It tells this log from another, and from a regrown backup."""
        for topic, (offset, stamp_ms) in json.loads(start or "{}").get("log", {}).items():
            if topic in topics and self._holds(topic, offset - 1, stamp_ms):
                self._next[topic], self._stamps_ms[topic] = offset, stamp_ms

    @property
    def position(self) -> str:
        return json.dumps({"log": {topic: (self._next[topic], ms) for topic, ms in self._stamps_ms.items()}})

    @property
    def caught_up(self) -> bool:
        ends = self._first_ends
        return ends is not None and all(self._next.get(topic, 0) >= end for topic, end in ends.items())

    def poll_messages(self) -> list[tuple[str, Message]]:
        ends, found = self._ends(), list[tuple[str, Message]]()
        was_caught_up = self.caught_up
        if self._first_ends is None:
            self._first_ends = ends
        for topic, end in ends.items():
            if self._file and (unread := range(self._next.get(topic, 0), end)):
                rows = messages.read(self._file, topic, unread, _BATCH)
                self._next[topic] = rows[-1].offset + 1 if rows else end
                self._stamps_ms[topic] = rows[-1].stamped_ms if rows else 0
                found += [(topic, Message(r.key, r.value, stamped_s=r.stamped_ms / 1000)) for r in rows]
        if was_caught_up and not found:
            time.sleep(_IDLE_S)
        return found

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _holds(self, topic: str, offset: int, stamp_ms: int) -> bool:
        if topic not in self._ends() or not self._file:
            return False
        rows = messages.read(self._file, topic, range(offset, offset + 1), 1)
        return bool(rows) and rows[0].stamped_ms == stamp_ms

    def _ends(self) -> dict[str, int]:
        if self._file:
            try:
                self._file.require_in_place()
            except LogReplaced:
                self.close()
                self._next, self._stamps_ms, self._first_ends = {}, {}, None
                self.restarts += 1
        if not self._file:
            if not exists(self._path):
                return {}
            self._file = LogFile(self._path)
        ends = self._file.ask("SELECT topic, next FROM topics")
        return {topic: end for topic, end in ends if topic in self._topics}


class LogBackwardReader:
    def __init__(self, path: Path) -> None:
        self._file = LogFile(path) if exists(path) else None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def read(self, topic: str) -> Iterator[Stretch]:
        if not self._file:
            return
        with self._file.reading() as db:
            first, end, _ = messages.span_of(db, topic)
        count, read_bytes = _FIRST_STRETCH, 0
        while first < end and (rows := messages.read(self._file, topic, range(first, end), count, True)):
            end, count = rows[-1].offset, 16 * len(rows)
            read_bytes += sum(len(row.value) for row in rows)
            pairs = [(row.key.encode(), row.value) for row in reversed(rows)]
            yield Stretch(pairs, read_bytes, rows[-1].stamped_ms / 1000 if first < end else 0.0)
