"""Background threads that are started again when they fail, and fail the health check meanwhile."""

import logging
import threading
import time
from collections.abc import Callable

from wearflow import metrics
from wearflow.errors import explain

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 10.0

log = logging.getLogger("wearflow")


def start_restarting(name: str, work: Callable[[], None], stop: threading.Event) -> threading.Thread:
    """`run_restarting`, in a thread of its own."""
    metrics.mark_down(name)
    thread = threading.Thread(target=run_restarting, args=(name, work, stop), name=name, daemon=True)
    thread.start()
    return thread


def run_restarting(name: str, work: Callable[[], None], stop: threading.Event) -> None:
    """Calls `work` until it returns, or fails once `stop` is set.

    After each end, the health check has `name` as down until `work` calls `metrics.mark_up(name, ...)`.
    """
    pause_s, logged = _FIRST_PAUSE_S, ""
    while True:
        started_s = time.monotonic()
        try:
            work()
            return
        except (Exception, SystemExit) as error:  # a plug-in may call sys.exit
            cause = explain(error) if isinstance(error, ValueError | OSError) else repr(error)
            worked_s = metrics.last_up_s(name) - started_s
            if cause != logged or worked_s >= 0:
                log.error("%s failed, and will be tried again: %s", name, logged := cause)
            if worked_s > pause_s:
                pause_s = _FIRST_PAUSE_S
        finally:
            metrics.mark_down(name)
        if stop.wait(pause_s):
            return
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
