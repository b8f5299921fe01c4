"""The log's file: making it, opening it, and taking turns to write.

It is in WAL mode with a sync at every commit. So readers see only what a power cut would leave.
"""

import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from connectors.topics import TopicsError, TopicsRefusal
from connectors.topics.position import LOG_ID_PREFIX

VERSION = 1
WAL_BYTES = 8_000_000
"""The write-ahead file stays below this, unless a reader holds it up."""

_APPLICATION_ID = int.from_bytes(b"WFLG")
_PAGE_BYTES = 16_384
_TURN_S = 30.0

# Each topic also gets a table of its name, at its first message.
_SCHEMA = f"""
PRAGMA page_size = {_PAGE_BYTES};
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE identity (id TEXT NOT NULL);
CREATE TABLE upkeep (
    expired_ms INTEGER NOT NULL,  -- when old messages were last looked for
    clock_ms INTEGER NOT NULL,  -- the time by which history ages
    copied_to TEXT  -- once set, the log takes no more messages
);
CREATE TABLE topics (
    topic TEXT PRIMARY KEY,
    first INTEGER NOT NULL,  -- all offsets below it have been deleted
    next INTEGER NOT NULL,
    bytes INTEGER NOT NULL  -- of its values, as stored
) WITHOUT ROWID;
CREATE TABLE readers (
    flow TEXT,
    topic TEXT,
    needed INTEGER NOT NULL,  -- a restart of the flow reads from this offset, or a later one
    reached INTEGER NOT NULL,  -- no snapshot of it stands beyond this one
    seen_ms INTEGER NOT NULL,
    PRIMARY KEY (flow, topic)
) WITHOUT ROWID;
CREATE TABLE copies (
    target TEXT,  -- a Kafka topic's id
    next INTEGER,  -- when all offsets below this one had been copied...
    ends TEXT NOT NULL,  -- ...the target's partitions ended here, as a JSON list
    PRIMARY KEY (target, next)
) WITHOUT ROWID;
"""


class LogFull(TopicsError):
    """The log is at its limit, or its disk is. What was refused is not in it."""


class LogReplaced(TopicsError):
    """The file that was opened is no longer the one at the log's path."""


class LogFile:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, create: bool = False) -> None:
        self.path, self._real = path, path.resolve()
        if self._real.drive.startswith("\\\\"):
            raise TopicsRefusal(f"the log {path} is on a network share, where SQLite cannot keep it safe")
        # Before 3.51.3, SQLite can damage a file on which one connection checkpoints while another writes.
        self._turn = FileLock(f"{self._real}-lock", _TURN_S, 0o600, thread_local=False)
        with self._explained():
            if create and not exists(path):
                self._create()
            self._inode = self._real.stat().st_ino
            self._db = sqlite3.connect(
                f"{self._real.as_uri()}?mode=rw",
                _TURN_S,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            try:
                self.id = self._prepare()
            except BaseException:
                self._db.close()
                raise

    def close(self) -> None:
        self._db.close()

    def ask(self, query: str, *values: object) -> list[Any]:
        """The rows of one query. It is light enough for a reader to poll with."""
        try:
            return self._db.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One view of the whole log. Leave it soon, as the write-ahead file grows meanwhile."""
        with self._explained(), self._db:
            self._db.execute("BEGIN")
            yield self._db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on the disk once this is left."""
        with self._explained(), self._turn.acquire(poll_interval=0.002):
            self.require_in_place()
            self._bound_wal()
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield self._db

    def require_in_place(self) -> None:
        """Except on Windows, an open file can be deleted, and would take messages that nobody will see."""
        try:
            if self._real.stat().st_ino == self._inode:
                return
        except FileNotFoundError:
            pass
        raise LogReplaced(f"the log {self.path} was deleted or replaced while it was in use")

    def _create(self) -> None:
        """Built aside and renamed, so that a kill on the way leaves no half-made log."""
        self._real.parent.mkdir(parents=True, exist_ok=True)
        with self._turn:
            if exists(self.path):
                return
            for leftover in ("-wal", "-shm", "-draft", "-draft-wal", "-draft-shm", "-draft-journal"):
                self._beside(leftover).unlink(missing_ok=True)  # an old log's would be played into the new
            draft = self._beside("-draft")
            draft.touch(0o600)  # SQLite gives its other files the same mode
            with closing(sqlite3.connect(draft)) as db:
                db.executescript(_SCHEMA)
                with db:
                    db.execute("INSERT INTO identity VALUES (?)", [LOG_ID_PREFIX + uuid.uuid4().hex])
                    db.execute("INSERT INTO upkeep VALUES (0, 0, NULL)")
                db.execute("PRAGMA journal_mode = WAL")
            draft.replace(self._real)

    def _prepare(self) -> str:
        """Returns the log's id."""
        if self._db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise self._not_a_log()
        if (version := self._db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise TopicsRefusal(
                f"the log {self.path} has format version {version}, and this wearflow reads up to "
                f"version {VERSION}; upgrade wearflow"
            )
        self._db.executescript(f"""
            PRAGMA synchronous = FULL;
            PRAGMA fullfsync = ON;  -- a plain sync on macOS stops at the drive's cache
            PRAGMA secure_delete = OFF;  -- some builds would write zeros over every sample that goes
            PRAGMA trusted_schema = OFF;
            PRAGMA wal_autocheckpoint = {WAL_BYTES // 2 // _PAGE_BYTES};
            PRAGMA journal_size_limit = {WAL_BYTES};
        """)
        return self._db.execute("SELECT id FROM identity").fetchone()[0]

    def _bound_wal(self) -> None:
        """Overlapping readers keep the write-ahead file from starting over, so it may have to await them."""
        if self._beside("-wal").stat().st_size <= WAL_BYTES:
            return
        if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise TopicsError(
                f"the log {self.path} cannot take more while another program keeps reading it; close that"
            )

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self._real}{suffix}")

    def _not_a_log(self) -> TopicsRefusal:
        return TopicsRefusal(f"{self.path} is not a wearflow log; name another file as `log`")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise TopicsError(f"another process has held the log {self.path} for {_TURN_S:g} s") from None
        except OSError as error:
            raise TopicsRefusal(f"cannot use the log {self.path}: {error.strerror}") from None
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def _explain(self, error: sqlite3.Error) -> TopicsError:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL:
                return LogFull(f"the disk of the log {self.path} is full; make room on it")
            case sqlite3.SQLITE_NOTADB:
                return self._not_a_log()
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR | 0:  # a table is gone, or text is no text
                return damaged(self.path, error)
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return TopicsRefusal(
                    f"cannot use the log {self.path} ({error}); this user must be able to write to it "
                    "and to its folder"
                )
        return TopicsError(f"cannot use the log {self.path} ({error}); see that its disk has room, and works")


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def exists(path: Path) -> bool:
    return path.exists() and (path.is_dir() or path.stat().st_size > 0)


def damaged(path: Path, cause: object) -> TopicsRefusal:
    return TopicsRefusal(
        f"the log {path} is damaged ({cause}); restore it and the state folder from a backup, or "
        "move both away to begin anew"
    )
