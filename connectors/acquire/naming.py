"""Which pocket a control's words for a tool mean, so that two machines never share a tool by accident."""

import re
from dataclasses import replace
from datetime import datetime

from connectors.acquire.pockets import SPINDLE, pocket_named_in, pocket_of, pocket_with_id
from connectors.acquire.tool_memory import ToolMemory
from connectors.control.tool_ids import names_its_pocket, plain_number
from connectors.instruments import ControlState
from wearflow.records.events import ToolEvent

_REMEMBERED = 50_000


class Sightings:
    """Which machine was the first to name each tool, and which the last, by the events so far."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[tuple[datetime, str], tuple[datetime, str]]] = {}

    def note(self, tool: str, machine: str, time: datetime) -> None:
        now = (time, machine)
        first, last = self._seen.pop(tool, (now, now))
        self._seen[tool] = min(first, now), max(last, now)
        if len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]

    def first(self, tool: str) -> str | None:
        return self._seen[tool][0][1] if tool in self._seen else None

    def last(self, tool: str) -> str | None:
        return self._seen[tool][1][1] if tool in self._seen else None


def find_pocket(
    machine: str, shared_ids: bool | None, state: ControlState, memory: ToolMemory, sightings: Sightings
) -> tuple[str, ToolMemory]:
    """The pocket in use, and the memory with what was decided on the way. Each thing is decided once."""
    number, asset = state.tool_number, state.tool_asset
    pocket = pocket_of(None if number == "0" else number, asset)
    if asset and not shared_ids:
        if asset not in memory.own_ids and (
            own := _own_pocket(machine, shared_ids is False, asset, number, sightings.first(asset))
        ):
            memory = replace(memory, own_ids={**memory.own_ids, asset: own})
        pocket = memory.own_ids.get(asset, pocket)
    if pocket == SPINDLE or (asset and pocket == pocket_of(None, asset)):
        return pocket, memory

    # The first cutter under a number has the plain name, and each further one adds its suffix.
    suffix = state.tool_suffix or ""
    with_suffix = f"{pocket}{'.' * suffix[:1].isdigit()}{suffix[:20]}"
    if pocket not in memory.first_suffixes and not (suffix and with_suffix in memory.pockets):
        memory = replace(memory, first_suffixes={**memory.first_suffixes, pocket: suffix})
    return pocket if memory.first_suffixes.get(pocket) == suffix else with_suffix, memory


def announced_pocket(machine: str, event: ToolEvent) -> str | None:
    """The pocket that one of this machine's mountings was named for, if its name tells."""
    asset = re.sub(r"-\d+$", "", event.tool)
    return (
        pocket_with_id(asset)
        if names_its_pocket(asset, event.tool_number)
        else pocket_named_in(machine, event.tool)
    )


def with_own_name(memory: ToolMemory, machine: str, asset: str) -> ToolMemory:
    """With the machine's name before an id that has proved to be another machine's too."""
    shared, own = pocket_with_id(asset), _prefixed_pocket(machine, asset)
    return replace(
        memory,
        own_ids={**memory.own_ids, asset: own},
        pockets={own if pocket == shared else pocket: tool for pocket, tool in memory.pockets.items()},
        last_assets={number: own if held == shared else held for number, held in memory.last_assets.items()},
        announced=tuple(replace(a, pocket=own) if a.pocket == shared else a for a in memory.announced),
    )


def _prefixed_pocket(machine: str, asset: str) -> str:
    return pocket_with_id(f"{machine[:40]}-{asset}")


def _own_pocket(machine: str, own: bool, asset: str, number: str | None, first: str | None) -> str | None:
    """None for an id that means one tool in the whole shop. `first` is the machine that first named it."""
    plain = plain_number(asset, number)
    if not (own or plain or names_its_pocket(asset, number)):
        return None
    if first == machine or not (first or plain):  # a record that has this name already keeps it
        return pocket_with_id(asset)
    return pocket_of(plain, None) if plain and number in (None, plain) else _prefixed_pocket(machine, asset)
