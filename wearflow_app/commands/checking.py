"""The work of `wearflow check`. It sends one empty heartbeat, and changes nothing else."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from connectors.acquire import drivers
from connectors.instruments import Block
from connectors.kafka import checks
from connectors.simulator.shop import simulation_of
from wearflow.errors import InputError, explain
from wearflow.force import model as force_model
from wearflow.recordings.gating import Gating
from wearflow.recordings.photo import decode_photo
from wearflow.settings import Settings, load_settings
from wearflow.settings.machines import CameraSettings, Machine
from wearflow.storage.modelfile import read_model
from wearflow.vision import model as image_model
from wearflow_app.terminal.tables import cell

_PATIENCE_S = 5.0


class Finding(NamedTuple):
    subject: str
    ok: bool
    detail: str


def check_all(config: Path | None) -> Iterator[Finding]:
    try:
        settings = load_settings(config)
    except InputError as error:
        yield Finding("settings", False, str(error))
        return
    yield Finding(
        "settings", True, f"machines: {len(settings.machines)}, tool types: {len(settings.tool_types)}"
    )
    yield (broker := _try("broker and topics", partial(checks.check_answer, settings.kafka)))
    if broker.ok:
        yield _try("rights", partial(checks.check_rights, settings.kafka))
        yield _try("topic settings", partial(checks.check_topic_settings, settings.kafka))
        yield _try("delivery and clock", partial(checks.check_delivery, settings.kafka))
    for path in dict.fromkeys(
        [*settings.models, *(p for kind in settings.tool_types.values() for p in kind.models)]
    ):
        yield _try(f"model {path}", partial(_model, path))
    with tempfile.TemporaryDirectory() as scratch:
        for name, machine in settings.machines.items():
            simulation = simulation_of(name, machine, datetime.now(UTC), lambda _pocket, time: time)
            if machine.control:
                yield _try(
                    f"{name} control", _control, partial(drivers.open_control, machine.control, simulation)
                )
            if machine.daq:
                connect: Any = partial(drivers.open_daq, machine, simulation, Path(scratch, "daq"))
                yield _try(f"{name} DAQ", partial(_daq, settings, machine), connect)
            for number, camera in enumerate(machine.cameras, 1):
                connect = partial(drivers.open_camera, camera, simulation, Path(scratch, "camera"))
                yield _try(f"{name} camera {number}", partial(_camera, camera), connect)


def _try(subject: str, test: Callable[..., str], connect: Callable[[], Any] | None = None) -> Finding:
    try:
        if connect is None:
            return Finding(subject, True, test())
        with contextlib.ExitStack() as closing:
            device = connect()
            closing.callback(getattr(device, "close", lambda: None))
            return Finding(subject, True, test(device))
    except Exception as error:  # a driver may raise anything, and the other checks must still run
        return Finding(subject, False, explain(error) or repr(error))


def _model(path: Path) -> str:
    kind = read_model(path).kind
    return f"{kind}, method {(force_model.load(path) if kind == 'force' else image_model.load(path)).method}"


def _first(read: Callable[[], Any]) -> Any:
    end_s = time.monotonic() + _PATIENCE_S
    while (got := read()) is None:
        if time.monotonic() > end_s:
            raise InputError(
                f"it connects, but gave nothing in {_PATIENCE_S:g} s; check its clock and trigger"
            )
        time.sleep(0.05)
    return got


def _control(control: Any) -> str:
    state = _first(lambda: control.read() or None)[-1]
    tool = state.tool_asset or (state.tool_number and f"number {state.tool_number}, with no asset id")
    speed, feed = (cell(value, "g") for value in (state.spindle_rpm, state.feed_mm_per_min))
    return f"tool {tool or 'unknown just now'}; speed {speed} rpm, feed {feed} mm/min"


def _daq(settings: Settings, machine: Machine, daq: Any) -> str:
    if machine.daq and machine.daq.driver == "folder":
        daq.read()
        return "the folder can be read"
    read = _first(daq.read)
    block = read if isinstance(read, Block) else Block(np.array(read, ndmin=2))
    if len(block.samples) != len(daq.channels):
        raise InputError(f"it gave samples of shape {block.samples.shape}; give a row for each channel")
    if block.clipped:
        raise InputError(f"{', '.join(block.clipped)} is clipped; widen its range, or reset the amplifier")
    channels = Gating(tuple(daq.channels), machine.gate, machine.tool_number).channels
    tool_type = settings.tool_types.get(machine.tool_type or "")
    for path in (tool_type and tool_type.models) or settings.models:
        with contextlib.suppress(InputError):  # a model's own faults have their own line
            needed = {name.rpartition("__")[0] for name in force_model.load(path).feature_names}
            if absent := sorted(needed - {*channels}):
                raise ValueError(
                    f"{path} reads {', '.join(absent)}, and the channels are {', '.join(channels)}"
                )
    hint = "" if machine.control or machine.tool_number else "; name its tools with `wearflow mount`"
    return f"{', '.join(channels)} at {daq.rate_hz:g} Hz{hint}"


def _camera(settings: CameraSettings, camera: Any) -> str:
    if settings.driver == "folder":
        camera.read(False)
        return "the folder can be read"
    height, width = decode_photo(_first(partial(camera.read, True)).file).shape[:2]
    return f"{width} × {height} pixels" + (
        "" if settings.pixel_size_um else "; give pixel_size_um for widths in µm"
    )
