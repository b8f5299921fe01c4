"""The tables that hold the topics. What takes a connection works inside its caller's transaction."""

import zlib
from collections.abc import Sequence
from contextlib import closing
from sqlite3 import Connection
from typing import NamedTuple

from connectors.log.file import LogFile, damaged
from connectors.topics.catalogue import COMPACTED, RAW, TOPICS
from wearflow.records.message import Message

_PACK_FROM_BYTES = 1000
_BATCH_BYTES = 8_000_000


class Span(NamedTuple):
    """The offsets that a topic still holds. A compacted one has gaps."""

    first: int = 0
    next: int = 0
    bytes: int = 0


class Row(NamedTuple):
    offset: int
    stamped_ms: int
    key: str
    value: bytes


def spans(db: Connection) -> dict[str, Span]:
    """Of the topics that have had a message."""
    return {topic: Span(*span) for topic, *span in db.execute("SELECT topic, first, next, bytes FROM topics")}


def span_of(db: Connection, topic: str) -> Span:
    found = db.execute("SELECT first, next, bytes FROM topics WHERE topic = ?", [topic]).fetchone()
    return Span(*found or ())


def end_of(file: LogFile, topic: str) -> int:
    """The offset that its next message will get."""
    return file.ask("SELECT coalesce(max(next), 0) FROM topics WHERE topic = ?", topic)[0][0]


def table(topic: str) -> str:
    if topic not in TOPICS:
        raise ValueError(f"there is no topic {topic!r}")
    return f'"{topic}"'


class Stored(NamedTuple):
    """A message as a table holds it."""

    stamped_ms: int
    key: str
    packed: bool
    checksum: int
    value: bytes


def to_stored(topic: str, message: Message, now_ms: int) -> Stored:
    """Records are JSON, which packs to a third. Samples and photos would not repay the time."""
    packed = topic not in RAW and len(message.value) >= _PACK_FROM_BYTES
    stamped_ms = round(1000 * message.stamped_s) if message.stamped_s else now_ms
    value = zlib.compress(message.value, 1) if packed else message.value
    return Stored(stamped_ms, message.key, packed, _checksum(message.key, value), value)


def _checksum(key: str, value: bytes) -> int:
    """SQLite notices damage only to its own structure."""
    return zlib.crc32(value, zlib.crc32(key.encode()))


def insert(db: Connection, topic: str, messages: Sequence[Stored]) -> None:
    name, span = table(topic), span_of(db, topic)
    if not span.next:
        db.execute(f"""CREATE TABLE IF NOT EXISTS {name} (
            offset INTEGER PRIMARY KEY,
            stamped_ms INTEGER NOT NULL,
            key TEXT NOT NULL {"UNIQUE" * (topic in COMPACTED)},
            packed INTEGER NOT NULL,  -- by zlib
            checksum INTEGER NOT NULL,
            value BLOB NOT NULL
        )""")
    rows = ((offset, *message) for offset, message in enumerate(messages, span.next))
    db.executemany(f"INSERT OR REPLACE INTO {name} VALUES (?, ?, ?, ?, ?, ?)", rows)  # this compacts
    if topic in COMPACTED:
        size = db.execute(f"SELECT sum(length(value)) FROM {name}").fetchone()[0]
    else:
        size = span.bytes + sum(len(message.value) for message in messages)
    db.execute(
        "REPLACE INTO topics VALUES (?, ?, ?, ?)", [topic, span.first, span.next + len(messages), size]
    )


def delete_before(db: Connection, topic: str, offset: int) -> int:
    """Returns the bytes that went."""
    name = table(topic)
    [size] = db.execute(f"SELECT total(length(value)) FROM {name} WHERE offset < ?", [offset]).fetchone()
    db.execute(f"DELETE FROM {name} WHERE offset < ?", [offset])
    db.execute("UPDATE topics SET first = ?, bytes = bytes - ? WHERE topic = ?", [offset, int(size), topic])
    return int(size)


def read(file: LogFile, topic: str, offsets: range, most: int, backwards: bool = False) -> list[Row]:
    """The first `most` messages among these offsets, or fewer if they are large."""
    query = f"""SELECT offset, stamped_ms, key, packed, checksum, value FROM {table(topic)}
        WHERE offset >= ? AND offset < ? ORDER BY offset {"DESC" * backwards} LIMIT ?"""
    with file.reading() as db:
        span, rows, size = span_of(db, topic), list[Row](), 0
        held = range(max(offsets.start, span.first), min(offsets.stop, span.next))
        if not held:
            return []
        with closing(db.execute(query, [held.start, held.stop, most])) as found:
            for offset, stamped_ms, key, packed, checksum, value in found:
                if (
                    not (isinstance(key, str) and isinstance(value, bytes))
                    or _checksum(key, value) != checksum
                ):
                    raise damaged(file.path, f"message {offset} of {topic} is not as it was written")
                rows.append(Row(offset, stamped_ms, key, zlib.decompress(value) if packed else value))
                if (size := size + len(rows[-1].value)) > _BATCH_BYTES:
                    most = len(rows)
                    break
    expected = (held[::-1] if backwards else held)[:most]
    if topic not in COMPACTED and [row.offset for row in rows] != list(expected):
        raise damaged(file.path, f"messages of {topic} are missing")
    return rows
