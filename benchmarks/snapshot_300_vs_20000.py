"""Bytes written for one cut around a tool's cut 300, over those around its cut 20,000.

The force and life flows take a snapshot after every cut, and store nothing outside Bytewax's database. The
first figure counts the rows of all their stateful steps. The second counts all that the process writes, with
SQLite's log and whole pages. Each is the mean of 256 cuts, in which what is seldom written is written once.
"""

import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
from long_tool import batched, run, samples
from timing import Result, note

from wearflow.records.message import Message
from wearflow_app.service.runner import state_folder

AROUND, WINDOW, SETTLING = (300, 20_000), 256, 4
_TALLY = """
create table tally (bytes integer);
insert into tally values (0);
create trigger counting after insert on snaps begin
    update tally set bytes = bytes + length(new.step_id || new.state_key) + ifnull(length(new.ser_change), 0);
end;
"""


def written(database: sqlite3.Connection) -> np.ndarray:
    """So far: in rows, and in all."""
    [(in_rows,)] = database.execute("select bytes from tally")
    return np.array([in_rows, psutil.Process().io_counters().write_chars])


def paced(
    messages: Iterable[Message], database: sqlite3.Connection, kb: list[np.ndarray]
) -> Iterator[list[Message]]:
    """One at a time around the two cuts, and as a backlog elsewhere. Adds each one's figures to `kb`."""
    messages, done = iter(messages), 0
    for middle in AROUND:
        yield from batched(islice(messages, middle - WINDOW // 2 - SETTLING - done))
        yield from batched(islice(messages, SETTLING), 1)
        before = written(database)
        yield from batched(islice(messages, WINDOW), 1)
        kb.append((written(database) - before) / WINDOW / 1e3)
        done = middle + WINDOW // 2


def measure() -> Iterator[Result]:
    messages: Iterable[Message] = samples(count := AROUND[1] + WINDOW // 2)
    kb: dict[str, list[np.ndarray]] = {"force": [], "life": []}
    with tempfile.TemporaryDirectory() as state:
        for flow, figures in kb.items():
            with state_folder(Path(state), flow) as folder:
                path = folder / "part-0.sqlite3"
            with closing(sqlite3.connect(path)) as database:
                database.executescript(_TALLY)
                messages = run(flow, Path(state), paced(messages, database, figures))
            assert len(messages) == count
            sizes = f"{figures[0][0]:.1f} kB a cut, then {figures[1][0]:.1f} kB"
            note(f"{flow}: {sizes}; {path.stat().st_size / 1e6:.1f} MB stored at the end")
    for suffix, early_kb, late_kb in zip(("", "_on_disk"), *np.add(*kb.values()).tolist(), strict=True):
        yield Result(f"snapshot_300_vs_20000{suffix}", early_kb / late_kb, late_kb, early_kb, "kB")
