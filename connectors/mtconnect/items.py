"""Which of a device's data items carry the tool, the spindle speed and the feed."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from wearflow.errors import InputError
from wearflow.settings.machines import MTConnect

# The second of each pair is the older name, which many adapters still use.
_TYPES = {
    "tool_number": ("TOOL_NUMBER", "TOOL_ID"),
    "tool_asset": ("TOOL_ASSET_ID",),
    "spindle_rpm": ("ROTARY_VELOCITY", "SPINDLE_SPEED"),
    "feed": ("PATH_FEEDRATE",),
}
# Best first: actual values jitter. Others, such as OVERRIDE and RAPID, are not the quantity itself.
_SUBTYPES = ("COMMANDED", "PROGRAMMED", "", "ACTUAL")
# The agent has already turned `nativeUnits` into `units`. The standard's unit is mm/s.
_TO_MM_PER_MIN = {
    "": 60.0,
    "MILLIMETER/SECOND": 60.0,
    "MILLIMETER/MINUTE": 1.0,
    "INCH/SECOND": 1524.0,
    "INCH/MINUTE": 25.4,
    "FOOT/SECOND": 18288.0,
    "FOOT/MINUTE": 304.8,
}


@dataclass(frozen=True)
class Items:
    ids: dict[str, str]
    """By setting. What is left unknown is absent."""
    feed_to_mm_per_min: float
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class _Item:
    id: str
    name: str
    type: str
    subtype: str
    units: str
    component: Element

    def __str__(self) -> str:
        owner = self.component.get("name") or self.component.get("id")
        return f"{self.id} ({', '.join(filter(None, (self.name, self.subtype, owner)))})"


def choose_items(probe: Element, settings: MTConnect, address: str) -> Items:
    items = _data_items(_device(probe, settings.device, address))
    chosen: dict[str, _Item] = {}
    warnings = []
    for setting, types in _TYPES.items():
        typed = [item for item in items if item.type in types]
        if (wanted := getattr(getattr(settings, setting), "item", None)) is not None:
            fits = [i for i in items if i.id == wanted] or [i for i in items if i.name == wanted]
            if not fits:
                raise InputError(f'{address}: the device has no item "{wanted}"; {_advice(setting, typed)}')
        elif setting == "tool_asset" and "tool_number" in chosen:
            fits = _best(_beside(chosen["tool_number"], typed, items), types)
        else:
            fits = _best(typed, types)
        if len(fits) == 1:
            chosen[setting] = fits[0]
        elif fits and (wanted is not None or setting.startswith("tool_")):
            raise InputError(f"{address}: several items fit `{setting}`; {_advice(setting, fits)}")
        elif fits:
            warnings.append(
                f"{address}: `{setting}` is unknown, as several items fit; {_advice(setting, fits)}"
            )

    units = chosen["feed"].units if "feed" in chosen else ""
    if units not in _TO_MM_PER_MIN:
        fault = f"{address}: {chosen.pop('feed')} is in {units}; set `feed` to an item in length per time"
        if settings.feed is not None:
            raise InputError(fault)
        warnings.append(fault)
    if not chosen.keys() & {"tool_number", "tool_asset"}:
        warnings.append(f"{address}: the device names no tool, so no tool change is seen; set `tool_number`")
    ids = {setting: item.id for setting, item in chosen.items()}
    return Items(ids, _TO_MM_PER_MIN.get(units, 1.0), tuple(warnings))


def _device(probe: Element, wanted: str | None, address: str) -> Element:
    devices = probe.findall("{*}Devices/{*}Device")
    if not devices:
        raise InputError(f"{address}: the agent has no device; check the agent's Devices.xml")
    fits = [d for d in devices if wanted is None or wanted in (d.get("name"), d.get("uuid"), d.get("id"))]
    if len(fits) != 1:
        cause = "several devices" if fits else f'no device "{wanted}"'
        names = ", ".join(f"{device.get('name')} (uuid {device.get('uuid')})" for device in devices)
        raise InputError(f'{address}: the agent has {cause}; write device = "NAME" with one of: {names}')
    return fits[0]


def _data_items(device: Element) -> list[_Item]:
    keys = ("id", "name", "type", "subType", "units")
    items = []
    for component in device.iter():
        for item in component.iterfind("{*}DataItems/{*}DataItem"):
            if item.get("category") != "CONDITION":
                id_, name, type_, subtype, units = (item.get(key, "") for key in keys)
                items.append(_Item(id_, name, type_, subtype, units, component))
    return items


def _best(typed: Sequence[_Item], types: Sequence[str]) -> list[_Item]:
    """Each component's best. A subtype ranks the items of one spindle or path, and never picks among them."""
    ranks = {i: (types.index(i.type), _SUBTYPES.index(i.subtype)) for i in typed if i.subtype in _SUBTYPES}
    best: dict[Element, tuple[int, int]] = {}
    for item, rank in ranks.items():
        best[item.component] = min(rank, best.get(item.component, rank))
    return [item for item, rank in ranks.items() if rank == best[item.component]]


def _beside(number: _Item, assets: Sequence[_Item], items: Sequence[_Item]) -> list[_Item]:
    """The asset ids that may belong to this tool number: those of another path do not."""
    numbered = {item.component for item in items if item.type in _TYPES["tool_number"]}
    own = [asset for asset in assets if asset.component is number.component]
    return own or [asset for asset in assets if asset.component not in numbered]


def _advice(setting: str, candidates: Sequence[_Item]) -> str:
    if not candidates:
        return f"it has no {_TYPES[setting][0]} item, so remove `{setting}` or take an id from /probe"
    return f'write {setting} = "ID" with one of: {", ".join(map(str, candidates))}'
