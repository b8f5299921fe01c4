"""Keeping one part of wearflow running: its processes are started, watched and stopped together."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from wearflow.errors import InputError
from wearflow_app.service.worker import NEEDS_A_PERSON, Job

_LOOK_S = 0.2
_STOP_S = 20.0
_SETTLED_S = 20.0
"""A part that has run this long did start. It is longer than a flow waits for a broker."""
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.2, 30.0
_MOST_FAILURES = 5
_KILLED = -9
# Left alone, glibc hands each chunk's pages back to the kernel, and faults them in again for the next.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(4 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}

log = logging.getLogger("wearflow")

Worker = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Part:
    """A flow or a service. Either function may raise `InputError`, which asks for a person."""

    name: str
    title: str
    """Its name in a sentence."""
    jobs: Callable[[], AbstractContextManager[list[Job]]]
    """One for each process. It is entered at every start, and left once they have ended."""
    must_restart: Callable[[], str | None] = lambda: None
    """Asked while it runs. Returns the reason."""


class Failure(NamedTuple):
    cause: str
    needs_a_person: bool = False
    backs_off: bool = True
    """False where the cause says nothing about whether the next start will work."""


def supervise(
    part: Part, stop: threading.Event, reasons: MutableMapping[str, str], give_up: bool = False
) -> bool:
    """Runs the part until `stop` is set or its work ends. Returns False if it gave up.

    While the part keeps failing, `reasons` has the cause under its name, and the log has it once.
    With `give_up`, it does so when a person is needed, or after several failures in a row.
    """
    failures = 0

    def settled() -> None:
        nonlocal failures
        failures = 0
        if reasons.pop(part.name, None):
            log.info("%s is running again", part.title)

    while (failure := _run_once(part, stop, settled)) and not stop.is_set():
        failures += failure.backs_off
        if give_up and (failure.needs_a_person or failures >= _MOST_FAILURES):
            log.error("%s", failure.cause)
            return False
        if not (failure.backs_off and (failure.needs_a_person or failures > 1)):
            log.warning("starting %s again: %s", part.title, failure.cause)
        elif reasons.get(part.name) != failure.cause:
            reasons[part.name] = failure.cause
            verdict = "needs a person" if failure.needs_a_person else "keeps failing"
            log.error("%s %s, and will be tried again: %s", part.title, verdict, failure.cause)
        if stop.wait(min(_FIRST_PAUSE_S * 2 ** min(failures, 10), _LONGEST_PAUSE_S)):
            break
    return True


def _run_once(part: Part, stop: threading.Event, settled: Callable[[], None]) -> Failure | None:
    try:
        with part.jobs() as jobs, _started(jobs) as workers:
            started_s = time.monotonic()
            while all(worker.poll() is None for worker in workers):
                if reason := part.must_restart():
                    return Failure(reason, backs_off=False)
                if time.monotonic() - started_s > _SETTLED_S:
                    settled()
                if stop.wait(_LOOK_S):
                    _ask_to_stop(part, workers)
                    return None
            if len(workers) > 1:
                time.sleep(0.3)  # the one that knows the cause may be the last to end
            return _failure([worker for worker in workers if worker.poll() is not None])
    except (InputError, OSError) as error:
        return Failure(str(error), needs_a_person=True)


@contextmanager
def _started(jobs: list[Job]) -> Iterator[list[Worker]]:
    with ExitStack() as ending:
        workers = []
        for job in jobs:
            command = [sys.executable, "-P", "-m", "wearflow_app.service.worker", json.dumps(job._asdict())]
            pipe, env = subprocess.PIPE, {**_MALLOC, **os.environ}
            worker = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, env=env)
            workers.append(ending.enter_context(worker))
            ending.callback(worker.kill)
        yield workers


def _failure(ended: list[Worker]) -> Failure | None:
    statuses = [worker.returncode for worker in ended]
    if not any(statuses):
        return None
    if _KILLED in statuses:
        return Failure("a process was killed", backs_off=False)
    worst = max(ended, key=lambda worker: (worker.returncode == NEEDS_A_PERSON, abs(worker.returncode)))
    try:
        said = worst.communicate(timeout=1)[0]
    except subprocess.TimeoutExpired as waiting:  # a process that a plug-in has forked holds the pipe
        said = waiting.output or b""
    cause = said.decode(errors="replace") or f"a process ended with status {worst.returncode}"
    return Failure(cause, worst.returncode == NEEDS_A_PERSON)


def _ask_to_stop(part: Part, workers: list[Worker]) -> None:
    for worker in workers:
        with suppress(OSError):
            assert worker.stdin
            worker.stdin.write(b"\n")
    end_s = time.monotonic() + _STOP_S
    try:
        for worker in workers:
            worker.wait(max(end_s - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        log.warning("%s did not stop in %g s; it will go on from what it last saved", part.title, _STOP_S)
