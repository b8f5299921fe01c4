"""What goes from the log, and when. Nothing goes that a flow still needs, and history goes only by age."""

import logging
import shutil
from sqlite3 import Connection
from typing import NamedTuple

from connectors.log import messages
from connectors.log.file import LogFile, LogFull
from connectors.log.readers import first_needed
from connectors.topics.catalogue import COMPACTED, RAW, retention_ms
from wearflow.settings import Settings

# Shares of the limit. The tenth that no topic gets is for the write-ahead file and a last transaction.
_READ_RAW_SHARE = 0.05
_REFUSED_FROM = {"frames": 0.7, "samples": 0.8}  # so unread photos cannot stop the samples...
_RECORDS_REFUSED_FROM = 0.9  # ...nor unread samples the results by which a flow works them off
_WARNED_FROM = 0.6
_READER = {"samples": "force", "frames": "image"}

_SPARE_DISK_BYTES = 1_000_000_000  # for the flows' state, the spool and the computer's other work
# In one transaction, which the other writers wait for.
_MOST_TRIMMED_BYTES = 64_000_000  # beyond what is written
_MOST_EXPIRED_RAW, _MOST_EXPIRED = 100, 5000
_HOUR_MS = 3_600_000
_LONGEST_STEP_MS = 10 * _HOUR_MS

log = logging.getLogger("wearflow.log")


class Usage(NamedTuple):
    """In bytes."""

    file: int
    used: int
    raw: int

    @property
    def history(self) -> int:
        return self.used - self.raw


def usage(db: Connection) -> Usage:
    page_bytes, pages, free = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_size", "page_count", "freelist_count")
    )
    raw = sum(messages.span_of(db, topic).bytes for topic in RAW)
    return Usage(pages * page_bytes, (pages - free) * page_bytes, raw)


class Retention:
    """Writers apply it as they write, so no process has to be running for its sake."""

    def __init__(self, file: LogFile, settings: Settings) -> None:
        self._path, self._kafka, self._limit = file.path, settings.kafka, settings.log_limit_mb * 1e6
        self._spare_bytes = min(_SPARE_DISK_BYTES, shutil.disk_usage(file.path).total / 10)

    def trim(self, db: Connection, topic: str, size: int) -> int:
        """Deletes raw messages that have been read, for `size` bytes of `topic`. Returns the bytes freed."""
        now = usage(db)
        ceiling = min(self._share(topic), self._disk_allows(now))
        raw = now.raw + size * (topic in RAW)
        excess = max(now.used + size - ceiling, raw - _READ_RAW_SHARE * self._limit)
        wanted, freed = min(excess, size + _MOST_TRIMMED_BYTES), 0
        for raw_topic in RAW:
            if freed < wanted:
                freed += self._delete_read(db, raw_topic, wanted - freed)
        return freed

    def refusal(self, db: Connection, topic: str, size: int) -> LogFull | None:
        """Why `size` bytes of `topic` do not fit, if they do not."""
        now = usage(db)
        if topic != "heartbeats" and now.used + size > self._share(topic):
            return LogFull(f"the log {self._path} is full: {self._advice(db, now)}")
        if topic in RAW and now.used + size > self._disk_allows(now):
            return LogFull(f"the disk of the log {self._path} is nearly full; make room on it")
        return None

    def expire(self, db: Connection, now_ms: int) -> None:
        """Once an hour, deletes what is older than its topic keeps."""
        expired_ms, clock_ms = db.execute("SELECT expired_ms, clock_ms FROM upkeep").fetchone()
        if abs(now_ms - expired_ms) < _HOUR_MS:
            return
        # A computer's clock that is set years ahead by mistake must not take the history with it.
        clock_ms = min(now_ms, clock_ms + _LONGEST_STEP_MS) if expired_ms else now_ms
        topics = [topic for topic in messages.spans(db) if topic not in COMPACTED]
        if sum(not self._delete_old(db, topic, now_ms if topic in RAW else clock_ms) for topic in topics):
            return  # the next write goes on with it
        db.execute("UPDATE upkeep SET expired_ms = ?, clock_ms = ?", [now_ms, clock_ms])
        if warning := self.warning(usage(db)):
            log.warning("%s", warning)

    def warning(self, now: Usage) -> str | None:
        """Well before the limit or the disk leaves no room for samples."""
        if now.history >= _WARNED_FROM * self._limit:
            return f"the log {self._path} is filling up: {self._history_advice(now)}"
        if (free := shutil.disk_usage(self._path).free) < 2 * self._spare_bytes:
            return f"the disk of the log {self._path} has only {free / 1e6:,.0f} MB free; make room on it"
        return None

    def _share(self, topic: str) -> float:
        return _REFUSED_FROM.get(topic, _RECORDS_REFUSED_FROM) * self._limit

    def _disk_allows(self, now: Usage) -> float:
        return now.file + max(shutil.disk_usage(self._path).free - self._spare_bytes, 0)

    def _delete_old(self, db: Connection, topic: str, now_ms: int) -> bool:
        """Returns whether that was all. Only the oldest go, so a message stays while an earlier one does."""
        span, keep_ms = messages.span_of(db, topic), retention_ms(self._kafka, topic)
        most = span.first + (_MOST_EXPIRED_RAW if topic in RAW else _MOST_EXPIRED)
        query = f"SELECT min(offset) FROM {messages.table(topic)} WHERE offset < ? AND stamped_ms >= ?"
        [young] = db.execute(query, [most, now_ms - keep_ms]).fetchone()
        if (end := min(most if young is None else young, _needed(db, topic, span))) > span.first:
            messages.delete_before(db, topic, end)
            if topic not in RAW:
                days = keep_ms / _HOUR_MS / 24
                log.info("%d message(s) of %s were deleted after %g days", end - span.first, topic, days)
        return end < most

    def _delete_read(self, db: Connection, topic: str, wanted: float) -> int:
        span = messages.span_of(db, topic)
        if (needed := _needed(db, topic, span)) <= span.first:
            return 0
        query = f"SELECT offset, length(value) FROM {messages.table(topic)} WHERE offset < ? ORDER BY offset"
        end, oldest = needed, db.execute(query, [needed])
        for offset, size in oldest:
            if (wanted := wanted - size) <= 0:
                end = offset + 1
                break
        oldest.close()
        return messages.delete_before(db, topic, end)

    def _advice(self, db: Connection, now: Usage) -> str:
        if now.history > now.raw:
            return self._history_advice(now)
        topic = max(RAW, key=lambda topic: messages.span_of(db, topic).bytes)
        return (
            f"{messages.span_of(db, topic).bytes / 1e6:,.0f} MB of {topic} wait for the "
            f"{_READER[topic]} flow. See that it runs, or raise log_limit_mb"
        )

    def _history_advice(self, now: Usage) -> str:
        return (
            f"the tools' history takes {now.history / 1e6:,.0f} of its {self._limit / 1e6:,.0f} MB. "
            "Raise log_limit_mb, or move on with `wearflow copy-log`"
        )


def _needed(db: Connection, topic: str, span: messages.Span) -> int:
    """The first offset that a flow may yet read. Raw messages also wait for a flow that has never run."""
    needed = first_needed(db, topic)
    if needed is None:
        return 0 if topic in RAW else span.next
    return needed
