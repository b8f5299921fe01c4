"""`wearflow up` on a simulated shop, in a temporary folder."""

import json
import logging
import os
import tempfile
import threading
from contextlib import closing, suppress
from importlib.resources import files
from pathlib import Path

from connectors.simulator.files import write_image_dataset
from connectors.simulator.photos import render_microtool
from connectors.topics import open_topics
from wearflow.datasets.images import open_image_dataset
from wearflow.settings import Settings, load_settings
from wearflow.vision import model as image_model
from wearflow_app.service.page import Page
from wearflow_app.service.process import start_logging, stop_event
from wearflow_app.service.up import run_up
from wearflow_app.terminal import output


def run_demo(seconds: float | None, port: int | None, browser: bool, as_json: bool) -> None:
    # They would override the shop's settings, and send its simulated data to the user's own log or phone.
    for name in [name for name in os.environ if name.upper().startswith("WEARFLOW_")]:
        del os.environ[name]
    os.environ["WEARFLOW_LOG_FORMAT"] = "text"
    start_logging(logging.WARNING)
    logging.getLogger("wearflow.columns").setLevel(logging.WARNING)  # the files are not the user's
    stop = stop_event()
    with tempfile.TemporaryDirectory(prefix="wearflow-demo-") as folder:
        output.say("Setting up a simulated shop. The first run also compiles kernels, which takes a minute.")
        config = _write_shop(Path(folder))
        output.say(f'Other commands reach it with --config "{config}". Ctrl-C ends and removes it.')
        if stop.is_set():
            return
        settings, stop = load_settings(config), stop_event(seconds)
        printer = threading.Thread(target=_print_records, args=(settings, stop))
        if as_json:
            printer.start()
        page = Page(or_free_port=True) if port is None else Page(port=port)
        page = page._replace(banner="Simulated shop", say=output.say)
        try:
            run_up(config, settings, page, browser, stop)
        finally:
            stop.set()
            if as_json:
                printer.join()


def _write_shop(folder: Path) -> Path:
    """Its force models are learned as it runs. Returns the settings file."""
    write_image_dataset(folder / "photos", render_microtool, tools=1, seed=0)
    # The paper's segmenter, because the default takes half a minute to train.
    model = image_model.train(open_image_dataset(folder / "photos"), "microtool", "otsu")
    model.save(folder / "microtool.model")
    (config := folder / "wearflow.toml").write_bytes(files("wearflow_app").joinpath("demo.toml").read_bytes())
    return config


def _print_records(settings: Settings, stop: threading.Event) -> None:
    """The demo ends with its reader, as in `| head`."""
    try:
        with closing(open_topics(settings).follower(["wear"])) as follower, suppress(BrokenPipeError):
            while not stop.is_set():
                for _, value in follower.poll():
                    output.print_json(json.loads(value))
    finally:
        stop.set()
