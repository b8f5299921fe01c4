"""One process of a flow, as `wearflow run` starts it.

Its standard input is a pipe from the supervisor: a line asks it to stop, and the end means that the
supervisor is gone.
"""

import gc
import importlib
import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any

from bytewax.recovery import RecoveryConfig
from bytewax.run import cli_main

from connectors.topics import STOPPING, TopicsError, TopicsRefusal, open_topics
from wearflow.errors import InputError
from wearflow.settings import load_settings
from wearflow_app.service.process import start_logging
from wearflow_app.service.runner import NEEDS_A_PERSON, disk_full

log = logging.getLogger("wearflow")


def main(job: dict[str, Any]) -> int:
    # If one process stopped reading on its own, the rest would go on without its partitions.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    follow_supervisor()
    start_logging()
    try:
        settings = load_settings(job["config"] and Path(job["config"]))
        models = tuple(map(Path, job["models"]))
        settings = settings.model_copy(update={"models": models, "metrics_port": job["metrics_port"]})
        flow = importlib.import_module(f"flows.{job['flow']}").flow(settings)
        log.info("the %s flow is running on %s", job["flow"], open_topics(settings).where)
        gc.freeze()  # modules and models stay for good, so the collector need not walk them
        gc.set_threshold(20_000)  # one batch makes thousands of objects, and frees them without it
        in_threads = job["addresses"] or job["workers"] > 1
        with _main_thread_resting() if in_threads and sys.platform != "win32" else nullcontext():
            cli_main(
                flow,
                workers_per_process=job["workers"],
                process_id=job["process"] if job["addresses"] else None,
                addresses=job["addresses"] or None,
                epoch_interval=timedelta(seconds=settings.snapshot_interval_s),
                recovery_config=RecoveryConfig(Path(job["state"])),
            )
    except BaseException as error:  # Bytewax's panics are not Exceptions
        cause: BaseException | None = error
        while cause and not isinstance(cause, InputError):
            cause = cause.__cause__
        if cause is None and "DiskFull" in str(error):  # SQLite's word, in a panic
            cause = disk_full(Path(job["state"]))
        log.error("%s", cause or "the flow failed", exc_info=cause is None)
        passing = cause is None or (isinstance(cause, TopicsError) and not isinstance(cause, TopicsRefusal))
        return 1 if passing else NEEDS_A_PERSON
    return 0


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


def follow_supervisor() -> None:
    """Waits on a copy of the pipe, and leaves the null device as standard input. On Windows, a read that
    blocks on standard input itself hangs the loading of any library that looks at it, as SciPy's do."""
    pipe = os.dup(0)
    with open(os.devnull, "rb") as null:  # noqa: PTH123
        os.dup2(null.fileno(), 0)
    threading.Thread(target=_await_stop, args=(pipe,), daemon=True).start()


def _await_stop(pipe: int) -> None:
    while os.read(pipe, 1):
        STOPPING.set()
    os._exit(1)


if __name__ == "__main__":
    os._exit(main(json.loads(sys.argv[1])))  # at once: client threads may be waiting on a lost broker
