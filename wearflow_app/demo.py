"""A simulated shop through the real flows, in one process."""

import contextlib
import heapq
import math
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bytewax.testing import run_main
from rich.live import Live
from rich.table import Table

from connectors.datasets import sample_message
from connectors.memory import MemorySink, MemorySource
from connectors.simulator.files import write_force_dataset
from connectors.simulator.milling import Process, SimulatedTool
from connectors.simulator.shop import SimulatedMachine
from flows.force import force_flow
from flows.life import life_flow
from wearflow.catalogue import ByToolType, LifeRules
from wearflow.force.histories import load_histories
from wearflow.force.model import ForceModel, train
from wearflow.records.message import Message, Rejection
from wearflow.records.results import WearRecord
from wearflow.records.samples import ChunkHeader, SampleChunk
from wearflow_app import output, tables

PROCESS = Process()
MACHINES = {f"mill-{n}": SimulatedMachine(f"mill-{n}", PROCESS, datetime.now(UTC)) for n in (1, 2, 3, 4)}
SPEED = 3.0
"""Simulated seconds in a real one."""


def run_demo(seconds: float | None, as_json: bool) -> None:
    output.say("Training on four simulated tools. The first run also compiles the kernels.")
    models = ByToolType(_train())
    latest: dict[str | None, WearRecord] = {}
    counted = 0

    def show(message: Message) -> None:
        nonlocal counted
        record = WearRecord.model_validate_json(message.value)
        latest[record.machine], counted = record, counted + 1
        if as_json:
            output.print_json(record.model_dump(mode="json"))

    stop = threading.Event()
    cuts: deque[Message] = deque()
    rejected = MemorySink[Message](
        lambda message: output.say(Rejection.model_validate_json(message.value).reason)
    )
    samples = MemorySource("samples", _paced_samples(stop))
    with ThreadPoolExecutor() as threads, contextlib.ExitStack() as screen:
        events, photos = MemorySource("events", ()), MemorySource("inspections", ())
        force = threads.submit(
            run_main, force_flow(models, samples, events, MemorySink(cuts.append), rejected)
        )
        cuts_in, events = MemorySource("cuts", _drain(cuts, force)), MemorySource("events", ())
        life = threads.submit(
            run_main,
            life_flow(LifeRules(), cuts_in, photos, events, MemorySink(show), MemorySink(id), rejected),
        )
        if not as_json:
            screen.enter_context(
                Live(console=output.console, get_renderable=lambda: _table(list(latest.values())))
            )
        end_s = time.monotonic() + (seconds or math.inf)
        try:
            with contextlib.suppress(KeyboardInterrupt):
                while time.monotonic() < end_s and not life.done():
                    time.sleep(0.05)
        finally:
            stop.set()
        force.result(), life.result()
    samples.raise_error()
    output.say(f"Estimated {counted} simulated cuts on {len(latest)} machines, with no broker.")


def _train() -> ForceModel:
    tools = [SimulatedTool(f"sim-{seed}", PROCESS, seed) for seed in range(4)]
    with tempfile.TemporaryDirectory() as scratch:
        write_force_dataset(Path(scratch), PROCESS, tools, lambda done, total: None)
        return train(load_histories(Path(scratch)))


def _paced_samples(stop: threading.Event) -> Iterator[Message | None]:
    start = datetime.now(UTC)
    streams = [_chunks(machine, start) for machine in MACHINES.values()]
    for chunk in heapq.merge(*streams, key=lambda chunk: chunk.header.time):
        while chunk.header.time - start > (datetime.now(UTC) - start) * SPEED:
            yield None
        if stop.is_set():
            return
        yield sample_message(chunk)


def _chunks(machine: SimulatedMachine, start: datetime) -> Iterator[SampleChunk]:
    first_sample = 0
    for samples in machine.blocks():
        elapsed = timedelta(seconds=first_sample / PROCESS.sample_rate_hz)
        header = ChunkHeader(
            machine=machine.name,
            stream="demo",
            tool=machine.tool(machine.at(machine.start + elapsed)[0]).name,
            conditions=PROCESS.conditions,
            first_sample=first_sample,
            time=start + elapsed,
            sample_rate_hz=PROCESS.sample_rate_hz,
            channels=PROCESS.channels,
            flutes=PROCESS.flutes,
        )
        first_sample += samples.shape[1]
        yield SampleChunk(header, samples)


def _drain(topic: deque[Message], writer: Future[None]) -> Iterator[Message | None]:
    while not writer.done() or topic:
        yield topic.popleft() if topic else None


def _table(records: list[WearRecord]) -> Table:
    true_um = {
        record.tool: float(
            MACHINES[str(record.machine)]
            .tool(int(record.tool.rpartition("-")[2]) - 1)
            .wear_um(record.cut)
            .max()
        )
        for record in records
    }
    return tables.shop_table(sorted(records, key=lambda record: record.tool), true_um)
