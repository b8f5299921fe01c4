"""The force flow in two processes against one, on the same backlog.

Fifty machines send two kinds of work. With numbered cuts of 0.2 s, the work of ending each cut is the limit.
With cuts of one second found between seconds of air, there are ten times the bytes for each cut, so the
broker takes a large share of the cores too. `_cpu` sets the CPU time of one process over that of both.

A flow takes a snapshot as it wakes, so each backlog lasts about as long as a plant waits between two.
"""

from collections.abc import Iterator

from plant import PROCESS, scratch_topics
from service import force_flows
from shop import TAUGHT_CUTS, Machine, send_cuts
from timing import Result

MACHINES, ROUNDS = 50, 2


def measure() -> Iterator[Result]:
    yield from race("two_processes_vs_one", cuts=32, cut_s=0.2, numbered=True)
    yield from race("two_processes_vs_one_found_cuts", cuts=12, cut_s=1.0, numbered=False)


def race(name: str, cuts: int, cut_s: float, numbered: bool) -> Iterator[Result]:
    machines = [Machine(f"mill-{n}", cut_s, numbered=numbered) for n in range(MACHINES)]
    rounds = []
    with scratch_topics() as kafka:
        send_cuts(kafka, machines, TAUGHT_CUTS)
        with force_flows(kafka, MACHINES * TAUGHT_CUTS, 1, 2) as flows:
            for _ in range(ROUNDS):
                send_cuts(kafka, machines, cuts)
                rounds.append([flow.work_off(MACHINES * cuts) for flow in flows])
    sides = list(zip(*rounds, strict=True))
    one, two = (min(spells, key=lambda spell: spell.took_s) for spells in sides)
    signal_s = MACHINES * cuts * (cut_s + (0 if numbered else PROCESS.air_s))
    ours, peer = signal_s / two.took_s, signal_s / one.took_s
    yield Result(name, ours / peer, ours, peer, "× real time")
    peer, ours = (1e3 * min(spell.cpu_s for spell in spells) / signal_s for spells in sides)
    yield Result(f"{name}_cpu", peer / ours, ours, peer, "ms of CPU a second of signal")
