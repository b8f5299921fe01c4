"""What every long-running command needs: a log, and a way to be stopped."""

import logging
import signal
import threading


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("wearflow").setLevel(logging.INFO)


def stop_event(seconds: float | None = None) -> threading.Event:
    """Set by Ctrl-C, by SIGTERM, or after `seconds`."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if seconds:
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), stop.set)
        timer.daemon = True
        timer.start()
    return stop
