"""The whole force flow, Kafka to Kafka in one process, against a consumer that only reads the same topic.

Sixteen machines send cuts of four seconds, with cut numbers, and each is held against its band.
"""

import time
from collections.abc import Iterator
from contextlib import closing

from plant import PROCESS, scratch_topics
from service import TIMEOUT_S, Reader, force_flows
from shop import TAUGHT_CUTS, Machine, send_cuts
from timing import Result, note

from wearflow.settings import KafkaSettings

MACHINES, CUTS, ROUNDS = 16, 12, 3
# Left at its default, the back-off would idle the peer for a second whenever its queue is full.
PEERS = (
    {"fetch.queue.backoff.ms": 1},
    {"fetch.queue.backoff.ms": 1, "queued.max.messages.kbytes": 4096},
)


def read_s(kafka: KafkaSettings, properties: dict[str, int], chunks: int) -> float:
    """Seconds a chunk, from the first to arrive, so that connecting is left out."""
    with closing(Reader(kafka, "samples", properties)) as reader:
        assert reader.consumer.poll(TIMEOUT_S).value()
        left, started_s = chunks - 1, time.perf_counter()
        while left:
            batch = reader.consumer.consume(min(left, 16), timeout=TIMEOUT_S)
            assert batch and all(message.value() for message in batch)
            left -= len(batch)
        return (time.perf_counter() - started_s) / (chunks - 1)


def measure() -> Iterator[Result]:
    machines = [Machine(f"mill-{n}", PROCESS.cut_s, numbered=True) for n in range(MACHINES)]
    spells, peer_s = [], []
    with scratch_topics() as kafka:
        send_cuts(kafka, machines, TAUGHT_CUTS)
        with force_flows(kafka, MACHINES * TAUGHT_CUTS, 1) as (flow,):
            for _ in range(ROUNDS):
                chunks = send_cuts(kafka, machines, CUTS)
                peer_s += [chunks * read_s(kafka, properties, chunks) for properties in PEERS]
                spells.append(flow.work_off(MACHINES * CUTS, in_band=True))
    signal_s, best = MACHINES * CUTS * PROCESS.cut_s, min(spells, key=lambda spell: spell.took_s)
    note(f"{1e3 * best.cpu_s / signal_s:.2f} ms of CPU a second of signal, {best.peak_mb:.0f} MB")
    ours, peer = signal_s / best.took_s, signal_s / min(peer_s)
    yield Result("flow_vs_bare_consumer", ours / peer, ours, peer, "× real time")
