"""A GenICam camera, through harvesters and the vendor's GenTL producer.

The camera streams only while a photo is taken. Stopping discards every buffer, so no frame can be stale.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from connectors.cameras.pixel_formats import buffer_png, parse_format
from connectors.instruments import Shot, missing_library
from wearflow.errors import InputError
from wearflow.settings.machines import GenicamCamera

TIMEOUT_S = 5.0
PING_EVERY_S = 1.0
_FREE_RUNNING = {"AcquisitionMode": "Continuous", "TriggerMode": "Off"}

_lock = threading.Lock()
_harvesters: dict[Path, Any] = {}
_users: Counter[Path] = Counter()


class GenicamSource:
    def __init__(self, settings: GenicamCamera) -> None:
        try:
            from genicam import genapi
            from harvesters import core
        except ImportError as error:
            raise missing_library("harvesters", "genicam") from error
        with _lock, ExitStack() as opened:
            harvester = opened.enter_context(_shared_harvester(core, settings.producer.resolve()))
            self._camera = harvester.create(_choose(harvester.device_info_list, settings))
            opened.callback(self._camera.destroy)
            self._nodes = self._camera.remote_device.node_map
            # A camera keeps what the last program set.
            for name, value in _FREE_RUNNING.items():
                if self._nodes.has_node(name) and genapi.is_writable(getattr(self._nodes, name)):
                    _set(self._nodes, name, value)
            for name, wanted in settings.nodes.items():
                _set(self._nodes, name, wanted)
            parse_format(self._nodes.PixelFormat.value)
            self._opened = opened.pop_all()
        self._ping_at = 0.0

    def read(self, trigger: bool) -> Shot | None:
        if trigger:
            self._camera.start()
            try:
                return self._fetch()
            finally:
                self._camera.stop()
        if time.monotonic() >= self._ping_at:
            self._nodes.Width.get_value(ignore_cache=True)  # raises if the camera does not answer
            self._ping_at = time.monotonic() + PING_EVERY_S
        return None

    def close(self) -> None:
        with _lock:
            self._opened.close()

    def _fetch(self) -> Shot:
        until = time.monotonic() + TIMEOUT_S
        while time.monotonic() < until:
            buffer = self._camera.try_fetch(timeout=0.1)  # also None for a frame with packets missing
            if buffer is not None:
                with buffer:
                    taken = datetime.now(UTC)
                    image = buffer.payload.components[0]
                    return Shot(buffer_png(image.data, image.data_format, image.height, image.width), taken)
        raise TimeoutError(
            f"the camera gave no whole frame in {TIMEOUT_S:g} s; "
            "check its cable, packet size, exposure time and TriggerMode"
        )


@contextmanager
def _shared_harvester(core: Any, producer: Path) -> Iterator[Any]:
    """With a fresh list of devices. A process can open a producer only once, so its cameras share it."""
    _users[producer] += 1
    try:
        if harvester := _harvesters.get(producer):
            # `update` would close the other cameras.
            harvester.device_info_list.clear()
            for interface in harvester._ifaces:
                interface.update_device_info_list(harvester.timeout_for_update)
                for device in interface.module.device_info_list:
                    harvester.device_info_list.append(core.DeviceInfo(module=device, parent=interface))
        else:
            harvester = _harvesters[producer] = core.Harvester()
            try:
                harvester.add_file(str(producer), check_existence=True, check_validity=True)
            except OSError as error:
                raise InputError(
                    f"{producer}: cannot be loaded: {str(error) or 'no such file'}; "
                    "set `producer` to the .cti file that came with the camera's driver"
                ) from error
            harvester.update()
        yield harvester
    finally:
        _users[producer] -= 1
        if not _users[producer]:
            _harvesters.pop(producer).reset()


def _choose(devices: list[Any], settings: GenicamCamera) -> int:
    fits = [at for at, device in enumerate(devices) if settings.serial_number in (None, device.serial_number)]
    if len(fits) == 1:
        return fits[0]
    if not devices:
        raise InputError(
            f"{settings.producer}: finds no camera; check its power and cable, and close the vendor's viewer"
        )
    cause = "several cameras fit" if fits else f'no camera has the serial number "{settings.serial_number}"'
    found = ", ".join(f'"{device.serial_number}" ({device.model})' for device in devices)
    raise InputError(f"{settings.producer}: {cause}; set `serial_number` to one of {found}")


def _set(nodes: Any, name: str, value: bool | int | float | str) -> None:
    from genicam import genapi

    if not nodes.has_node(name):
        raise InputError(
            f"the camera has no feature {name}; in `nodes`, spell it as the vendor's viewer does"
        )
    node = nodes.get_node(name)
    try:
        node.from_string(str(int(value) if isinstance(value, bool) else value))
    except (genapi.GenericException, AttributeError) as error:
        choices = getattr(node, "symbolics", None)
        cure = f"choose one of {', '.join(choices)}" if choices else "change it in `nodes`"
        raise InputError(f"the camera refuses {name} = {value!r}: {error}; {cure}") from error
