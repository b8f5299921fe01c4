"""The force flow's CPU time on work that no peer does. Each cut is held against its learned band.

Sixteen machines send cuts of four seconds between seconds of air, with no gate and no numbers. Then two
machines send numbered cuts of one second, for tools that have made thousands.
"""

from collections.abc import Iterator

from plant import PROCESS, scratch_topics
from service import force_flows
from shop import TAUGHT_CUTS, Machine, send_cuts
from timing import Result, note

from connectors.datasets import sample_message
from connectors.kafka.sink import TopicWriter
from wearflow.settings import Settings

ROUNDS, EARLIER_CUTS = 3, 3_000


def measure() -> Iterator[Result]:
    yield found_cuts(machines=16, cuts=6)
    yield long_tools(machines=2, cuts=150)


def found_cuts(machines: int, cuts: int) -> Result:
    shop, spells = [Machine(f"mill-{n}", PROCESS.cut_s, numbered=False) for n in range(machines)], []
    with scratch_topics() as kafka:
        send_cuts(kafka, shop, TAUGHT_CUTS)
        with force_flows(kafka, machines * TAUGHT_CUTS, 1) as (flow,):
            for _ in range(ROUNDS):
                send_cuts(kafka, shop, cuts)
                spells.append(flow.work_off(machines * cuts, in_band=True))
    signal_s = machines * cuts * (PROCESS.cut_s + PROCESS.air_s)
    note(f"found cuts: {signal_s / min(spell.took_s for spell in spells):.0f} × real time")
    cpu_ms = 1e3 * min(spell.cpu_s for spell in spells) / signal_s
    return Result("flow_found_cuts", None, cpu_ms, None, "ms of CPU a second of signal")


def long_tools(machines: int, cuts: int) -> Result:
    """The earlier cuts come as features. The time includes the snapshot that follows the later ones."""
    shop = [Machine(f"mill-{n}", 1.0, numbered=True, wearing_cuts=1) for n in range(machines)]
    with scratch_topics() as kafka:
        earlier = (cut for machine in shop for cut in machine.earlier_cuts(EARLIER_CUTS))
        TopicWriter(kafka, "samples").write_batch(map(sample_message, earlier))
        with force_flows(kafka, machines * EARLIER_CUTS, 1) as (flow,):
            send_cuts(kafka, shop, TAUGHT_CUTS)
            flow.work_off(machines * TAUGHT_CUTS)
            send_cuts(kafka, shop, cuts)
            before_s = flow.cpu_s()
            flow.work_off(machines * cuts, Settings().snapshot_interval_s, in_band=True)
            cpu_ms = 1e3 * (flow.cpu_s() - before_s) / (machines * cuts)
    return Result("flow_long_tools", None, cpu_ms, None, "ms of CPU a cut")
