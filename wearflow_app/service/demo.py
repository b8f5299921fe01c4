"""A simulated shop through `acquire`'s stations, the three flows and the dashboard, in one process."""

import contextlib
import json
import logging
import os
import signal
import sys
import tempfile
import threading
import webbrowser
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from datetime import timedelta
from functools import partial
from pathlib import Path

from bytewax.dataflow import Dataflow
from bytewax.testing import run_main
from rich.live import Live

from connectors.acquire.service import keep_running
from connectors.memory import MemoryTopics
from connectors.simulator.files import write_image_dataset, write_program_dataset
from connectors.simulator.photos import render_microtool
from connectors.simulator.program import BRACKET
from flows.force import force_flow
from flows.image import image_flow
from flows.life import life_flow
from wearflow.datasets.images import open_image_dataset
from wearflow.errors import InputError
from wearflow.force import model as force_model
from wearflow.force.histories import load_histories
from wearflow.records.events import record_message
from wearflow.records.message import Rejection
from wearflow.settings.catalogue import ByToolType, life_rules, watch_rules
from wearflow.vision import model as image_model
from wearflow_app.dashboard import Board, serve
from wearflow_app.dashboard.board import TOPICS
from wearflow_app.service.demo_shop import SETTINGS, ShopFloor
from wearflow_app.terminal import output, tables

_ONE_EPOCH = timedelta(days=365)  # nothing is stored, and sources wait for each other at every epoch's end
_TRAINING_TOOLS = 3


def run_demo(seconds: float | None, port: int | None, browser: bool, as_json: bool) -> None:
    topics, board, stop = MemoryTopics(), Board(settings=SETTINGS, heartbeats=False), threading.Event()
    counts = _listen(topics, board, as_json)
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
        flows = _flows(topics, scratch)
        shop = ShopFloor(topics, scratch)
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
        work += [
            threads.submit(keep_running, i, stop) for station in shop.stations for i in station.instruments
        ]
        work.append(threads.submit(shop.pass_on_events, stop))
        board.link = "live"
        for failed in wait(work, seconds, FIRST_COMPLETED).done:
            failed.result()
    output.say(
        "Simulated {cuts} cuts and {inspections} photos, and raised {alerts} alerts.".format_map(counts)
    )


def _listen(topics: MemoryTopics, board: Board, as_json: bool) -> Counter[str]:
    """Feeds the dashboard and the terminal. Returns the count of each topic's messages, which goes on."""
    counts: Counter[str] = Counter()
    for topic in TOPICS:
        topics.listen(topic, partial(board.take, topic))
    for topic in ("cuts", "inspections", "alerts"):
        topics.listen(topic, partial(lambda name, _: counts.update([name]), topic))
    topics.listen("rejected", lambda value: output.say(Rejection.model_validate_json(value).reason))
    if as_json:
        topics.listen("wear", lambda value: output.print_json(json.loads(value)))
    return counts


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
    logging.getLogger("wearflow.columns").setLevel(logging.WARNING)  # the files are not the user's
    models = {}
    for pocket in BRACKET.pockets:
        write_program_dataset(scratch / pocket.tool_type, pocket, range(_TRAINING_TOOLS))
        models[pocket.tool_type] = force_model.train(load_histories(scratch / pocket.tool_type))
    write_image_dataset(scratch / "photos", render_microtool, tools=1, seed=0)
    signals, rules = ByToolType(None, models), life_rules(SETTINGS)
    # The paper's segmenter, because the default takes half a minute to train.
    photos = ByToolType(image_model.train(open_image_dataset(scratch / "photos"), "microtool", "otsu"))
    source, sink = topics.source, topics.sink
    force_ends = source("samples"), source("events"), sink("cuts"), sink("rejected")
    life_inputs = source("cuts"), source("inspections"), source("events")
    return [
        force_flow(
            signals, *force_ends, rules.keep_retired, alarms_out=sink("alarms"), rules=watch_rules(SETTINGS)
        ),
        image_flow({"microtool": photos}, source("frames"), sink("inspections"), sink("rejected")),
        life_flow(rules, *life_inputs, sink("wear"), sink("alerts"), sink("rejected"), source("alarms")),
    ]
