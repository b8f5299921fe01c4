"""Appending to the log."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from sqlite3 import Connection

from connectors.log import messages
from connectors.log.file import WAL_BYTES, LogFile, LogFull, exists, now_ms
from connectors.log.readers import being_worked_off
from connectors.log.retention import Retention
from connectors.topics import TopicsRefusal
from connectors.topics.catalogue import RAW, topic_name
from connectors.topics.whereabouts import flows_of_other_logs
from wearflow import metrics
from wearflow.records.message import Message
from wearflow.settings import Settings

MAX_BYTES = 999_900
"""Of a key and its value. It is what a Kafka client takes, so that every log can be copied."""
TRANSACTION_BYTES = WAL_BYTES // 4

_PATIENCE_S = 120.0


def fits(message: Message) -> bool:
    return len(message.key.encode()) + len(message.value) <= MAX_BYTES


class Appender:
    """Writes any topic, and keeps the log within its retention and its limit."""

    def __init__(self, settings: Settings) -> None:
        self.file, self._kafka = open_for_writing(settings), settings.kafka
        self._retention = Retention(self.file, settings)

    def close(self) -> None:
        self.file.close()

    def append(self, topic: str, batch: Sequence[Message]) -> None:
        """All of them or none."""
        if not all(map(fits, batch)):
            raise TopicsRefusal(f"a message for {topic} is over the limit of {MAX_BYTES:,} bytes")
        stored = [messages.to_stored(topic, message, now_ms()) for message in batch]
        size = sum(len(message.value) for message in stored)
        while True:  # a limit that was lowered takes several turns to reach
            with self.file.writing() as db:
                require_open(db, self.file.path)
                self._retention.expire(db, now_ms())
                freed = self._retention.trim(db, topic, size)
                if not (refusal := self._retention.refusal(db, topic, size)):
                    messages.insert(db, topic, stored)
                    break
            if not freed:
                raise refusal
        metrics.WRITTEN.labels(topic_name(self._kafka, topic)).inc(len(batch))


def open_for_writing(settings: Settings) -> LogFile:
    """It makes the log if there is none, unless the flows' state shows that there was one."""
    assert settings.log
    if not exists(settings.log):
        require_own_state(settings, None)
    with ExitStack() as on_refusal:
        file = on_refusal.enter_context(closing(LogFile(settings.log, create=True)))
        require_own_state(settings, file.id)
        on_refusal.pop_all()
    return file


def require_own_state(settings: Settings, log_id: str | None) -> None:
    if flows := flows_of_other_logs(settings.state, log_id):
        fault = "was made on another log than" if log_id else "was made on a log, but there is no"
        raise TopicsRefusal(
            f"the flows' state {fault} {settings.log}. Put the log back that has the tools' history; or, to "
            f"go on without it, remove {', '.join(str(settings.state / flow) for flow in flows)}"
        )


def require_open(db: Connection, path: Path) -> None:
    if copied_to := db.execute("SELECT copied_to FROM upkeep").fetchone()[0]:
        raise TopicsRefusal(
            f"the log {path} was copied to {copied_to}, and takes no more; remove `log` from the settings"
        )


class LogWriter:
    """Raw messages that come faster than their flow takes them wait for it."""

    def __init__(self, settings: Settings, topic: str, patience_s: float | None = None) -> None:
        self._appender, self._topic, self._patience_s = Appender(settings), topic, patience_s or _PATIENCE_S

    def write_batch(self, items: Iterable[Message]) -> None:
        for batch in _transactions(items):
            end_s = time.monotonic() + self._patience_s
            while True:
                try:
                    self._appender.append(self._topic, batch)
                    break
                except LogFull:
                    waits = self._topic in RAW and being_worked_off(self._appender.file, self._topic)
                    if not waits or time.monotonic() > end_s:
                        raise
                time.sleep(0.2)

    def close(self) -> None:
        self._appender.close()


def _transactions(items: Iterable[Message]) -> Iterator[list[Message]]:
    batch, size = list[Message](), 0
    for message in items:
        batch.append(message)
        if (size := size + len(message.value) + 100) >= TRANSACTION_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
