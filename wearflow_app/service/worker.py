"""One process of a supervised part.

Its standard input is a pipe from the supervisor: a line asks it to stop, and the end means that the
supervisor is gone. Its standard output takes the cause of a failure back.
"""

import json
import logging
import os
import signal
import sys
import threading
from typing import NamedTuple

NEEDS_A_PERSON = 2
"""The exit status when starting again cannot help until something is mended."""
_LONGEST_CAUSE = 1000  # it must fit the pipe, which is read only after the end


class Job(NamedTuple):
    """What a worker is told, beyond the settings file."""

    part: str
    config: str | None
    metrics_port: int | None
    log_level: int = logging.INFO
    models: tuple[str, ...] = ()
    """This and the rest are for a flow. These take the place of the settings' `models`."""
    state: str = ""
    threads: int = 1
    process: int = 0
    addresses: tuple[str, ...] = ()
    """Of every process of a cluster."""


def main(job: Job) -> int:
    # If one process stopped reading on its own, the rest would go on without its partitions.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    to_supervisor = os.dup(1)
    os.dup2(2, 1)  # a plug-in may print

    # Only now, so that Ctrl-C does not find it in the middle of its imports.
    from connectors.topics import STOPPING
    from wearflow_app.service.jobs import do_job

    follow_supervisor(STOPPING)
    if failure := do_job(job):
        cause, needs_a_person = failure
        os.write(to_supervisor, cause[:_LONGEST_CAUSE].encode(errors="replace"))
        return NEEDS_A_PERSON if needs_a_person else 1
    return 0


def follow_supervisor(stop: threading.Event) -> None:
    """Waits on a copy of the pipe, and leaves the null device as standard input. On Windows, a read that
    blocks on standard input itself hangs the loading of any library that looks at it, as SciPy's do."""
    pipe = os.dup(0)
    with open(os.devnull, "rb") as null:  # noqa: PTH123
        os.dup2(null.fileno(), 0)
    threading.Thread(target=_await_stop, args=(pipe, stop), daemon=True).start()


def _await_stop(pipe: int, stop: threading.Event) -> None:
    while os.read(pipe, 1):
        stop.set()
    os._exit(1)  # at once: the next supervisor may already want its files


if __name__ == "__main__":
    status = main(Job(**json.loads(sys.argv[1])))
    sys.stdout.flush()
    os._exit(status)  # client threads may be waiting on a lost broker
