"""The log against a table that a user would write, for the chunks of five machines.

Both sync every commit, read each chunk back through a second connection, and keep the newest 10 MB.
The log also takes turns with other writers, checks each message, and keeps what a flow still needs.
"""

import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from timing import Result

from connectors.topics import open_topics
from wearflow.records.message import Message
from wearflow.settings import Settings

MOMENT = [Message(f"mill-{n}", bytes(range(250)) * 560) for n in range(5)]
"""A tenth of a second of seven channels at 50 kHz, from each machine."""
MOMENTS = 300
LIMIT_MB = 200  # of which read samples take a twentieth
KEPT_CHUNKS = 71


def ours(folder: Path) -> int:
    topics, read = open_topics(Settings(log=folder / "w.db", log_limit_mb=LIMIT_MB, state=folder)), 0
    with closing(topics.writer("samples")) as writer:
        source = topics.flow_inputs("force").source("samples", 32)
        with closing(source.build_part("", "0", None)) as reader:
            for moment in range(MOMENTS):
                writer.write_batch(MOMENT)
                read += sum(len(message.value) for message in reader.next_batch())
                source.in_flight.clear()
                if moment % 4 == 0:
                    reader.snapshot()
    return read


def peer(folder: Path) -> int:
    read = last = 0
    with (
        closing(sqlite3.connect(folder / "w.db")) as writer,
        closing(sqlite3.connect(folder / "w.db")) as reader,
    ):
        writer.executescript("""
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;
            CREATE TABLE samples (id INTEGER PRIMARY KEY, time REAL, key TEXT, value BLOB);
        """)
        for _ in range(MOMENTS):
            with writer:
                writer.execute("DELETE FROM samples WHERE id <= ?", [last - KEPT_CHUNKS])
                rows = [(time.time(), message.key, message.value) for message in MOMENT]
                writer.executemany("INSERT INTO samples (time, key, value) VALUES (?, ?, ?)", rows)
            rows = reader.execute("SELECT * FROM samples WHERE id > ?", [last]).fetchall()
            read, last = read + sum(len(row[-1]) for row in rows), rows[-1][0]
    return read


def _cpu_ms(side: Callable[[Path], int]) -> float:
    """For a second of signal."""
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.process_time()
        assert side(Path(folder)) == MOMENTS * sum(len(message.value) for message in MOMENT)
        return 1e3 * (time.process_time() - started_s) / (MOMENTS / 10)


def measure() -> Iterator[Result]:
    ours_ms, peer_ms = map(min, zip(*((_cpu_ms(ours), _cpu_ms(peer)) for _ in range(3)), strict=True))
    yield Result("log_vs_plain_sqlite", peer_ms / ours_ms, ours_ms, peer_ms, "ms of CPU a second of signal")
