"""Every instrument in its own thread, reconnected when it drops."""

import contextlib
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from connectors.acquire import drivers
from connectors.acquire.forwarder import forward
from connectors.acquire.photos import PhotoStamper
from connectors.acquire.samples import SampleStamper
from connectors.acquire.spool import Spool
from connectors.acquire.timeline import Timeline
from connectors.datasets import sample_message
from connectors.instruments import Control, ControlState
from connectors.kafka.history import Follower
from connectors.monitoring import serve_monitoring
from connectors.simulator.milling import Process
from connectors.simulator.shop import SimulatedMachine
from wearflow import metrics
from wearflow.errors import InputError, explain
from wearflow.records.base import derive_id
from wearflow.records.events import Capture, ToolEvent, record_message
from wearflow.records.frames import FrameStamp, encode_frame
from wearflow.records.message import Message
from wearflow.settings import Settings
from wearflow.settings.machines import Machine

Put = Callable[[str, list[Message]], None]

_LONGEST_PAUSE_S = 10.0
_COMMAND_KEEPS = timedelta(seconds=30)

log = logging.getLogger("wearflow.acquire")


@dataclass(frozen=True)
class Instrument:
    label: str
    connect: Callable[[], Any]
    poll: Callable[[Any], bool]
    """Returns whether it got something."""
    lost: Callable[[], None] = lambda: None
    idle_s: float = 0.02


class Station:
    """One machine's instruments, around its timeline."""

    def __init__(self, name: str, machine: Machine, folder: Path, put: Put, simulated_from: datetime) -> None:
        def memory(part: str) -> Path:
            return folder / f"{derive_id(name)}-{part}"  # a machine's name may be anything

        def send_frame(stamp: FrameStamp, file: bytes) -> None:
            put("frames", [Message(stamp.tool, part) for part in encode_frame(stamp, file)])

        simulation = SimulatedMachine(name, Process(life_cuts=machine.simulated_life_cuts), simulated_from)
        self.timeline = Timeline(
            name, machine, memory("tools.json"), lambda e: put("events", [record_message(e)])
        )
        self.cameras = [PhotoStamper(name, camera, self.timeline, send_frame) for camera in machine.cameras]
        self.instruments: list[Instrument] = []
        if machine.control:
            connect: Callable[[], Any] = partial(drivers.open_control, machine.control, simulation)
            self.instruments.append(Instrument(f"{name} control", connect, self._hear, self._lose_control))
        if machine.daq:
            stamper = SampleStamper(
                name, machine, self.timeline, lambda c: put("samples", list(map(sample_message, c)))
            )
            connect = partial(drivers.open_daq, machine, simulation, memory("daq"))
            self.instruments.append(
                Instrument(f"{name} DAQ", connect, stamper.poll, partial(stamper.end, True))
            )
        for number, (camera, photos) in enumerate(zip(machine.cameras, self.cameras, strict=True), 1):
            seen = memory(f"camera-{derive_id(str(getattr(camera, 'path', number)))}")
            connect = partial(drivers.open_camera, camera, simulation, seen)
            self.instruments.append(Instrument(f"{name} camera {number}", connect, photos.poll, idle_s=0.1))

    def _hear(self, control: Control) -> bool:
        states = control.read()
        for state in states:
            self.timeline.hear_control(state)
        return bool(states)

    def _lose_control(self) -> None:
        self.timeline.hear_control(ControlState(datetime.now(UTC)))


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
            name: Station(name, m, settings.spool, spool.put, now) for name, m in settings.machines.items()
        }
        done, heard = threading.Event(), threading.Event()
        forwarder = _start(forward, spool, settings.kafka, done)
        _start(_listen, settings, stations, heard, done)
        heard.wait(3.0)  # a tool may have been mounted while we were away
        workers = [
            _start(keep_running, i, stop) for station in stations.values() for i in station.instruments
        ]
        while any(worker.is_alive() for worker in workers) and forwarder.is_alive() and not stop.wait(0.2):
            pass
        failed = not forwarder.is_alive()
        stop.set()
        for worker in workers:
            worker.join(3.0)  # one may be stuck inside its driver
        done.set()
        forwarder.join()
        if failed:
            raise InputError(f"delivery to Kafka failed; what was acquired is kept in {settings.spool}")
        if spool.pending_bytes:
            log.warning("%.1f MB wait in %s for the next start", spool.pending_bytes / 1e6, settings.spool)


def keep_running(instrument: Instrument, stop: threading.Event) -> None:
    pause_s, said = 0.5, ""
    metrics.vouch(instrument.label, 0)
    while not stop.is_set():
        try:
            with contextlib.ExitStack() as closing:
                closing.callback(instrument.lost)
                device = instrument.connect()
                closing.callback(getattr(device, "close", lambda: None))
                log.log(logging.DEBUG if said else logging.INFO, "%s is connected", instrument.label)
                while not stop.is_set():
                    got = instrument.poll(device)
                    metrics.vouch(instrument.label, 15)
                    if not got:
                        stop.wait(instrument.idle_s)
                    elif said:
                        log.info("%s is back", instrument.label)
                        pause_s, said = 0.5, ""
        except EOFError:
            log.info("%s has ended", instrument.label)
            return
        except Exception as error:  # whatever one driver does, the others go on
            if (cause := explain(error) or repr(error)) != said:
                log.error("%s failed, and will be tried again: %s", instrument.label, said := cause)
            stop.wait(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)


def _listen(
    settings: Settings, stations: dict[str, Station], heard: threading.Event, done: threading.Event
) -> None:
    """Mounts, retirements and capture commands, which may come from any computer."""
    with contextlib.closing(Follower(settings.kafka, ("events", "commands"))) as follower:
        while not done.is_set():
            for topic, value in follower.poll():
                with contextlib.suppress(ValidationError):
                    if topic == "events":
                        event = ToolEvent.model_validate_json(value)
                        for station in stations.values():
                            station.timeline.hear_event(event)
                        continue
                    command = Capture.model_validate_json(value)
                    if command.machine in stations and datetime.now(UTC) - command.time < _COMMAND_KEEPS:
                        for camera in stations[command.machine].cameras:
                            camera.request()
            metrics.vouch("broker", 10 * follower.connected)
            if follower.caught_up:
                heard.set()


def _start(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
