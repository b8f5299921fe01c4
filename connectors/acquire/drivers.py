"""Settings into connected instruments. Each driver is imported only if it is used."""

import importlib
import sys
from pathlib import Path

from connectors.instruments import Camera, Control, Daq
from connectors.simulator import instruments as simulated
from connectors.simulator.shop import Simulation
from wearflow.errors import InputError
from wearflow.settings import machines
from wearflow.settings.ni import NiDaq
from wearflow.settings.opcua import OpcUaControl


def open_daq(machine: machines.Machine, simulation: Simulation, memory: Path) -> Daq:
    settings = machine.daq
    if isinstance(settings, NiDaq):
        from connectors.daq.ni import NiSource

        return NiSource(settings)
    if isinstance(settings, machines.RecordedDaq):
        from connectors.daq.recorded import FolderDaq, RecordingDaq

        if settings.channels:
            needed = filter(None, (*settings.channels, machine.gate, machine.tool_number))
            settings = settings.model_copy(update={"channels": tuple(dict.fromkeys(needed))})
        return FolderDaq(settings, memory) if settings.driver == "folder" else RecordingDaq(settings)
    if isinstance(settings, machines.Plugin):
        return _plugin(settings)
    return simulated.SimulatedDaq(simulation)


def open_camera(settings: machines.CameraSettings, simulation: Simulation, memory: Path) -> Camera:
    if isinstance(settings, machines.GenicamCamera):
        from connectors.cameras.genicam import GenicamSource

        return GenicamSource(settings)
    if isinstance(settings, machines.OpenCvCamera):
        from connectors.cameras.opencv import OpenCvSource

        return OpenCvSource(settings)
    if isinstance(settings, machines.FolderCamera):
        from connectors.cameras.folder import FolderSource

        return FolderSource(settings, memory)
    return simulated.SimulatedCamera(simulation)


def open_control(settings: machines.ControlSettings, simulation: Simulation) -> Control:
    if isinstance(settings, machines.MTConnect):
        from connectors.mtconnect.client import MTConnectControl

        return MTConnectControl(settings)
    if isinstance(settings, OpcUaControl):
        from connectors.opcua.control import OpcUaSubscriber

        return OpcUaSubscriber(settings)
    return simulated.SimulatedControl(simulation)


def _plugin(settings: machines.Plugin) -> Daq:
    module, _, name = settings.factory.rpartition(":")
    if (home := str(settings.home.resolve())) not in sys.path:
        sys.path.append(home)
    try:
        factory = getattr(importlib.import_module(module.removesuffix(".py")), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load {settings.factory} ({error}); put its module in {home}") from None
    return factory(**settings.options)
