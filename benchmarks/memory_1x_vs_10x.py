"""Peak resident memory of the force flow's largest process on a backlog, over that on ten times as much.

Sixteen machines send cuts of four seconds, with cut numbers: 0.27 GB, and then 2.7 GB.
"""

from collections.abc import Iterator

from plant import PROCESS, scratch_topics
from service import force_flows
from shop import Machine, send_cuts
from timing import Result

MACHINES, CUTS, LIMIT_MB = 16, 3, 500


def measure() -> Iterator[Result]:
    machines = [Machine(f"mill-{n}", PROCESS.cut_s, numbered=True) for n in range(MACHINES)]
    peaks_mb = []
    with scratch_topics() as kafka:
        send_cuts(kafka, machines, 1)
        with force_flows(kafka, MACHINES, 1, 2) as flows:
            for cuts in (CUTS, 10 * CUTS):
                send_cuts(kafka, machines, cuts)
                peaks_mb.append([flow.work_off(MACHINES * cuts).peak_mb for flow in flows])
    for suffix, small_mb, large_mb in zip(("", "_two_processes"), *peaks_mb, strict=True):
        yield Result(f"memory_1x_vs_10x{suffix}", small_mb / large_mb, large_mb, small_mb, "MB")
    assert max(map(max, peaks_mb)) < LIMIT_MB, f"a process took over {LIMIT_MB} MB"
