"""From the spool to the log."""

import math
import threading
import time
from contextlib import closing

from connectors.acquire.forwarder import RETRY_S, TICK_S, Forwarder
from connectors.acquire.spool import Parcel, Spool
from connectors.log.file import LogFull
from connectors.log.writer import MAX_BYTES, TRANSACTION_BYTES, Appender, fits
from connectors.topics.catalogue import TOPICS
from wearflow.settings import Settings


class LogForwarder(Forwarder):
    """A topic for which the log has no room waits in the spool, and the others pass it."""

    def __init__(self, settings: Settings, where: str, spool: Spool, stop: threading.Event) -> None:
        super().__init__(where, spool, stop)
        self._settings = settings
        self._held_until_s: dict[str, float] = {}

    def _serve(self) -> None:
        with closing(Appender(self._settings)) as appender:
            while True:
                now_s = time.monotonic()
                due = [topic for topic in TOPICS if self._held_until_s.get(topic, -math.inf) <= now_s]
                parcels = self._spool.oldest(TRANSACTION_BYTES, TICK_S, due)
                for topic in {parcel.topic for parcel in parcels}:
                    self._append(appender, topic, [parcel for parcel in parcels if parcel.topic == topic])
                self._check_stop()
                if not self._held_until_s:
                    self._note_delivering()

    def _append(self, appender: Appender, topic: str, parcels: list[Parcel]) -> None:
        given = [message for parcel in parcels for message in parcel.messages]
        taken = list(filter(fits, given))
        try:
            appender.append(topic, taken)
        except LogFull as full:
            self._held_until_s[topic] = time.monotonic() + RETRY_S
            self._note_away(str(full))
            return
        self._held_until_s.pop(topic, None)
        if len(taken) < len(given):
            self._spool.count_loss(len(given) - len(taken), f"{topic}: over the limit of {MAX_BYTES:,} bytes")
        for parcel in parcels:
            self._spool.remove(parcel)
