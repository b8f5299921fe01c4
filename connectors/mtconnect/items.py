"""Which of a device's data items carry each value that wearflow reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element

from connectors.control.values import read_item
from connectors.mtconnect.model import DataItem, data_items
from wearflow.errors import InputError
from wearflow.settings.control import AXIS_LOADS, ControlItems, Item


def _each(types: str, subtypes: str) -> tuple[str, ...]:
    return tuple(f"{type_} {subtype}".strip() for type_ in types.split() for subtype in subtypes.split(","))


# Best first. Later types are older names, which many adapters still use, and actual values jitter.
_KINDS = {
    "tool_number": _each("TOOL_NUMBER TOOL_ID", ",ACTUAL"),
    "tool_asset": ("TOOL_ASSET_ID",),
    "tool_suffix": ("TOOL_SUFFIX", "TOOL_NUMBER SUFFIX"),
    "feed": _each("PATH_FEEDRATE", "COMMANDED,PROGRAMMED,,ACTUAL"),
    "actual_feed": _each("PATH_FEEDRATE", "ACTUAL,"),
    "execution": ("EXECUTION",),
    "program": _each("PROGRAM", ",MAIN,ACTIVE"),
    "program_unit": ("UNIT",),
    "sequence": _each("SEQUENCE_NUMBER LINE_LABEL LINE LINE_NUMBER", ",ABSOLUTE,INCREMENTAL"),
    "part_count": _each("PART_COUNT", ",ALL,COMPLETE,GOOD"),
    "tool_life": (),
    "feed_hold": (),
}
_OF_A_SPINDLE = {
    "spindle_rpm": _each("ROTARY_VELOCITY SPINDLE_SPEED", "COMMANDED,PROGRAMMED,,ACTUAL"),
    "actual_rpm": _each("ROTARY_VELOCITY SPINDLE_SPEED", "ACTUAL,"),
    "spindle_load": _each("LOAD", ",ACTUAL"),
}
_ACTUALS = {"spindle_rpm": "actual_rpm", "feed": "actual_feed"}
_MOST_AXES = 32
# The standard's unit is mm/s.
TO_MM_PER_MIN = {
    "": 60.0,
    "MILLIMETER/SECOND": 60.0,
    "MILLIMETER/MINUTE": 1.0,
    "INCH/SECOND": 1524.0,
    "INCH/MINUTE": 25.4,
    "FOOT/SECOND": 18288.0,
    "FOOT/MINUTE": 304.8,
}


class Spindle(NamedTuple):
    speed: str
    """The id of the item that tells whether it turns."""
    ids: dict[str, str]


@dataclass(frozen=True)
class Items:
    """Keyed as in `ControlItems.given_items()`. What is left unknown is absent."""

    ids: dict[str, str]
    spindles: tuple[Spindle, ...]
    """The one that turns fastest gives the speed and the load, where `ids` does not."""
    steps: dict[str, Item]
    asset_changed: str | None
    reads_assets: bool
    """The life counters come from the tools' assets."""
    warnings: tuple[str, ...]

    @property
    def all_ids(self) -> set[str]:
        of_spindles = (id for spindle in self.spindles for id in (spindle.speed, *spindle.ids.values()))
        return {*self.ids.values(), *of_spindles}

    @property
    def keys(self) -> set[str]:
        return {*self.ids, *(key for spindle in self.spindles for key in spindle.ids)}


def choose_items(device: Element, settings: ControlItems, source: str) -> Items:
    """Those that the settings name, and the rest by their types."""
    items = [item for item in data_items(device) if item.get("category") != "CONDITION"]
    steps, warnings = settings.given_items(), []
    chosen = {key: _named(key, step.item, items, source) for key, step in steps.items() if step.item}
    off = {key for key, value in vars(settings).items() if value is False}
    for key, actual in _ACTUALS.items():  # only a programmed value needs an actual one beside it
        if key in off or (key in chosen and chosen[key].get("subType") not in ("PROGRAMMED", "COMMANDED")):
            off |= {actual} - steps.keys()

    for key, kinds in _KINDS.items():
        if key in off or key in chosen:
            continue
        fits = _beside(chosen.get("tool_number"), _best(items, kinds), items)
        if len(fits) == 1:
            chosen[key] = fits[0]
        elif len(fits) > 1 and key in ("tool_number", "tool_asset"):
            raise InputError(f"{source}: several items fit `{key}`; {_advice(key, fits)}")
        elif fits and key != "actual_feed":
            warnings.append(f"{source}: `{key}` is unknown, as several items fit; {_advice(key, fits)}")

    spindles = _spindles(items)
    if settings.axis_loads is None:
        taken = [chosen.get("spindle_load"), *(spindle.get("spindle_load") for spindle in spindles)]
        axes = [item for item in items if item.kind in _OF_A_SPINDLE["spindle_load"] and item not in taken]
        chosen |= {f"{AXIS_LOADS}{read_item(None, axis.name)}": axis for axis in axes[:_MOST_AXES]}
    warnings += _scale_feeds(chosen, steps, source)
    found = tuple(
        Spindle(
            spindle.get("actual_rpm", spindle["spindle_rpm"]).id,
            {key: item.id for key, item in spindle.items() if key not in off},
        )
        for spindle in spindles
    )
    if lost := sorted(steps.keys() - chosen.keys() - {key for spindle in found for key in spindle.ids}):
        raise InputError(f'{source}: no item is found for `{lost[0]}`; add item = "ID", from /probe')
    if not chosen.keys() & {"tool_number", "tool_asset"}:
        warnings.append(f"{source}: the device names no tool, so no tool change is seen; set `tool_number`")
    return Items(
        {key: item.id for key, item in chosen.items()},
        found,
        steps,
        next((item.id for item in items if item.kind == "ASSET_CHANGED"), None),
        "tool_asset" in chosen and settings.tool_life is None,
        tuple(warnings),
    )


