"""The force flow in two processes against one, on the same backlog.

Fifty machines send no cut numbers, so the flow finds cuts of one second between seconds of air.
That is its heaviest work for each byte read: the flow is the limit, not the broker.
"""

from collections.abc import Iterator

from plant import PROCESS, scratch_topics
from service import force_flows
from shop import Machine, send_cuts
from timing import Result, note

MACHINES, CUTS, CUT_S, ROUNDS = 50, 6, 1.0, 3


def measure() -> Iterator[Result]:
    machines = [Machine(f"mill-{n}", CUT_S, numbered=False) for n in range(MACHINES)]
    rounds = []
    with scratch_topics() as kafka:
        send_cuts(kafka, machines, 1)
        with force_flows(kafka, MACHINES, 1, 2) as flows:
            for _ in range(ROUNDS):
                send_cuts(kafka, machines, CUTS)
                rounds.append([flow.work_off(MACHINES * CUTS) for flow in flows])
    one, two = (min(spells, key=lambda spell: spell.took_s) for spells in zip(*rounds, strict=True))
    signal_s = MACHINES * CUTS * (CUT_S + PROCESS.air_s)
    for name, spell in (("one process", one), ("two processes", two)):
        note(
            f"{name}: {1e3 * spell.cpu_s / signal_s:.2f} ms of CPU a second of signal, {spell.peak_mb:.0f} MB"
        )
    ours, peer = signal_s / two.took_s, signal_s / one.took_s
    yield Result("two_processes_vs_one", ours / peer, ours, peer, "× real time")
