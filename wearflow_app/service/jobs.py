"""The work of each part, inside its worker. Each loads its own libraries only."""

import gc
import importlib
import logging
import pkgutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path

from connectors.topics import STOPPING, TopicsError, TopicsRefusal, open_topics
from wearflow.errors import InputError
from wearflow.settings import Settings, load_settings
from wearflow_app.service.process import start_logging
from wearflow_app.service.runner import disk_full
from wearflow_app.service.worker import Job

_SERVICES = {
    "acquire": "connectors.acquire.service:acquire",
    "outputs": "wearflow_app.outputs.service:run_outputs",
    "learn": "wearflow_app.learning.service:run_learning",
}
"""Each takes the settings, and the event that stops it."""

log = logging.getLogger("wearflow")


def do_job(job: Job) -> tuple[str, bool] | None:
    """Runs until it is stopped or done. After a failure: its cause, and whether that needs a person."""
    start_logging(job.log_level)
    try:
        settings = load_settings(Path(job.config) if job.config else None)
        settings = settings.model_copy(update={"metrics_port": job.metrics_port})
        if job.part in _SERVICES:
            pkgutil.resolve_name(_SERVICES[job.part])(settings, STOPPING)
        else:
            _run_flow(job, settings)
    except BaseException as error:  # Bytewax's panics are not Exceptions
        cause: BaseException | None = error
        while cause and not isinstance(cause, InputError | PermissionError):
            cause = cause.__cause__
        if cause is None and "DiskFull" in str(error):  # SQLite's word, in a panic
            cause = disk_full(Path(job.state))
        if cause is None:
            log.exception("%s failed", job.part)
            return f"an unexpected {type(error).__name__}, whose traceback is in the messages", False
        return str(cause), isinstance(cause, TopicsRefusal) or not isinstance(cause, TopicsError)
    return None


def _run_flow(job: Job, settings: Settings) -> None:
    from bytewax.recovery import RecoveryConfig
    from bytewax.run import cli_main

    models = tuple(map(Path, job.models)) or settings.models
    settings = settings.model_copy(update={"models": models, "state": Path(job.state).parent})
    flow = importlib.import_module(f"flows.{job.part}").flow(settings)
    log.info("the %s flow is running on %s", job.part, open_topics(settings).where)
    gc.freeze()  # modules and models stay for good, so the collector need not walk them
    gc.set_threshold(20_000)  # one batch makes thousands of objects, and frees them without it
    in_threads = job.addresses or job.threads > 1
    with _main_thread_resting() if in_threads and sys.platform != "win32" else nullcontext():
        cli_main(
            flow,
            workers_per_process=job.threads,
            process_id=job.process if job.addresses else None,
            addresses=list(job.addresses) or None,
            epoch_interval=timedelta(seconds=settings.snapshot_interval_s),
            recovery_config=RecoveryConfig(Path(job.state)),
        )


@contextmanager
def _main_thread_resting() -> Iterator[None]:
    """In a cluster it only looks for signals, but takes Python's lock from the workers every millisecond
    to do so, which costs a tenth of their speed. Between two naps it sees whether they have ended."""

    def nap(*_: object) -> None:
        time.sleep(0.1)
        signal.setitimer(signal.ITIMER_REAL, 0.003)

    signal.signal(signal.SIGALRM, nap)
    signal.siginterrupt(signal.SIGALRM, False)
    signal.setitimer(signal.ITIMER_REAL, 1)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
