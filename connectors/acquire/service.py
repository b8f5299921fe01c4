"""Every instrument in its own thread, reconnected when it drops."""

import contextlib
import logging
import threading
import time
from datetime import UTC, datetime
from functools import partial

from pydantic import ValidationError

from connectors.acquire.listener import Listener
from connectors.acquire.spool import Spool
from connectors.acquire.station import Instrument as Instrument
from connectors.acquire.station import Station as Station
from connectors.monitoring import serve_monitoring
from connectors.threads import start_restarting
from connectors.topics import open_topics
from connectors.topics.heartbeats import HeartbeatSender
from wearflow import metrics
from wearflow.errors import InputError
from wearflow.records.heartbeats import EVERY_S
from wearflow.settings import Settings
from wearflow.settings.machines import Machine

SILENT_S = 15.0
"""An instrument that has not answered for this long is down."""

log = logging.getLogger("wearflow.acquire")


def acquire(settings: Settings, stop: threading.Event) -> None:
    """Runs until `stop` is set, or until every instrument has ended."""
    if not any(m.daq or m.cameras or m.control for m in settings.machines.values()):
        raise InputError(
            "the settings name no instrument; `wearflow init` writes a wearflow.toml to start from"
        )
    with contextlib.closing(Spool(settings.spool, int(settings.spool_limit_mb * 1e6))) as spool:
        serve_monitoring(settings)
        metrics.SPOOL.set_function(lambda: spool.pending_bytes)
        metrics.SPOOL_DROPPED.set_function(lambda: spool.dropped)
        now = datetime.now(UTC)
        stations = {
            name: Station(name, m, settings.spool, partial(spool.put, sync=_sends_once(m)), now, settings)
            for name, m in settings.machines.items()
        }
        topics, done = open_topics(settings), threading.Event()
        listener = Listener(topics, stations)
        forwarder = start_restarting("forwarder", topics.forwarder(spool, done).run, done)
        start_restarting("listener", partial(listener.run, done), done)
        sender = HeartbeatSender(topics, done)
        listener.caught_up.wait(3.0)  # a tool may have been mounted while we were away
        workers = [
            start_restarting(instrument.label, partial(_read, instrument, stop), stop)
            for station in stations.values()
            for instrument in station.instruments
        ]
        next_s = time.monotonic() + 1.0  # the instruments' time to connect
        while any(worker.is_alive() for worker in workers) and not stop.wait(0.2):
            metrics.mark("spool", spool.healthy)
            if time.monotonic() >= next_s:
                next_s = time.monotonic() + EVERY_S
                with contextlib.suppress(ValidationError):  # a clock that is not set yet; instruments say so
                    sender.offer([s.heartbeat(spool.waited_s) for s in stations.values() if s.instruments])
        stop.set()
        for worker in workers:
            worker.join(3.0)  # one may be stuck inside its driver
        done.set()
        forwarder.join()
        if spool.pending_bytes:
            log.warning("%.1f MB wait in %s for the next start", spool.pending_bytes / 1e6, settings.spool)


def _sends_once(machine: Machine) -> bool:
    """A watched folder's file is marked as sent once it is in the spool, so it must outlast a power cut."""
    return machine.daq is not None and machine.daq.driver == "folder"


def _read(instrument: Instrument, stop: threading.Event) -> None:
    """One connection, until `stop` is set or the instrument fails or ends."""
    try:
        with contextlib.ExitStack() as closing:
            closing.callback(instrument.lost)
            device = instrument.connect()
            closing.callback(getattr(device, "close", lambda: None))
            while not stop.is_set():
                got = instrument.poll(device)
                if got or not instrument.streams:
                    if not metrics.is_up(instrument.label):
                        log.info("%s is connected", instrument.label)
                    metrics.mark_up(instrument.label, SILENT_S)
                if not got:
                    stop.wait(instrument.idle_s)
    except EOFError:
        log.info("%s has ended", instrument.label)
