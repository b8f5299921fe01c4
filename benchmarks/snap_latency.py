"""From a snapped tool until a consumer of `alerts` has its `breakage`, through the force and life flows.

Fifty gated machines send in real time, and each one's tool snaps in every second cut. The time counts from
the chunk that completes the 0.15 s of air by which a snap is known. That from the snap itself is noted too.
"""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
from plant import CHANNELS, PROCESS, RATE_HZ, scratch_topics, seven_channels
from service import TIMEOUT_S, Reader, running
from shop import CHUNK, START, TAUGHT_CUTS, message, send_when_due
from timing import Result, note

from connectors.kafka.sink import TopicWriter
from connectors.simulator.milling import SimulatedTool
from wearflow.records.samples import ChunkHeader, SampleChunk

MACHINES, SNAPS = 50, 4
AIR, CUT, SNAP = (round(s * RATE_HZ) for s in (0.6, 1.0, 1.12))
"""In samples: the air before each cut, the cut, and from the start of that air to the snap."""
PERIOD_S = (AIR + CUT) / RATE_HZ


def passes() -> tuple[np.ndarray, np.ndarray]:
    """Air and a whole cut, and the same with a snap."""
    tool = SimulatedTool("bench", replace(PROCESS, air_s=AIR / RATE_HZ, cut_s=CUT / RATE_HZ), 0)
    whole = seven_channels(tool.pass_signal(1))
    return whole, np.hstack([whole[:, :SNAP], whole[:, : AIR + CUT - SNAP]])


def chunks(machine: str, lap: int, signal: np.ndarray) -> Iterator[SampleChunk]:
    for start, stop in pairwise(range(0, AIR + CUT + 1, CHUNK)):
        first = lap * (AIR + CUT) + start
        header = ChunkHeader(
            machine=machine,
            stream="bench",
            tool=f"{machine}-T1",
            operation="slot",
            part=lap,
            conditions=PROCESS.conditions,
            first_sample=first,
            time=START + timedelta(seconds=first / RATE_HZ),
            sample_rate_hz=RATE_HZ,
            channels=CHANNELS,
            flutes=PROCESS.flutes,
            cutting=start >= AIR,
            end_of_cut=stop == AIR + CUT,
        )
        yield SampleChunk(header, signal[:, start:stop])


def receive(topic: Reader, count: int, **wanted: str) -> list[tuple[float, dict[str, str]]]:
    """The next records with these fields, each with the time at which it came."""
    received, deadline_s = [], time.monotonic() + TIMEOUT_S
    while len(received) < count:
        assert time.monotonic() < deadline_s, f"only {len(received)} of {count} records came out"
        if (event := topic.consumer.poll(0.1)) and wanted.items() <= json.loads(event.value()).items():
            received.append((time.monotonic(), json.loads(event.value())))
    return received


def measure() -> Iterator[Result]:
    whole, snapped = passes()
    # The machines are out of step, so their chunks do not all come at once.
    ahead_s = {f"mill-{n}": PERIOD_S * n / MACHINES - TAUGHT_CUTS * PERIOD_S for n in range(MACHINES)}
    due = [
        (ahead_s[machine] + (chunk.header.first_sample + CHUNK) / RATE_HZ, chunk)
        for machine in ahead_s
        for lap in range(TAUGHT_CUTS, TAUGHT_CUTS + 2 * SNAPS)
        for chunk in chunks(machine, lap, snapped if (lap - TAUGHT_CUTS) % 2 else whole)
    ]
    with (
        scratch_topics() as kafka,
        running(kafka, "force"),
        running(kafka, "life"),
        closing(Reader(kafka, "wear")) as wear,
        closing(Reader(kafka, "alerts")) as alerts,
        ThreadPoolExecutor(1) as pool,
    ):
        writer = TopicWriter(kafka, "samples")
        for lap in range(TAUGHT_CUTS):
            writer.write_batch(message(chunk) for machine in ahead_s for chunk in chunks(machine, lap, whole))
            receive(wear, MACHINES, source="cut")
        receiving = pool.submit(receive, alerts, MACHINES * SNAPS, kind="breakage")
        started_s, received = send_when_due(kafka, due), receiving.result()

    from_chunk_ms, from_snap_ms = [], []
    for at_s, alert in received:
        seen = round((datetime.fromisoformat(alert["time"]) - START).total_seconds() * RATE_HZ)
        snap = seen // (AIR + CUT) * (AIR + CUT) + SNAP
        assert 0 < seen - snap <= 0.3 * RATE_HZ, f"not the alert of a snap: {alert}"
        since_s = at_s - started_s - ahead_s[alert["machine"]]
        from_chunk_ms.append(1e3 * (since_s - -(-seen // CHUNK) * CHUNK / RATE_HZ))
        from_snap_ms.append(1e3 * (since_s - snap / RATE_HZ))
    note(
        "from the snap itself: median {:.0f} ms, p99 {:.0f} ms".format(*np.percentile(from_snap_ms, [50, 99]))
    )
    for label, percent in (("median", 50), ("p99", 99)):
        delay_ms = float(np.percentile(from_chunk_ms, percent))
        yield Result(f"snap_latency_{label}", None, delay_ms, None, "ms")
