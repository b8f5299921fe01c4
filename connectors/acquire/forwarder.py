"""From the spool to the topics, in order, however long they are out of reach.

A parcel leaves the spool only once it is confirmed. So a message may arrive twice, but never first after a
later one of its key.
"""

import contextlib
import logging
import math
import threading
import time
from abc import ABC, abstractmethod

from connectors.acquire.spool import Spool
from connectors.topics import TopicsError, TopicsRefusal
from wearflow import metrics

TICK_S = 0.05
RETRY_S = 0.25
AWAY_S = 2.0  # a shorter silence is not worth a line in the log
STALLED_S = 30.0
_DRAIN_S = 5.0

log = logging.getLogger("wearflow.spool")


class _Stopped(Exception):
    pass


class Forwarder(ABC):
    def __init__(self, where: str, spool: Spool, stop: threading.Event) -> None:
        self._where, self._spool, self._stop = where, spool, stop
        self._deadline_s = math.inf
        self._away = ""  # the cause that was last logged

    @abstractmethod
    def _serve(self) -> None:
        """One connection, which calls `_check_stop` often. If it returns, the next begins at once."""

    def run(self) -> None:
        """Until `stop` is set and the spool is empty, or a few seconds have passed since."""
        with contextlib.suppress(_Stopped):
            while True:
                try:
                    self._serve()
                    continue
                except TopicsRefusal as refusal:
                    self._note_away(str(refusal), refused=True)
                    self._stop.wait(AWAY_S)
                except (TopicsError, OSError) as error:
                    self._note_away(str(error))
                time.sleep(RETRY_S)
                self._check_stop()

    def _check_stop(self) -> None:
        if self._stop.is_set():
            self._deadline_s = min(self._deadline_s, time.monotonic() + _DRAIN_S)
            if not self._spool.pending_bytes or time.monotonic() >= self._deadline_s:
                raise _Stopped

    def _note_away(self, cause: str, refused: bool = False) -> None:
        """An outage is logged once, whatever is said of it meanwhile. Each new refusal is logged too."""
        metrics.mark_down("forwarder")
        if not self._away or (refused and cause != self._away):
            self._away = cause
            log.warning("cannot deliver to %s (%s); spooling", self._where, cause)

    def _note_delivering(self) -> None:
        metrics.mark_up("forwarder", 2 * STALLED_S)
        if self._away:
            self._away = ""
            log.warning("delivering to %s again", self._where)
