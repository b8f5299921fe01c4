"""What an agent's documents describe: a device's data items, and a cutting tool's life counters."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from wearflow.errors import InputError


@dataclass(frozen=True)
class DataItem:
    element: Element
    component: Element

    def get(self, attribute: str) -> str:
        return self.element.get(attribute, "")

    @property
    def id(self) -> str:
        return self.get("id")

    @property
    def name(self) -> str:
        return self.get("name") or self.id

    @property
    def kind(self) -> str:
        """`TYPE` or `TYPE SUBTYPE`, without a maker's prefix such as `x:`."""
        return " ".join(self.get(key).rpartition(":")[2] for key in ("type", "subType")).strip()

    def __str__(self) -> str:
        owner = self.component.get("name") or self.component.get("id")
        return f"{self.id} ({', '.join(filter(None, (self.get('name'), self.get('subType'), owner)))})"


def find_device(probe: Element, wanted: str | None, source: str, how: str = 'device = "NAME"') -> Element:
    """`how` is the way in which the user names one."""
    devices = probe.findall("{*}Devices/{*}Device")
    if not devices:
        raise InputError(f"{source}: it describes no device; check the agent's Devices.xml")
    fits = [device for device in devices if wanted is None or wanted in names_of(device)]
    if len(fits) != 1:
        cause = "several devices" if fits else f'no device "{wanted}"'
        names = ", ".join(f"{device.get('name')} (uuid {device.get('uuid')})" for device in devices)
        raise InputError(f"{source}: it has {cause}; write {how} with one of: {names}")
    return fits[0]


def names_of(device: Element) -> list[str]:
    return [name for key in ("name", "uuid", "id") if (name := device.get(key))]


def data_items(device: Element) -> list[DataItem]:
    return [
        DataItem(item, component)
        for component in device.iter()
        for item in component.iterfind("{*}DataItems/{*}DataItem")
    ]


def life_counters(tool: Element) -> dict[str, float]:
    """Those of minutes and parts, as in `ControlState.tool_life`. A `WEAR` counter is only an offset."""
    counters = {}
    for life in tool.iterfind("{*}CuttingToolLifeCycle/{*}ToolLife"):
        try:
            count = float(life.text or "")
        except ValueError:
            continue
        if (kind := life.get("type", "")) in ("MINUTES", "PART_COUNT") and math.isfinite(count):
            counters[kind] = -count if life.get("countDirection") == "DOWN" else count
    return counters
