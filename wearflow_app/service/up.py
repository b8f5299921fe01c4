"""All that the settings describe: each part in a supervised process, and the dashboard in this one."""

import logging
import os
import sys
import threading
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

from connectors.topics import open_topics
from wearflow.errors import InputError
from wearflow.settings import Settings
from wearflow.storage.modelfile import read_model
from wearflow_app.service.page import Page, serve_page
from wearflow_app.service.process import only_one, wait_for
from wearflow_app.service.runner import flow_part
from wearflow_app.service.supervisor import Part, supervise
from wearflow_app.service.worker import Job

FLOWS = ("force", "image", "life")
PARTS = (*FLOWS, "acquire", "outputs", "learn")
"""In the order of their metrics ports, which stay the same whichever of them run."""

log = logging.getLogger("wearflow")


def run_up(config: Path | None, settings: Settings, page: Page, browser: bool, stop: threading.Event) -> None:
    """Runs until `stop` is set. `settings` are those of `config`, which each part reads when it starts."""
    parts = [_part(name, config, settings) for name in needed_parts(settings)]
    reasons: dict[str, str] = {}
    with (
        only_one(settings.state, "up", f"another `wearflow up` is running on {settings.state}", wait_s=1),
        serve_page(settings, page, stop, reasons) as url,
        ThreadPoolExecutor(len(parts)) as threads,
    ):
        log.info("starting %s", ", ".join(part.title for part in parts))
        supervisors = [threads.submit(_supervise_or_stop_all, part, stop, reasons) for part in parts]
        if browser:
            _open_browser(url)
        wait_for(stop)
        log.info("stopping")
    for supervisor in supervisors:
        supervisor.result()
    if settings.log:  # its last user folds the write-ahead file in, which leaves one file to back up
        with suppress(InputError):  # the parts have said what is wrong with it
            open_topics(settings).send("heartbeats")


def _supervise_or_stop_all(part: Part, stop: threading.Event, reasons: dict[str, str]) -> None:
    """A fault of the supervisor's own ends `up`, or the part would stay down with nobody told."""
    try:
        supervise(part, stop, reasons)
    except BaseException:
        stop.set()
        raise


def needed_parts(settings: Settings) -> list[str]:
    """The force flow always runs, as any program may publish samples, and they need no model."""
    machines = settings.machines.values()
    needed = {
        "image": any(machine.cameras for machine in machines) or _names_a_photo_model(settings),
        "acquire": any(machine.daq or machine.cameras or machine.control for machine in machines),
        "outputs": bool(settings.outputs or settings.notify),
        "learn": settings.learn,
    }
    return [name for name in PARTS if needed.get(name, True)]


def _names_a_photo_model(settings: Settings) -> bool:
    paths = {*settings.models, *(path for kind in settings.tool_types.values() for path in kind.models)}
    try:
        return any(read_model(path).kind != "force" for path in paths)
    except InputError:  # it may be one, once it is mended
        return True


def _part(name: str, config: Path | None, settings: Settings) -> Part:
    port = settings.metrics_port and settings.metrics_port + PARTS.index(name)
    job = Job(name, str(config) if config else None, port, log.getEffectiveLevel())
    return flow_part(job, settings.state) if name in FLOWS else Part(name, name, lambda: nullcontext([job]))


def _open_browser(url: str) -> None:
    """With no display, Python would start a text browser in this terminal."""
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
