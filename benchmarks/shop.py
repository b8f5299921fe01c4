"""What simulated machines send, and a default model trained on tools like theirs."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise

import numpy as np
from plant import CHANNELS, PROCESS, RATE_HZ, seven_channels

from connectors.kafka.sink import TopicWriter
from connectors.simulator.milling import SimulatedTool
from wearflow.force import model
from wearflow.force.features.accumulator import FeatureAccumulator
from wearflow.force.windows import measure_cuts
from wearflow.hmm.interface import ToolHistory
from wearflow.records.message import Message
from wearflow.records.samples import ChunkHeader, MeasuredCut, SampleChunk, encode_samples
from wearflow.settings import KafkaSettings

CHUNK = RATE_HZ // 10
AIR = round(PROCESS.air_s * RATE_HZ) // 2
"""Samples on each side of a cut that has no number."""
TAUGHT_CUTS = 4
"""After so many, a machine has its band and the flow has run all of its code once."""
START = datetime(2025, 1, 1, tzinfo=UTC)


def features(tool: SimulatedTool, cut: int) -> dict[str, float]:
    accumulator = FeatureAccumulator(CHANNELS, RATE_HZ, PROCESS.spindle_rpm, PROCESS.flutes)
    accumulator.add(seven_channels(tool.cut_signal(cut)))
    return accumulator.finish()


@cache
def trained_model() -> model.ForceModel:
    histories, cuts = [], np.arange(1, PROCESS.life_cuts + 1)
    for seed in range(1, 5):
        tool = SimulatedTool(f"trained-{seed}", replace(PROCESS, cut_s=0.5), seed)
        rows = [features(tool, cut) for cut in cuts.tolist()]
        names = tuple(rows[0])
        table = np.array([[row[name] for name in names] for row in rows])
        wear_um = np.array([tool.wear_um(cut) for cut in cuts])
        histories.append(ToolHistory(tool.name, cuts, names, table, cuts, wear_um, PROCESS.conditions))
    return model.train(histories)


@cache
def _signal(cut: int, cut_s: float, numbered: bool) -> np.ndarray:
    tool = SimulatedTool("bench", replace(PROCESS, cut_s=cut_s), 0)
    if numbered:
        return seven_channels(tool.cut_signal(cut))
    return seven_channels(np.hstack([tool.pass_signal(cut)[:, AIR:], tool.air_signal(cut + 1)[:, :AIR]]))


class Machine:
    """With cut numbers it sends the cuts alone and flags their ends. Without, it sends the air too.

    Its tool wears no further after `wearing_cuts`.
    """

    def __init__(
        self, name: str, cut_s: float, numbered: bool, first_chunk: int = CHUNK, wearing_cuts: int = 1000
    ) -> None:
        self.name, self.cut_s, self.numbered, self.cuts = name, cut_s, numbered, 0
        self._first_chunk, self._wearing_cuts, self._sent = first_chunk, wearing_cuts, 0
        self._header = ChunkHeader(
            machine=name,
            stream="bench",
            tool=f"{name}-T1",
            conditions=PROCESS.conditions,
            first_sample=0,
            time=START,
            sample_rate_hz=RATE_HZ,
            channels=CHANNELS,
            flutes=PROCESS.flutes,
        )

    def next_cut(self) -> list[SampleChunk]:
        self.cuts += 1
        signal, chunks = _signal(min(self.cuts, self._wearing_cuts), self.cut_s, self.numbered), []
        length = signal.shape[1]
        for start, stop in pairwise([0, *range(self._first_chunk, length, CHUNK), length]):
            first = self._sent + start
            fields = {"first_sample": first, "time": START + timedelta(seconds=first / RATE_HZ)}
            if self.numbered:
                fields |= {"cut": self.cuts, "end_of_cut": stop == length}
            chunks.append(SampleChunk(self._header.model_copy(update=fields), signal[:, start:stop]))
        self._sent += length
        return chunks

    def earlier_cuts(self, count: int) -> Iterator[MeasuredCut]:
        """So many numbered cuts from before its stream, as features, all alike and with no preview."""
        (cut,) = measure_cuts(Machine(self.name, self.cut_s, numbered=True).next_cut())
        self.cuts = count
        for number in range(1, count + 1):
            time = START - timedelta(seconds=(count + 1 - number) * self.cut_s)
            yield cut.model_copy(update={"stream": "earlier", "cut": number, "time": time, "preview": None})


def message(chunk: SampleChunk) -> Message:
    return Message(chunk.header.machine, encode_samples(chunk))


def send_cuts(kafka: KafkaSettings, machines: Iterable[Machine], cuts: int) -> int:
    """The machines cut side by side, so their chunks alternate. Returns how many chunks that makes."""
    count = 0

    def messages() -> Iterator[Message]:
        nonlocal count
        for _ in range(cuts):
            for moment in zip(*(machine.next_cut() for machine in machines), strict=True):
                count += len(moment)
                yield from map(message, moment)

    TopicWriter(kafka, "samples").write_batch(messages())
    return count


def send_when_due(kafka: KafkaSettings, due: list[tuple[float, SampleChunk]]) -> float:
    """Sends each chunk so many seconds after the start. Returns the start, by the monotonic clock."""
    due = sorted(due, key=lambda item: item[0], reverse=True)
    writer, started_s = TopicWriter(kafka, "samples"), time.monotonic()
    while due:
        time.sleep(max(started_s + due[-1][0] - time.monotonic(), 0))
        batch = []
        while due and started_s + due[-1][0] <= time.monotonic():
            batch.append(message(due.pop()[1]))
        writer.write_batch(batch)
    return started_s
