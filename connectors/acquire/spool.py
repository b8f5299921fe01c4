"""Messages on disk, in order, until Kafka has them.

Each `put` is one file with a checksum. Unlike a database, that needs no free space to give space back.
"""

import errno
import heapq
import logging
import os
import re
import struct
import threading
import time
import zlib
from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from connectors.kafka.cluster import TOPICS
from wearflow.errors import InputError
from wearflow.records.message import Message

_QUEUE = "queue-v1"  # the format's version
_FILE = re.compile(rf"(\d{{16}})\.({'|'.join(TOPICS)})")
_HEAD = struct.Struct("<II")  # of a file: CRC-32 of the rest, number of messages
_SIZES = struct.Struct("<II")  # of a message: bytes of key and of value
_DISK_BLOCK_BYTES = 4096
_EXPENDABLE = ("samples", "frames")  # in the order in which they go
_LOG_EVERY_S = 30.0

log = logging.getLogger("wearflow.spool")


@dataclass(frozen=True)
class Parcel:
    """The messages of one `put`."""

    number: int
    topic: str
    messages: Sequence[Message]


class Spool:
    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self.pending_bytes = 0
        """On disk, in whole blocks."""
        self.dropped = 0
        """Messages lost since the spool was opened."""
        self._folder, self._limit_bytes = folder / _QUEUE, limit_bytes
        self._changed = threading.Condition()
        self._sizes: dict[str, OrderedDict[int, int]] = {topic: OrderedDict() for topic in TOPICS}
        self._unwritten: dict[int, bytes] = {}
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

    def put(self, topic: str, messages: Sequence[Message]) -> None:
        """Keeps all of them or none, so give it one frame at a time."""
        if topic not in TOPICS:
            raise ValueError(f"there is no topic {topic!r}")
        if not messages:
            return
        data = _pack(messages)
        with self._changed:
            if not self._owner.is_locked:
                raise ValueError("the spool is closed")
            if not self._write(topic, data):
                if topic in _EXPENDABLE:
                    self.count_loss(len(messages), f"{topic}: the disk is full")
                    return
                log.warning("%s: the disk is full, so %s wait in memory only", self._folder, topic)
                self._unwritten[self._next] = data
            self._enter(topic, self._next, len(data))
            # A photo larger than the whole limit still gets through if it is alone.
            while self.pending_bytes > self._limit_bytes and sum(map(len, self._sizes.values())) > 1:
                if not self._evict(_EXPENDABLE, "the spool is full; raise spool_limit_mb to keep more"):
                    break
            self._changed.notify_all()

    def oldest(self, max_bytes: int, wait_s: float) -> list[Parcel]:
        """Those at the front, up to the one that passes `max_bytes`. They stay until they are removed."""
        with self._changed:
            self._log_losses(_LOG_EVERY_S)
            self._changed.wait_for(lambda: self.pending_bytes, wait_s)
            queues = [_numbered(topic, sizes, max_bytes) for topic, sizes in self._sizes.items()]
        parcels = []
        for number, topic, size in heapq.merge(*queues):
            with self._changed:  # file by file, so that `put` never waits long
                if number not in self._sizes[topic]:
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
            if parcel.number in self._sizes[parcel.topic]:
                self._discard(parcel.topic, parcel.number)

    def count_loss(self, messages: int, cause: str) -> None:
        with self._changed:
            self.dropped += messages
            self._unlogged[cause] += messages
            self._log_losses(_LOG_EVERY_S)

    def close(self) -> None:
        with self._changed:
            self._log_losses(0)
            if self._unwritten:
                log.error("%s: the disk is full; %d events are lost", self._folder, len(self._unwritten))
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
                self._enter(named[2], int(named[1]), path.stat().st_size)

    def _path(self, topic: str, number: int) -> Path:
        return self._folder / f"{number:016d}.{topic}"

    def _enter(self, topic: str, number: int, size: int) -> None:
        self._sizes[topic][number] = blocks = (size // _DISK_BLOCK_BYTES + 1) * _DISK_BLOCK_BYTES
        self.pending_bytes += blocks
        self._next = number + 1

    def _write(self, topic: str, data: bytes) -> bool:
        """False if the disk is full, and holds nothing of ours that matters less."""
        draft = self._folder / "draft"
        while True:
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    if topic not in _EXPENDABLE:
                        file.flush()
                        os.fsync(file.fileno())
                draft.replace(self._path(topic, self._next))
                return True
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                draft.unlink(missing_ok=True)
                if not self._evict(("samples",) if topic == "samples" else _EXPENDABLE, "the disk is full"):
                    return False

    def _read(self, topic: str, number: int, size: int = -1) -> bytes:
        try:
            with self._path(topic, number).open("rb") as file:
                return file.read(size)
        except FileNotFoundError:
            return self._unwritten.get(number, b"")

    def _evict(self, topics: Sequence[str], cause: str) -> bool:
        for topic in topics:
            for number in self._sizes[topic]:
                head = self._read(topic, number, _HEAD.size)
                self._discard(topic, number)
                self.count_loss(_HEAD.unpack(head)[1] if len(head) == _HEAD.size else 1, f"{topic}: {cause}")
                return True
        return False

    def _discard(self, topic: str, number: int) -> None:
        self._path(topic, number).unlink(missing_ok=True)
        self._unwritten.pop(number, None)
        self.pending_bytes -= self._sizes[topic].pop(number)

    def _log_losses(self, every_s: float) -> None:
        now_s = time.monotonic()
        for cause in list(self._unlogged):
            if cause not in self._logged_s or now_s - self._logged_s[cause] >= every_s:
                log.warning("lost %d message(s) of %s", self._unlogged.pop(cause), cause)
                self._logged_s[cause] = now_s


def _numbered(topic: str, sizes: dict[int, int], max_bytes: int) -> list[tuple[int, str, int]]:
    front = []
    for number, size in sizes.items():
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
