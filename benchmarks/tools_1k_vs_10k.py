"""The force flow's time a cut with 1,000 live tools, over that with 10,000.

Cuts arrive as the features of seven channels, so that signal processing hides none of the cost of state.
Every tool has made a cut. Then a thousand make three more each, while the flow takes its snapshots.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta

from plant import PROCESS, scratch_topics
from service import force_flows
from shop import START, features
from timing import Result, note

from connectors.kafka.sink import TopicWriter
from connectors.simulator.milling import SimulatedTool
from wearflow.records.message import Message
from wearflow.records.samples import MeasuredCut, encode_samples
from wearflow.settings import KafkaSettings

FEW, MANY, ROUNDS, MACHINES = 1_000, 10_000, 3, 50


def send(kafka: KafkaSettings, tools: range, cut: int) -> None:
    measured = MeasuredCut(
        machine="mill",
        stream="bench",
        tool="T",
        conditions=PROCESS.conditions,
        cut=cut,
        first_sample=0,
        time=START + timedelta(hours=cut),
        features=features(SimulatedTool("bench", replace(PROCESS, cut_s=1.0), 0), cut),
    )
    cuts = []
    for n in tools:
        turn, machine = divmod(n, MACHINES)  # a machine cuts with one tool at a time
        time = measured.time + timedelta(seconds=5 * turn)
        cuts.append(measured.model_copy(update={"tool": f"T{n}", "machine": f"mill-{machine}", "time": time}))
    TopicWriter(kafka, "samples").write_batch(Message(cut.machine, encode_samples(cut)) for cut in cuts)


def measure() -> Iterator[Result]:
    plants, took_s, peak_mb = {}, {FEW: 0.0, MANY: 0.0}, {}
    with ExitStack() as stack:
        for tools in (FEW, MANY):
            kafka = stack.enter_context(scratch_topics())
            send(kafka, range(tools), 1)
            (flow,) = stack.enter_context(force_flows(kafka, tools, 1))
            plants[tools] = kafka, flow
        for cut in range(2, 2 + ROUNDS):
            for tools, (kafka, flow) in plants.items():
                send(kafka, range(0, tools, tools // FEW), cut)
                spell = flow.work_off(FEW)
                took_s[tools] += spell.took_s
                peak_mb[tools] = spell.peak_mb
    note(f"{peak_mb[FEW]:.0f} MB with {FEW} tools, {peak_mb[MANY]:.0f} MB with {MANY}")
    few_ms, many_ms = (1e3 * took_s[tools] / (ROUNDS * FEW) for tools in (FEW, MANY))
    yield Result("tools_1k_vs_10k", few_ms / many_ms, many_ms, few_ms, "ms")
