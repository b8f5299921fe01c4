"""Ten times the CPU time on a tool of 500 cuts, over that on one of 5,000.

The force and the life flow each work off the tool's cuts, and are started again for its next one. Last, the
life flow is started for a reading that comes four fifths of the tool's life late.
"""

import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from long_tool import TOOL, Batches, batched, run, samples
from shop import START
from timing import Result, note

from wearflow.records.events import ToolEvent
from wearflow.records.message import Message

SHORT, LONG = 500, 5_000


def times_s(cuts: int) -> dict[str, float]:
    took_s, messages = {}, list(samples(cuts + 1))
    with tempfile.TemporaryDirectory() as state:

        def timed(name: str, flow: str, batches: Batches, events: Batches = ()) -> list[Message]:
            started_s = time.process_time()
            results = run(flow, Path(state), batches, events)
            took_s[name] = time.process_time() - started_s
            return results

        for flow in ("force", "life"):
            results = timed(f"{flow}_backlog", flow, batched(messages[:-1]))
            messages = results + timed(f"{flow}_recovery", flow, [messages[-1:]])
            assert len(messages) == cuts + 1
        said = START + timedelta(days=1)
        reading = ToolEvent(kind="reading", tool=TOOL, time=said, cut=cuts // 5, vb_um=120)
        records = timed("late_reading", "life", (), [[Message(TOOL, reading.model_dump_json().encode())]])
    note(f"a reading {4 * cuts // 5} cuts late gave {len(records)} records")
    return took_s


def measure() -> Iterator[Result]:
    times_s(20)  # loads and compiles
    short_s, long_s = times_s(SHORT), times_s(LONG)
    for name, took_s in long_s.items():
        yield Result(f"{name}_1x_vs_10x", LONG / SHORT * short_s[name] / took_s, took_s, short_s[name], "s")
