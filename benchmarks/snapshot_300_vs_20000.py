"""Bytes written for one cut around a tool's cut 300, over those around its cut 20,000.

The force and life flows take a snapshot after every cut, and store nothing outside Bytewax's database. The
first figure counts the rows of all their stateful steps. The second counts all that the process writes, with
SQLite's log and whole pages. Each is the mean of 256 cuts, in which what is seldom written is written once.
"""

import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice, repeat
from pathlib import Path

import numpy as np
import psutil
from long_tool import batched, run, samples
from timing import Result, note

from wearflow.records.message import Message
from wearflow_app.service.runner import state_folder

AROUND, WINDOW, SETTLING = (300, 20_000), 256, 4
_TALLY = """
create table tally (epoch integer, bytes integer);
create trigger counting after insert on snaps begin
    insert into tally
    values (new.snap_epoch, length(new.step_id || new.state_key) + ifnull(length(new.ser_change), 0));
end;
"""


def paced(messages: Iterable[Message]) -> Iterator[tuple[int | None, list[Message]]]:
    """One at a time in the two windows, and as a backlog elsewhere. Each batch comes with its window."""
    messages, done = iter(messages), 0
    for window, middle in enumerate(AROUND):
        yield from zip(repeat(None), batched(islice(messages, middle - WINDOW // 2 - SETTLING - done)))
        for count, within in ((SETTLING, None), (WINDOW, window), (1, None)):
            yield from zip(repeat(within), batched(islice(messages, count), 1))
        done = middle + WINDOW // 2 + 1


def written_kb(flow: str, state: Path, inputs: Iterable[Message]) -> tuple[list[Message], np.ndarray]:
    """The flow's results, and for a cut in each window what was written in rows and in all."""
    process, windows, written, kb = psutil.Process(), [], np.zeros((2, len(AROUND))), 1e3 * WINDOW

    def batches() -> Iterator[list[Message]]:
        for window, batch in paced(inputs):
            before = process.io_counters().write_chars
            yield batch
            windows.append(window)
            if window is not None:
                written[1, window] += process.io_counters().write_chars - before

    with state_folder(state, flow) as folder:
        path = folder / "part-0.sqlite3"
    with closing(sqlite3.connect(path)) as database:  # never open beside Bytewax's own SQLite
        database.executescript(_TALLY)
    results = run(flow, state, batches())
    with closing(sqlite3.connect(path)) as database:
        epochs = database.execute("select sum(bytes) from tally group by epoch order by epoch").fetchall()
    for window, (size,) in zip(windows, epochs[:-1], strict=True):  # the end of input has a snapshot too
        if window is not None:
            written[0, window] += size
    sizes = f"{written[0, 0] / kb:.1f} kB a cut, then {written[0, 1] / kb:.1f} kB"
    note(f"{flow}: {sizes}; {path.stat().st_size / 1e6:.1f} MB stored at the end")
    return results, written / kb


def measure() -> Iterator[Result]:
    count = AROUND[1] + WINDOW // 2 + 1
    with tempfile.TemporaryDirectory() as state:
        cuts, force_kb = written_kb("force", Path(state), samples(count))
        records, life_kb = written_kb("life", Path(state), cuts)
    assert len(cuts) == len(records) == count
    for suffix, (early_kb, late_kb) in zip(("", "_on_disk"), (force_kb + life_kb).tolist(), strict=True):
        yield Result(f"snapshot_300_vs_20000{suffix}", early_kb / late_kb, late_kb, early_kb, "kB")
