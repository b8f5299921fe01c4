"""A simulated shop through `acquire`'s stations, the three flows and the dashboard, in one process."""

import contextlib
import os
import signal
import sys
import tempfile
import threading
import webbrowser
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from bytewax.dataflow import Dataflow
from bytewax.testing import run_main
from rich.live import Live

from connectors.acquire.service import Station, keep_running
from connectors.memory import MemoryTopics
from connectors.simulator.files import write_force_dataset, write_image_dataset
from connectors.simulator.instruments import PIXEL_SIZE_UM
from connectors.simulator.milling import Process, SimulatedTool
from connectors.simulator.photos import render_microtool
from flows.force import force_flow
from flows.image import image_flow
from flows.life import life_flow
from wearflow.datasets.images import open_image_dataset
from wearflow.errors import InputError
from wearflow.force import model as force_model
from wearflow.force.histories import load_histories
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.message import Rejection
from wearflow.records.results import WearRecord
from wearflow.settings.catalogue import ByToolType, LifeRules
from wearflow.settings.machines import Machine
from wearflow.vision import model as image_model
from wearflow_app.dashboard import Board, serve
from wearflow_app.dashboard.board import TOPICS
from wearflow_app.terminal import output, tables

_ONE_EPOCH = timedelta(days=365)  # nothing is stored, and sources wait for each other at every epoch's end
_HEAD_STARTS_S = (82, 8, 55, 30, 68)
"""How long each machine has been cutting already, so that there is something to see at once."""
_RULES = LifeRules(ByToolType(180.0), keep_retired=timedelta(minutes=1))
_MACHINE = Machine.model_validate(
    {
        "flutes": Process.flutes,
        "daq": {"driver": "simulator"},
        "control": {"driver": "simulator"},
        "cameras": [
            {"driver": "simulator", "kind": "microtool", "pixel_size_um": PIXEL_SIZE_UM, "every_s": 20}
        ],
    }
)


def run_demo(seconds: float | None, port: int | None, browser: bool, as_json: bool) -> None:
    topics, board, stop = MemoryTopics(), Board(), threading.Event()
    shop = _Shop(topics, as_json)
    for topic in TOPICS:
        topics.listen(topic, partial(board.take, topic))
    board.link = "catching_up"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as running, contextlib.suppress(KeyboardInterrupt):
        url = running.enter_context(_dashboard(board, topics, port))
        output.say(
            f"The dashboard is at {url}\nTraining on simulated tools; the first run also compiles kernels."
        )
        if browser and (sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        scratch = Path(running.enter_context(tempfile.TemporaryDirectory()))
        flows, now = _flows(topics, scratch), datetime.now(UTC)
        stations = [
            Station(f"mill-{n}", _MACHINE, scratch, topics.put, now - timedelta(seconds=head_start_s))
            for n, head_start_s in enumerate(_HEAD_STARTS_S, 1)
        ]
        if not as_json:
            if not output.console.is_terminal:  # there Live leaves its last line open
                running.callback(output.console.line)
            running.enter_context(
                Live(console=output.console, get_renderable=lambda: tables.shop_table(shop.tools))
            )
        threads = running.enter_context(ThreadPoolExecutor(32))
        running.callback(topics.close)
        running.callback(stop.set)
        work = [threads.submit(run_main, flow, epoch_interval=_ONE_EPOCH) for flow in flows]
        work += [threads.submit(keep_running, i, stop) for station in stations for i in station.instruments]
        board.link = "live"
        for failed in wait(work, seconds, FIRST_COMPLETED).done:
            failed.result()
    output.say("Simulated {cut} cuts and {photo} photos, and raised {alert} alerts.".format_map(shop.counts))


class _Shop:
    """Keeps the terminal's table, and retires a tool when the next is mounted, as an operator would."""

    def __init__(self, topics: MemoryTopics, as_json: bool) -> None:
        self._topics, self._as_json = topics, as_json
        self._latest: dict[str | None, WearRecord] = {}
        self._mounted: dict[str | None, str] = {}
        self.counts: Counter[str] = Counter()
        topics.listen("wear", self._hear_record)
        topics.listen("events", self._hear_event)
        topics.listen("alerts", lambda _: self.counts.update(["alert"]))
        topics.listen("cuts", lambda _: self.counts.update(["cut"]))
        topics.listen("inspections", lambda _: self.counts.update(["photo"]))
        topics.listen("rejected", lambda value: output.say(Rejection.model_validate_json(value).reason))

    @property
    def tools(self) -> list[WearRecord]:
        return sorted(self._latest.copy().values(), key=lambda record: record.tool)

    def _hear_record(self, value: bytes) -> None:
        record = WearRecord.model_validate_json(value)
        if self._mounted.get(record.machine) == record.tool:
            self._latest[record.machine] = record
        if self._as_json:
            output.print_json(record.model_dump(mode="json"))

    def _hear_event(self, value: bytes) -> None:
        event = ToolEvent.model_validate_json(value)
        if event.kind == "mounted" and event.tool.startswith(f"{event.machine}-"):
            worn, self._mounted[event.machine] = self._mounted.get(event.machine), event.tool
            if worn and worn != event.tool:
                self._topics.put(
                    "events", [record_message(ToolEvent(kind="retired", tool=worn, time=event.time))]
                )


@contextlib.contextmanager
def _dashboard(board: Board, topics: MemoryTopics, port: int | None) -> Iterator[str]:
    page = partial(
        serve, board, lambda event: topics.put("events", [record_message(event)]), banner="Simulated shop"
    )
    with contextlib.ExitStack() as serving:
        try:
            url = serving.enter_context(page() if port is None else page(port=port))
        except InputError:
            if port is not None:
                raise
            url = serving.enter_context(page(port=0))
        yield url


def _flows(topics: MemoryTopics, scratch: Path) -> list[Dataflow]:
    tools = [SimulatedTool(f"sim-{seed}", Process(), seed) for seed in range(4)]
    write_force_dataset(scratch / "force", Process(), tools, lambda done, total: None)
    write_image_dataset(scratch / "photos", render_microtool, tools=1, seed=0)
    signals = ByToolType(force_model.train(load_histories(scratch / "force")))
    # The paper's segmenter, because the default takes half a minute to train.
    photos = ByToolType(image_model.train(open_image_dataset(scratch / "photos"), "microtool", "otsu"))
    source, sink = topics.source, topics.sink
    life_inputs = source("cuts"), source("inspections"), source("events")
    return [
        force_flow(
            signals, source("samples"), source("events"), sink("cuts"), sink("rejected"), _RULES.keep_retired
        ),
        image_flow({"microtool": photos}, source("frames"), sink("inspections"), sink("rejected")),
        life_flow(_RULES, *life_inputs, sink("wear"), sink("alerts"), sink("rejected")),
    ]
