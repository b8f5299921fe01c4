"""Running a flow on Kafka, with recovery set up."""

import importlib
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main
from filelock import FileLock, Timeout

from wearflow.errors import InputError
from wearflow.settings import Settings
from wearflow_app.process import start_logging

SNAPSHOT_INTERVAL = timedelta(seconds=2)
"""Bytewax takes no snapshot when it is stopped, so a restart repeats this much work."""

log = logging.getLogger("wearflow")


def run_flow(name: str, settings: Settings, state: Path | None) -> None:
    start_logging()
    flow = importlib.import_module(f"flows.{name}").flow(settings)
    with recovery(state, name) as config:
        log.info("the %s flow is running on %s", name, settings.kafka.bootstrap_servers)
        cli_main(flow, epoch_interval=SNAPSHOT_INTERVAL, recovery_config=config)


@contextmanager
def recovery(state: Path | None, name: str) -> Iterator[RecoveryConfig | None]:
    """Each flow has its own folder under `state`, and one process may use it at a time."""
    if state is None:
        yield None
        return
    state.mkdir(parents=True, exist_ok=True)
    folder = state / name
    try:
        lock = FileLock(state / f"{name}.lock").acquire(timeout=5)
    except Timeout:
        raise InputError(f"{folder} is in use by another `wearflow run {name}`") from None
    with lock:
        if not any(folder.glob("part-*.sqlite3")):
            _create(folder)
        yield RecoveryConfig(folder)


def _create(folder: Path) -> None:
    """Built aside and renamed, so that a kill on the way leaves no half-made state."""
    draft = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)  # snapshots are pickles: whoever can write them can run code
    init_db_dir(draft, 1)
    if folder.exists():
        folder.rmdir()
    draft.rename(folder)
