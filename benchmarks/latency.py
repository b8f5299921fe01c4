"""From a cut's last sample until a consumer of `wear` has its record.

Fifty machines send in real time, each a cut of one second every two, through the force and life flows.
Half give cut numbers. The others' cuts are found in the signal, which means waiting for the air after them.
"""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
from plant import PROCESS, RATE_HZ, scratch_topics
from service import TIMEOUT_S, Reader, running
from shop import AIR, CHUNK, Machine, send_cuts, send_when_due
from timing import Result, note

from wearflow.records.samples import SampleChunk
from wearflow.settings import KafkaSettings

MACHINES, CUTS, CUT_S = 50, 12, 1.0
PERIOD_S = CUT_S + PROCESS.air_s

Moments = dict[tuple[str, int], float]
"""By machine and cut."""


def receive(wear: Reader, count: int) -> Moments:
    received_s, deadline_s = {}, time.monotonic() + TIMEOUT_S
    while len(received_s) < count:
        assert time.monotonic() < deadline_s, f"only {len(received_s)} of {count} records came out"
        if event := wear.consumer.poll(0.1):
            record = json.loads(event.value())
            assert record["wear_um"] is not None
            received_s.setdefault((record["machine"], record["cut"]), time.monotonic())
    return received_s


def play(kafka: KafkaSettings, machines: list[Machine]) -> Moments:
    """Sends each chunk when its last sample is due. Returns when each cut ended."""
    due: list[tuple[float, SampleChunk]] = []
    ended_s = {}
    for index, machine in enumerate(machines):
        for lap in range(CUTS):
            at_s = (lap + index / len(machines)) * PERIOD_S
            chunks = machine.next_cut()
            ended_s[machine.name, machine.cuts] = at_s + CUT_S + (0 if machine.numbered else AIR / RATE_HZ)
            for chunk in chunks:
                at_s += chunk.samples.shape[1] / RATE_HZ
                due.append((at_s, chunk))
    started_s = send_when_due(kafka, due)
    return {cut: started_s + at_s for cut, at_s in ended_s.items()}


def measure() -> Iterator[Result]:
    # A cut may end anywhere in a chunk.
    machines = [Machine(f"mill-{n}", CUT_S, n % 2 == 0, CHUNK * (n + 1) // MACHINES) for n in range(MACHINES)]
    with (
        scratch_topics() as kafka,
        running(kafka, "force") as force,
        running(kafka, "life") as life,
        closing(Reader(kafka, "wear")) as wear,
        ThreadPoolExecutor(1) as pool,
    ):
        for machine in machines:
            send_cuts(kafka, [machine], 1)
        receive(wear, MACHINES)
        workers = {"force": force.children()[0], "life": life.children()[0]}
        cpu_s = {name: sum(worker.cpu_times()[:2]) for name, worker in workers.items()}
        receiving, started_s = pool.submit(receive, wear, MACHINES * CUTS), time.monotonic()
        ended_s, received_s = play(kafka, machines), receiving.result()
        for name, worker in workers.items():
            cores = (sum(worker.cpu_times()[:2]) - cpu_s[name]) / (time.monotonic() - started_s)
            note(f"{name} flow: {cores:.2f} cores, {worker.memory_info().rss / 1e6:.0f} MB")
    for kind, numbered in (("numbered", True), ("found", False)):
        names = {machine.name for machine in machines if machine.numbered == numbered}
        delays_ms = [1e3 * (received_s[cut] - at_s) for cut, at_s in ended_s.items() if cut[0] in names]
        for label, percent in (("median", 50), ("p99", 99)):
            delay_ms = float(np.percentile(delays_ms, percent))
            yield Result(f"latency_{kind}_{label}", None, delay_ms, None, "ms")
