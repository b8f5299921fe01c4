"""A flow as a local cluster: recovery is set up, and the processes are restarted together."""

import json
import logging
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from bytewax.recovery import init_db_dir
from filelock import FileLock, Timeout

from connectors.topics import open_topics
from wearflow.errors import InputError
from wearflow.settings import Settings

NEEDS_A_PERSON = 2
"""A worker's exit status when starting it again cannot help."""
_STOP_S = 20.0
_QUICK_FAILURES = 5
_QUICK_S = 15.0
_CLOCK_STEP_S = 5.0
_ROOM_BYTES = 1 << 20
# Left alone, glibc hands each chunk's pages back to the kernel, and faults them in again for the next.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(4 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}

log = logging.getLogger("wearflow")


def run_flow(job: dict[str, Any], settings: Settings, processes: int, stop: threading.Event) -> int:
    """Returns the exit status."""
    open_topics(settings).require_flow_access(job["flow"])
    with state_folder(settings.state, job["flow"]) as folder:
        job = {**job, "state": str(folder), "models": list(map(str, settings.models))}
        quick_failures = 0
        while True:
            started_s = time.monotonic()
            statuses = _run_cluster(job, processes, settings.metrics_port, stop)
            # A worker that someone killed says nothing about whether the next will start.
            quick = time.monotonic() - started_s < _QUICK_S and min(statuses, default=0) > 0
            quick_failures = quick_failures + 1 if quick else 0
            if stop.is_set():
                return 0
            if NEEDS_A_PERSON in statuses or quick_failures >= _QUICK_FAILURES:
                return 1
            log.warning("a process of the %s flow ended; starting them all again", job["flow"])
            if stop.wait(0.2 + quick_failures):
                return 0


def _run_cluster(
    job: dict[str, Any], processes: int, metrics_port: int | None, stop: threading.Event
) -> list[int]:
    """Until one process ends or `stop` is set. Returns the statuses of those that ended by themselves."""
    addresses = [f"127.0.0.1:{port}" for port in free_ports(processes)] if processes > 1 else []
    workers = []
    try:
        for index in range(processes):
            own = {
                **job,
                "process": index,
                "addresses": addresses,
                "metrics_port": metrics_port and metrics_port + index,
            }
            command = [sys.executable, "-P", "-m", "wearflow_app.service.worker", json.dumps(own)]
            env = {**_MALLOC, **os.environ}
            workers.append(subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, env=env))
        clock_s = _clock_offset_s()
        while all(worker.poll() is None for worker in workers):
            # Bytewax times its polls by the wall clock, so it would sleep until that had caught up again.
            if clock_s - (clock_s := _clock_offset_s()) > _CLOCK_STEP_S:
                log.warning("this computer's clock was put back")
                break
            _require_room(Path(job["state"]))
            if stop.wait(0.1):
                _ask_to_stop(workers)
                break
        time.sleep(0 if stop.is_set() else 0.3)  # the one that knows the cause may be the last to end
        return [worker.returncode for worker in workers if worker.poll() is not None]
    finally:
        for worker in workers:
            worker.kill()
            worker.communicate()


def _clock_offset_s() -> float:
    return time.time() - time.monotonic()


def _ask_to_stop(workers: list["subprocess.Popen[bytes]"]) -> None:
    for worker in workers:
        with suppress(OSError):
            assert worker.stdin
            worker.stdin.write(b"\n")
    end_s = time.monotonic() + _STOP_S
    try:
        for worker in workers:
            worker.wait(max(end_s - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        log.warning("no clean stop in %g s; the next start goes on from the last snapshot", _STOP_S)


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@contextmanager
def state_folder(state: Path, name: str) -> Iterator[Path]:
    """Each flow has its own folder under `state`, and one `wearflow run` may use it at a time."""
    state.mkdir(parents=True, exist_ok=True)
    _require_room(state)
    folder = state / name
    try:
        lock = FileLock(state / f"{name}.lock").acquire(timeout=5)
    except Timeout:
        raise InputError(f"{folder} is in use by another `wearflow run {name}`") from None
    with lock:
        if not any(folder.glob("part-*.sqlite3")):
            _create(folder)
        yield folder


def _require_room(state: Path) -> None:
    """Bytewax panics where it cannot write."""
    if shutil.disk_usage(state).free < _ROOM_BYTES:
        raise disk_full(state)


def disk_full(state: Path) -> InputError:
    return InputError(
        f"{state}: the disk is full, so the flow cannot save its state. Make room, or move the folder and "
        "set `state`; the next start goes on from the last snapshot"
    )


def _create(folder: Path) -> None:
    """Built aside and renamed, so that a kill on the way leaves no half-made state."""
    draft = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)  # snapshots are pickles: whoever can write them can run code
    init_db_dir(draft, 1)
    if folder.exists():
        folder.rmdir()
    draft.rename(folder)
