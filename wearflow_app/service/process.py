"""What every long-running command needs: a log, a way to be stopped, and no second copy of itself."""

import logging
import os
import re
import signal
import sys
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pythonjsonlogger.json import JsonFormatter

from wearflow.errors import InputError

_REPEAT_S = 30.0


class _Once(logging.Filter):
    """While a broker is away, librdkafka says the same thing hundreds of times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said: OrderedDict[str, float] = OrderedDict()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name != "wearflow.kafka":
            return True
        gist = re.sub(r"\[.*\]|\(after .*|\d+", "", record.getMessage())
        if record.created - self._said.get(gist, 0.0) < _REPEAT_S:
            return False
        self._said[gist] = record.created
        if len(self._said) > 100:
            self._said.popitem(last=False)
        return True


def start_logging(level: int = logging.INFO) -> None:
    """Lines for people on a terminal, else JSON. `WEARFLOW_LOG_FORMAT` (`text` or `json`) overrides that."""
    handler = logging.StreamHandler()
    if os.environ.get("WEARFLOW_LOG_FORMAT", "text" if sys.stderr.isatty() else "json") == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(
            JsonFormatter(["levelname", "name", "process", "message"], rename_fields=names, timestamp="time")
        )
    handler.addFilter(_Once())
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", handlers=[handler]
    )
    logging.getLogger("wearflow").setLevel(level)


def stop_event(seconds: float | None = None) -> threading.Event:
    """Set by Ctrl-C, by SIGTERM, by the closing of the terminal, or after `seconds`."""
    stop, numbers = threading.Event(), [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    for number in numbers:
        # From a thread, since the signal may strike while this one holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    if seconds:
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), stop.set)
        timer.daemon = True
        timer.start()
    return stop


@contextmanager
def only_one(state: Path, name: str, refusal: str, wait_s: float = 5.0) -> Iterator[None]:
    """Holds a lock in the state folder, which ends with this process. It waits for one that is stopping."""
    state.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(state / f"{name}.lock").acquire(timeout=wait_s)
    except Timeout:
        raise InputError(refusal) from None
    with lock:
        yield


def wait_for(stop: threading.Event) -> None:
    """In short waits, since on Windows Ctrl-C does not end one."""
    while not stop.wait(0.5):
        pass
