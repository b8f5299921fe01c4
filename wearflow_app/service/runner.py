"""A flow as a part to supervise: its state folder, and a job for each process of its cluster."""

import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wearflow.errors import InputError
from wearflow_app.service.process import only_one
from wearflow_app.service.supervisor import Part
from wearflow_app.service.worker import Job

_CLOCK_STEP_S = 5.0
_ROOM_BYTES = 1 << 20


def flow_part(job: Job, state: Path, processes: int = 1) -> Part:
    """Process i serves its metrics on the job's port plus i."""
    clock_s = 0.0

    @contextmanager
    def jobs() -> Iterator[list[Job]]:
        nonlocal clock_s
        with state_folder(state, job.part) as folder:
            addresses = tuple(f"127.0.0.1:{port}" for port in free_ports(processes)) if processes > 1 else ()
            shared, clock_s = job._replace(state=str(folder), addresses=addresses), _clock_offset_s()
            yield [
                shared._replace(process=index, metrics_port=job.metrics_port and job.metrics_port + index)
                for index in range(processes)
            ]

    def must_restart() -> str | None:
        nonlocal clock_s
        _require_room(state)
        # Bytewax times its polls by the wall clock, so it would sleep until that had caught up again.
        put_back = clock_s - (clock_s := _clock_offset_s()) > _CLOCK_STEP_S
        return "this computer's clock was put back" if put_back else None

    return Part(job.part, f"the {job.part} flow", jobs, must_restart)


def _clock_offset_s() -> float:
    return time.time() - time.monotonic()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@contextmanager
def state_folder(state: Path, name: str) -> Iterator[Path]:
    """Each flow has its own folder under `state`, and one supervisor may use it at a time."""
    state.mkdir(parents=True, exist_ok=True)
    _require_room(state)
    folder = state / name
    with only_one(state, name, f"{folder} is in use by another `wearflow run {name}` or `wearflow up`"):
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
    from bytewax.recovery import init_db_dir

    draft = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)  # snapshots are pickles: whoever can write them can run code
    init_db_dir(draft, 1)
    if folder.exists():
        folder.rmdir()
    draft.rename(folder)
