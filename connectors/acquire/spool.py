"""Messages on disk, in order, until the topics have them.

Each `put` is one file with a checksum. Unlike a database, that needs no free space to give space back.
What the disk does not take waits in memory, so a full disk costs nothing while the topics take it.
"""

import heapq
import logging
import math
import os
import re
import struct
import threading
import time
import zlib
from collections import Counter, OrderedDict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from connectors.topics.catalogue import RAW, TOPICS
from wearflow.errors import InputError
from wearflow.records.message import Message

_QUEUE = "queue-v1"  # the format's version
_FILE = re.compile(rf"(\d{{16}})\.({'|'.join(TOPICS)})")
_HEAD = struct.Struct("<II")  # of a file: CRC-32 of the rest, number of messages
_SIZES = struct.Struct("<II")  # of a message: bytes of key and of value
_DISK_BLOCK_BYTES = 4096
_LOG_EVERY_S = 30.0
_FAILING_S = 10.0
_MEMORY_BYTES = 256_000_000

log = logging.getLogger("wearflow.spool")


@dataclass(frozen=True)
class Parcel:
    """The messages of one `put`."""

    number: int
    topic: str
    messages: Sequence[Message]


class _Entry(NamedTuple):
    size: int
    put_s: float


class Spool:
    def __init__(self, folder: Path, limit_bytes: int, memory_bytes: int = _MEMORY_BYTES) -> None:
        self.pending_bytes = 0
        """In whole blocks of a disk."""
        self.dropped = 0
        """Messages lost since the spool was opened."""
        self._folder, self._limit_bytes = folder / _QUEUE, limit_bytes
        self._changed = threading.Condition()
        self._entries: dict[str, OrderedDict[int, _Entry]] = {topic: OrderedDict() for topic in TOPICS}
        self._unwritten: dict[int, bytes] = {}
        self._free_memory_bytes = memory_bytes
        self._failed_s = self._lost_s = -math.inf
        self._next = 0
        self._unlogged: Counter[str] = Counter()
        self._logged_s: dict[str, float] = {}
        self._owner = FileLock(folder / "queue.lock", timeout=0, thread_local=False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._owner.acquire()
            self._open()
        except Timeout:
            raise InputError(
                f"{folder}: another `wearflow acquire` uses this spool; stop it, or set another `spool`"
            ) from None
        except OSError as error:
            self._owner.release()
            raise InputError(f"{folder}: cannot keep a spool here ({error}); set another `spool`") from None

    def put(self, topic: str, messages: Sequence[Message], sync: bool = False) -> None:
        """Keeps all of them or none, so give it one frame at a time.

        They then outlast a power cut. Samples come too fast for that, unless `sync` asks for it.
        """
        if topic not in TOPICS:
            raise ValueError(f"there is no topic {topic!r}")
        if not messages:
            return
        data = _pack(messages)
        with self._changed:
            if not self._owner.is_locked:
                raise ValueError("the spool is closed")
            if not self._keep(topic, data, sync or topic != "samples"):
                self.count_loss(len(messages), f"{topic}: the disk is full")
                return
            self._enter(topic, self._next, len(data))
            # A photo larger than the whole limit still gets through if it is alone.
            while self.pending_bytes > self._limit_bytes and sum(map(len, self._entries.values())) > 1:
                if not self._evict(RAW, "the spool is full; raise spool_limit_mb to keep more"):
                    break
            self._changed.notify_all()

    @property
    def healthy(self) -> bool:
        """Whether, of late, no write has failed and no message was lost."""
        return time.monotonic() - max(self._failed_s, self._lost_s) > _FAILING_S

    @property
    def waited_s(self) -> float:
        """How long the oldest parcel has waited; 0 if there is none."""
        with self._changed:
            firsts_s = [next(iter(entries.values())).put_s for entries in self._entries.values() if entries]
        now_s = time.monotonic()
        return now_s - min(firsts_s, default=now_s)

    def oldest(self, max_bytes: int, wait_s: float, topics: Collection[str] = TOPICS) -> list[Parcel]:
        """Those at the front, up to the one that passes `max_bytes`. They stay until they are removed."""
        with self._changed:
            self._log_losses(_LOG_EVERY_S)
            self._changed.wait_for(lambda: any(self._entries[topic] for topic in topics), wait_s)
            queues = [_numbered(topic, self._entries[topic], max_bytes) for topic in topics]
        parcels = []
        for number, topic, size in heapq.merge(*queues):
            with self._changed:  # file by file, so that `put` never waits long
                if number not in self._entries[topic]:
                    continue
                if messages := _unpack(self._read(topic, number)):
                    parcels.append(Parcel(number, topic, messages))
                else:
                    self._discard(topic, number)
                    self.count_loss(1, f"{topic}: a spool file is damaged, as after a power cut")
            if (max_bytes := max_bytes - size) <= 0:
                break
        return parcels

    def remove(self, parcel: Parcel) -> None:
        with self._changed:
            if parcel.number in self._entries[parcel.topic]:
                self._discard(parcel.topic, parcel.number)

    def count_loss(self, messages: int, cause: str) -> None:
        with self._changed:
            self.dropped += messages
            self._lost_s = time.monotonic()
            self._unlogged[cause] += messages
            self._log_losses(_LOG_EVERY_S)

    def close(self) -> None:
        with self._changed:
            self._log_losses(0)
            if self._unwritten:
                lost = sum(_HEAD.unpack_from(data)[1] for data in self._unwritten.values())
                log.error("%s: lost %d message(s) that could be neither kept nor sent", self._folder, lost)
            self._owner.release()

    def _open(self) -> None:
        if other := [path for path in self._folder.parent.glob("queue-v*") if path != self._folder]:
            self._owner.release()
            raise InputError(
                f"{other[0]}: a later wearflow wrote this spool; upgrade, or set another `spool`"
            )
        self._folder.mkdir(exist_ok=True)
        (self._folder / "draft").unlink(missing_ok=True)
        for path in sorted(self._folder.iterdir()):
            if named := _FILE.fullmatch(path.name):
                status = path.stat()
                self._enter(named[2], int(named[1]), status.st_size, max(time.time() - status.st_mtime, 0))

    def _path(self, topic: str, number: int) -> Path:
        return self._folder / f"{number:016d}.{topic}"

    def _enter(self, topic: str, number: int, size: int, age_s: float = 0.0) -> None:
        blocks = (size // _DISK_BLOCK_BYTES + 1) * _DISK_BLOCK_BYTES
        self._entries[topic][number] = _Entry(blocks, time.monotonic() - age_s)
        self.pending_bytes += blocks
        self._next = number + 1

    def _keep(self, topic: str, data: bytes, sync: bool) -> bool:
        """On disk, else in memory. False if both are full, and hold nothing that matters less."""
        while not self._write(topic, data, sync):
            if len(data) <= self._free_memory_bytes:
                break
            if not self._evict(("samples",) if topic == "samples" else RAW, "the disk is full"):
                if topic in RAW:
                    return False
                break  # an event is small, and is never given up
        else:
            return True
        self._unwritten[self._next] = data
        self._free_memory_bytes -= len(data)
        return True

    def _write(self, topic: str, data: bytes, sync: bool) -> bool:
        draft = self._folder / "draft"
        try:
            with draft.open("wb") as file:
                file.write(data)
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(self._path(topic, self._next))
            if sync:
                _sync_folder(self._folder)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            if time.monotonic() - self._failed_s > _LOG_EVERY_S:
                log.error("%s: cannot be written (%s); messages wait in memory", self._folder, error.strerror)
            self._failed_s = time.monotonic()
            return False
        return True

    def _read(self, topic: str, number: int, size: int = -1) -> bytes:
        if number in self._unwritten:
            return self._unwritten[number]
        try:
            with self._path(topic, number).open("rb") as file:
                return file.read(size)
        except FileNotFoundError:
            return b""

    def _evict(self, topics: Sequence[str], cause: str) -> bool:
        for topic in topics:
            for number in self._entries[topic]:
                head = self._read(topic, number, _HEAD.size)
                self._discard(topic, number)
                lost = _HEAD.unpack_from(head)[1] if len(head) >= _HEAD.size else 1
                self.count_loss(lost, f"{topic}: {cause}")
                return True
        return False

    def _discard(self, topic: str, number: int) -> None:
        if number in self._unwritten:
            self._free_memory_bytes += len(self._unwritten.pop(number))
        else:
            with suppress(OSError):  # on a disk that has failed it stays, and at worst is sent again
                self._path(topic, number).unlink()
        self.pending_bytes -= self._entries[topic].pop(number).size

    def _log_losses(self, every_s: float) -> None:
        now_s = time.monotonic()
        for cause in list(self._unlogged):
            if cause not in self._logged_s or now_s - self._logged_s[cause] >= every_s:
                log.warning("lost %d message(s) of %s", self._unlogged.pop(cause), cause)
                self._logged_s[cause] = now_s


def _sync_folder(folder: Path) -> None:
    """So that a file's new name is on the disk too. Windows cannot open a folder, and some shares refuse."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _numbered(topic: str, entries: dict[int, _Entry], max_bytes: int) -> list[tuple[int, str, int]]:
    front = []
    for number, (size, _) in entries.items():
        front.append((number, topic, size))
        if (max_bytes := max_bytes - size) <= 0:
            break
    return front


def _pack(messages: Sequence[Message]) -> bytes:
    parts, checksum = [], 0
    for message in messages:
        key = message.key.encode()
        parts += [_SIZES.pack(len(key), len(message.value)), key, message.value]
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([_HEAD.pack(checksum, len(messages)), *parts])


def _unpack(data: bytes) -> list[Message]:
    """Nothing, if the file is damaged."""
    if len(data) < _HEAD.size or _HEAD.unpack_from(data)[0] != zlib.crc32(memoryview(data)[_HEAD.size :]):
        return []
    messages, end = [], _HEAD.size
    while end < len(data):
        key_bytes, value_bytes = _SIZES.unpack_from(data, end)
        start = end + _SIZES.size + key_bytes
        end = start + value_bytes
        messages.append(Message(data[start - key_bytes : start].decode(), data[start:end]))
    return messages