def _named(key: str, wanted: str, items: Sequence[DataItem], source: str) -> DataItem:
    fits = [i for i in items if i.id == wanted] or [i for i in items if i.name == wanted]
    if len(fits) > 1:
        raise InputError(f"{source}: several items fit `{key}`; {_advice(key, fits)}")
    if not fits:
        kinds = {**_KINDS, **_OF_A_SPINDLE}.get(key, _OF_A_SPINDLE["spindle_load"])
        typed = [item for item in items if item.kind in kinds]
        raise InputError(f'{source}: the device has no item "{wanted}"; {_advice(key, typed)}')
    return fits[0]


def _best(items: Sequence[DataItem], kinds: Sequence[str]) -> list[DataItem]:
    """Each component's best. A kind ranks the items of one spindle or path, and never picks among them."""
    ranks = {item: kinds.index(item.kind) for item in items if item.kind in kinds}
    best: dict[Element, int] = {}
    for item, rank in ranks.items():
        best[item.component] = min(rank, best.get(item.component, rank))
    return [item for item, rank in ranks.items() if rank == best[item.component]]


def _beside(number: DataItem | None, fits: list[DataItem], items: Sequence[DataItem]) -> list[DataItem]:
    """Those that may belong to this tool number: another path's do not."""
    if number is None:
        return fits
    numbered = {item.component for item in items if item.kind in _KINDS["tool_number"]}
    own = [item for item in fits if item.component is number.component]
    return own or [
        item for item in fits if item.component not in numbered or number.component not in numbered
    ]


def _spindles(items: Sequence[DataItem]) -> list[dict[str, DataItem]]:
    """A spindle that is also an axis has two loads. Its own is named like its speed, as `Sload` is."""
    spindles = []
    for speed in _best(items, _OF_A_SPINDLE["spindle_rpm"]):
        own = [item for item in items if item.component is speed.component]
        own = [item for item in own if item.name[:1] == speed.name[:1]] + own
        spindles.append({key: fits[0] for key, kinds in _OF_A_SPINDLE.items() if (fits := _best(own, kinds))})
    return spindles


def _scale_feeds(chosen: dict[str, DataItem], steps: dict[str, Item], source: str) -> list[str]:
    """Gives each feed the scale of its declared unit, unless it has one. Returns warnings."""
    warnings = []
    for key in [key for key in ("feed", "actual_feed") if key in chosen]:
        step, units = steps.get(key, Item()), chosen[key].get("units")
        if key == "actual_feed" and key not in steps and chosen[key] == chosen.get("feed"):
            steps[key] = steps["feed"]
        elif step.scale is None and units in TO_MM_PER_MIN:
            steps[key] = step.model_copy(update={"scale": TO_MM_PER_MIN[units]})
        elif step.scale is None:
            warnings.append(f"{source}: {chosen.pop(key)} is in {units}; give `{key}` a scale to mm/min")
            if key in steps:
                raise InputError(warnings[-1])
    return warnings


def _advice(key: str, candidates: Sequence[DataItem]) -> str:
    if not candidates:
        return f"remove `{key}`, or take an id from /probe"
    return f'write {key} = "ID" with one of: {", ".join(map(str, candidates))}'


def raw_values(items: Items, values: Mapping[str, str | None]) -> dict[str, str | None]:
    """The values by data item id, as `control_state` takes them."""

    def speed(spindle: Spindle) -> float:
        try:
            return abs(float(values.get(spindle.speed) or "")) + 1
        except ValueError:
            return 0.0

    ids = max(items.spindles, key=speed).ids | items.ids if items.spindles else items.ids
    return {key: values.get(id) for key, id in ids.items()}
