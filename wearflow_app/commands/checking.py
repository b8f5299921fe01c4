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
from connectors.acquire.timeline import Timeline
from connectors.instruments import Block
from connectors.simulator.shop import simulation_of
from connectors.topics import open_topics
from wearflow.errors import InputError, explain
from wearflow.force import model as force_model
from wearflow.force.setup import SignalSetup
from wearflow.recordings.gating import Gating
from wearflow.recordings.photo import decode_photo
from wearflow.records.roles import roles_of
from wearflow.settings import Settings, load_settings
from wearflow.settings.machines import CameraSettings, Machine
from wearflow.storage.modelfile import read_model
from wearflow.vision import model as image_model
from wearflow_app.commands.checking_control import describe_control, without_cuts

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
    yield from _topics(settings)
    for path in dict.fromkeys(
        [*settings.models, *(p for kind in settings.tool_types.values() for p in kind.models)]
    ):
        yield _try(f"model {path}", partial(_model, path))
    with tempfile.TemporaryDirectory() as scratch:
        for name, machine in settings.machines.items():
            simulation = simulation_of(
                name, machine, datetime.now(UTC), Timeline(name, machine, None, lambda _: None)
            )
            if machine.control:
                connect: Any = partial(drivers.open_control, machine.control, simulation)
                yield _try(f"{name} control", partial(_control, machine), connect)
            elif not machine.daq:
                yield _try(f"{name} cuts", partial(without_cuts, machine, "give it a `control` or a `daq`"))
            if machine.daq:
                connect = partial(drivers.open_daq, machine, simulation, Path(scratch, "daq"))
                yield _try(f"{name} DAQ", partial(_daq, settings, machine), connect)
            for number, camera in enumerate(machine.cameras, 1):
                connect = partial(drivers.open_camera, camera, simulation, Path(scratch, "camera"))
                yield _try(f"{name} camera {number}", partial(_camera, camera), connect)


def _topics(settings: Settings) -> Iterator[Finding]:
    try:
        checks = open_topics(settings).checks()
    except InputError as error:
        yield Finding("state", False, str(error))
        return
    trials = (_try(subject, trial) for subject, trial in checks.items())
    yield (first := next(trials))
    if first.ok:
        yield from trials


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


def _control(machine: Machine, control: Any) -> str:
    return describe_control(machine, control, _first(lambda: control.read() or None)[-1])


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
    if unknown := sorted(machine.roles.keys() - daq.channels):
        raise InputError(f"roles names {', '.join(unknown)}, and the channels are {', '.join(channels)}")
    roles = roles_of(channels, {**getattr(daq, "roles", {}), **machine.roles})
    live = SignalSetup(roles=roles, sample_rate_hz=daq.rate_hz)
    signal = f"{', '.join(f'{name} ({role})' for name, role in roles.items())} at {daq.rate_hz:g} Hz"
    faults, notes = [], []
    for path, model in _force_models(settings, machine):
        if absent := sorted({name.rpartition("__")[0] for name in model.feature_names} - roles.keys()):
            faults.append(f"{path} reads {', '.join(absent)}")
        faults += [f"{path}: {difference}" for difference in model.setup.differences(live)]
        # Live cuts are zeroed on the air between them. It is no fault, as a dataset may be zeroed by hand.
        notes += [f"{path}: {difference}" for difference in model.setup.differences(SignalSetup(zeroed=True))]
    if faults:
        raise InputError(f"{'; '.join(faults + notes)}; the channels are {signal}")
    if not (machine.control or machine.tool_number):
        notes.append("name its tools with `wearflow mount`")
    return "; ".join([signal, *notes])


def _force_models(settings: Settings, machine: Machine) -> Iterator[tuple[Path, force_model.ForceModel]]:
    """Those of every tool type that the machine may hold."""
    names = (machine.tool_type, *machine.tool_types.values())
    types = (settings.tool_types.get(name or "") for name in names)
    for path in dict.fromkeys(path for kind in types for path in (kind and kind.models) or settings.models):
        with contextlib.suppress(InputError):  # it is of photos, or its own line names its fault
            yield path, force_model.load(path)


def _camera(settings: CameraSettings, camera: Any) -> str:
    if settings.driver == "folder":
        camera.read(False)
        return "the folder can be read"
    height, width = decode_photo(_first(partial(camera.read, True)).file).shape[:2]
    return f"{width} × {height} pixels" + (
        "" if settings.pixel_size_um else "; give pixel_size_um for widths in µm"
    )
