"""One machine's instruments, wired to its timeline and to the spool."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from connectors.acquire import drivers
from connectors.acquire.control import ControlFollower
from connectors.acquire.photos import PhotoStamper
from connectors.acquire.samples import SampleStamper
from connectors.acquire.timeline import Timeline
from connectors.datasets import sample_message
from connectors.simulator.shop import simulation_of
from wearflow import metrics
from wearflow.records.base import derive_id
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.frames import FrameStamp, encode_frame
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.message import Message
from wearflow.records.samples import SampleChunk
from wearflow.settings import Settings
from wearflow.settings.machines import Machine

Put = Callable[[str, list[Message]], None]


@dataclass(frozen=True)
class Instrument:
    label: str
    connect: Callable[[], Any]
    poll: Callable[[Any], bool]
    """Returns whether it got something."""
    lost: Callable[[], None] = lambda: None
    idle_s: float = 0.02
    streams: bool = False
    """Whether it gives data all the time, so that silence is a fault."""


class Station:
    """One machine's instruments, around its timeline."""

    def __init__(
        self,
        name: str,
        machine: Machine,
        folder: Path,
        put: Put,
        simulated_from: datetime,
        settings: Settings | None = None,
    ) -> None:
        def memory(part: str) -> Path:
            return folder / f"{derive_id(name)}-{part}"  # a machine's name may be anything

        def send_frame(stamp: FrameStamp, file: bytes) -> None:
            put("frames", [Message(stamp.tool, part) for part in encode_frame(stamp, file)])

        def send_chunks(chunks: list[SampleChunk]) -> None:
            put("samples", list(map(sample_message, chunks)))

        self._name, self._measurer = name, None
        if machine.daq and machine.measure_at_machine:
            from connectors.acquire.measuring import (
                MachineMeasurer,
            )  # it loads numba, which others do without

            self._measurer = MachineMeasurer(name, settings or Settings(), memory("cuts.state"), put)
        self.timeline = Timeline(
            name, machine, memory("tools.json"), lambda e: put("events", [record_message(e)])
        )
        simulation = simulation_of(name, machine, simulated_from, self.timeline)
        self.cameras = [PhotoStamper(name, camera, self.timeline, send_frame) for camera in machine.cameras]
        self.instruments: list[Instrument] = []
        self._control: ControlFollower | None = None
        if machine.control:
            connect: Callable[[], Any] = partial(drivers.open_control, machine.control, simulation)
            self._control = follower = ControlFollower(
                name, machine, self.timeline, lambda c: put("samples", [sample_message(c)])
            )
            self.instruments.append(Instrument(f"{name} control", connect, follower.poll, follower.lose))
        if machine.daq:
            send = self._measurer.take if self._measurer else send_chunks
            stamper = SampleStamper(name, machine, self.timeline, send)
            connect = partial(drivers.open_daq, machine, simulation, memory("daq"))
            lost, streams = partial(stamper.end, True), machine.daq.driver != "folder"
            self.instruments.append(Instrument(f"{name} DAQ", connect, stamper.poll, lost, streams=streams))
        for number, (camera, photos) in enumerate(zip(machine.cameras, self.cameras, strict=True), 1):
            seen = memory(f"camera-{derive_id(str(getattr(camera, 'path', number)))}")
            connect = partial(drivers.open_camera, camera, simulation, seen)
            self.instruments.append(Instrument(f"{name} camera {number}", connect, photos.poll, idle_s=0.1))

    def hear_event(self, event: ToolEvent) -> None:
        if self._measurer:
            self._measurer.hear_event(event)
        self.timeline.hear_event(event)

    def heartbeat(self, behind_s: float) -> Heartbeat:
        labels = (instrument.label for instrument in self.instruments)
        down = [label.removeprefix(f"{self._name} ") for label in labels if not metrics.is_up(label)]
        down += [] if metrics.is_up("listener") else ["listener"]  # a mounting would go unheard
        program = self._control.program if self._control else None
        return Heartbeat(
            part="acquire",
            source=self._name,
            time=datetime.now(UTC),
            behind_s=round(behind_s, 1),
            down=tuple(down),
            program=program[:200] if program else None,
            execution=self._control.execution if self._control else None,
        )
