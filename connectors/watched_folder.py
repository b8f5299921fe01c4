"""The finished files of a folder that another program fills, each content once.

It polls, because network shares miss change events. It only reads, and leaves subfolders alone.
"""

import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from wearflow.errors import InputError

STILL_S = 2.0
POLL_S = 0.5
_HASH_FOR_S = 0.2
_TEMPORARY_MARKS = (".tmp.", ".temp.", ".part.", ".partial.")

log = logging.getLogger("wearflow.acquire")

Stamp = tuple[int, int, int]
"""Modified (ns), size and changed (ns). The last shows an overwrite that kept the other two."""


class WatchedFolder:
    def __init__(self, path: Path, suffixes: Iterable[str], memory: Path) -> None:
        """`memory` is a file, which is made if need be."""
        self._path = path
        self._suffixes = tuple(suffix.lower() for suffix in suffixes)
        self._memory = memory
        self._list()
        memory.parent.mkdir(parents=True, exist_ok=True)
        self._sql("CREATE TABLE IF NOT EXISTS done (digest BLOB PRIMARY KEY) WITHOUT ROWID")
        self._sql("CREATE TABLE IF NOT EXISTS files (name BLOB PRIMARY KEY, modified_ns, size, changed_ns)")
        self._done: dict[str, Stamp] = {
            os.fsdecode(row[0]): row[1:] for row in self._sql("SELECT * FROM files")
        }
        self._waiting: dict[str, tuple[Stamp, float]] = {}
        self._finished: list[tuple[Stamp, str]] = []
        self._offered: dict[str, tuple[Stamp, bytes]] = {}
        self._unreadable: set[str] = set()
        self._poll_at = 0.0
        self._search: Iterator[Path | None] | None = None

    def next(self) -> Path | None:
        """The oldest finished file that is not done. A large one takes several calls to hash."""
        if self._search is None:
            if time.monotonic() >= self._poll_at:
                self._poll()
            self._search = self._find()
        until = time.monotonic() + _HASH_FOR_S
        for found in self._search:
            if found:
                self._search = None
                return found
            if time.monotonic() > until:
                return None
        self._search = None
        return None

    def done(self, path: Path) -> None:
        """Remember what `next` gave, unless it has changed since: then nobody knows what was read."""
        stamp, digest = self._offered.pop(path.name)
        with suppress(OSError):  # moved away after it was read
            if _stamp(path.stat()) != stamp:
                return
        self._sql("INSERT OR IGNORE INTO done VALUES (?)", digest)
        self._pass_over(path.name, stamp)

    def _list(self) -> dict[str, Stamp]:
        stamps = {}
        try:
            with os.scandir(self._path) as entries:
                for entry in entries:
                    name = entry.name.lower()
                    if name.endswith(self._suffixes) and not _temporary(name):
                        with suppress(OSError):  # gone since it was listed
                            # Not entry.stat(), whose times on Windows are not those of a later stat().
                            if entry.is_file() and (status := Path(entry.path).stat()).st_size:
                                stamps[entry.name] = _stamp(status)
        except OSError as error:
            raise InputError(
                f"{self._path}: cannot be listed: {error.strerror}; check the path, or mount the share"
            ) from error
        return stamps

    def _poll(self) -> None:
        began = time.monotonic()
        stamps = self._list()
        now = time.monotonic()
        waiting = {}
        for name, stamp in stamps.items():
            if self._done.get(name) != stamp:
                before, since = self._waiting.get(name, (None, now))
                waiting[name] = (stamp, since if before == stamp else now)
        self._waiting = waiting
        # Timed by our clock alone: the share's may be far off.
        still = ((stamp, name) for name, (stamp, since) in waiting.items() if began - since >= STILL_S)
        self._finished = sorted(still, key=lambda file: (file[0][0], file[1]), reverse=True)
        self._poll_at = now + max(POLL_S, 4 * (now - began))

    def _find(self) -> Iterator[Path | None]:
        """Yields None wherever the work may pause."""
        while self._finished:
            stamp, name = self._finished[-1]
            try:
                digest = None if self._done.get(name) == stamp else (yield from self._digest(name, stamp))
            except FileNotFoundError:
                digest = None
            except OSError as error:  # on Windows, also while its writer holds it
                if name not in self._unreadable:
                    log.warning("%s: cannot be read yet: %s", self._path / name, error.strerror)
                    self._unreadable.add(name)
                digest = None
            if digest and self._sql("SELECT 1 FROM done WHERE digest = ?", digest):
                self._pass_over(name, stamp)
            elif digest:
                self._offered[name] = (stamp, digest)
                yield self._path / name
            self._finished.pop()
            yield None

    def _digest(self, name: str, stamp: Stamp) -> Generator[None, None, bytes | None]:
        """None if the file is no longer the one that held still."""
        path = self._path / name
        if _stamp(path.stat()) != stamp:
            return None
        if name in self._offered and self._offered[name][0] == stamp:
            return self._offered[name][1]
        content = hashlib.sha256()
        with path.open("rb") as file:
            while piece := file.read(2**20):
                content.update(piece)
                yield None
        return content.digest() if _stamp(path.stat()) == stamp else None

    def _pass_over(self, name: str, stamp: Stamp) -> None:
        self._sql("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", os.fsencode(name), *stamp)
        self._done[name] = stamp

    def _sql(self, statement: str, *values: bytes | int) -> list[Any]:
        try:
            with closing(sqlite3.connect(self._memory)) as database, database:
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise InputError(
                f"{self._memory}: the list of files sent cannot be used: {error}; "
                f"check the disk, or delete the list to send all of {self._path} again"
            ) from error


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_size, status.st_ctime_ns


def _temporary(name: str) -> bool:
    return name.startswith((".", "~")) or any(mark in name for mark in _TEMPORARY_MARKS)
