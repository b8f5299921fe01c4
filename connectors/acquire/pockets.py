"""Which physical tool each pocket of one machine holds over time, given the mountings and retirements.

A pocket is whatever the control names: a tool number, or an asset id. Its tools follow from the changes
that stand, so undoing one is only leaving it out.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from wearflow.records.base import EARLIEST_TIME
from wearflow.settings.catalogue import unidentified_tool

SPINDLE = ""
"""The pocket in use while no control names one."""
_NUMBER, _ASSET, _WITH_ID = "number ", "asset ", "place "


@dataclass(frozen=True)
class Occupant:
    """A pocket's tool, from `since` on."""

    name: str | None = None
    """As a person gave it. Otherwise the tool is named for its pocket and generation."""
    generation: int = 1
    tool_type: str | None = None
    age_unknown: bool = False
    since: datetime = EARLIEST_TIME


@dataclass(frozen=True)
class Change:
    """A mounting or a retirement, as it bears on this machine."""

    id: str
    kind: Literal["mounted", "mounted_elsewhere", "named_elsewhere", "retired", "reset"]
    """`named_elsewhere` is by another control, and `reset` a retirement by this one's life counter."""
    time: datetime
    tool: str
    tool_type: str | None = None
    replaces: str | None = None
    pocket: str | None = None
    """Where a mounted tool goes if no pocket holds `replaces`."""


def pocket_of(tool_number: str | None, tool_asset: str | None) -> str:
    return _ASSET + tool_asset if tool_asset else _NUMBER + tool_number if tool_number else SPINDLE


def pocket_with_id(asset: str) -> str:
    """A pocket that is named by an asset id which stays in this machine, whichever cutter is in it."""
    return _WITH_ID + asset


def pocket_named_in(machine: str, tool: str) -> str | None:
    """The numbered pocket that a tool of this name would be named for."""
    match = re.fullmatch(rf"{re.escape(machine)}-T([^-]+)(-\d+)?", tool)
    return _NUMBER + match[1] if match else None


def tool_name(machine: str, pocket: str, occupant: Occupant) -> str:
    if occupant.name or pocket == SPINDLE:
        return occupant.name or unidentified_tool(machine)
    said = pocket.partition(" ")[2]
    first = (f"{machine}-T{said}" if pocket.startswith(_NUMBER) else said)[:200]
    return first if occupant.generation == 1 else f"{first[:190]}-{occupant.generation}"


class Pockets:
    """Each pocket's occupants in order of time, from its first and the changes since."""

    def __init__(self, machine: str, first: Mapping[str, Occupant], changes: tuple[Change, ...]) -> None:
        self._machine = machine
        self._occupants = {pocket: [occupant] for pocket, occupant in first.items()}
        self._pockets = {tool_name(machine, pocket, occupant): pocket for pocket, occupant in first.items()}
        self.tools = set(self._pockets)
        """All that were ever here."""
        for change in sorted(changes, key=lambda change: change.time):
            self._apply(change)

    def at(self, pocket: str, time: datetime) -> Occupant:
        first, *later = self._occupants.get(pocket, [Occupant()])
        return next((occupant for occupant in reversed(later) if occupant.since <= time), first)

    def latest(self) -> dict[str, Occupant]:
        return {pocket: occupants[-1] for pocket, occupants in self._occupants.items()}

    def holding(self, tool: str | None) -> str | None:
        """The pocket that holds this tool after all the changes."""
        return self._pockets.get(tool or "")

    def _apply(self, change: Change) -> None:
        held_in, goes_to = self.holding(change.tool), self.holding(change.replaces) or change.pocket
        # An asset id is the control's word on the tool itself, which holds again when it comes back.
        named_by_control = held_in == _ASSET + change.tool and change.kind not in ("retired", "reset")
        named_by_control |= held_in == _WITH_ID + change.tool and change.kind == "named_elsewhere"
        if held_in is not None and held_in != goes_to and not named_by_control:
            # A tool's own asset id that goes on cutting after its retirement may be any cutter.
            emptied = change.kind == "retired" and held_in.startswith((_NUMBER, _WITH_ID))
            replaced = emptied or change.kind == "reset"
            generation = self._occupants[held_in][-1].generation + 1
            self._put(held_in, Occupant(None, generation, None, not replaced, change.time))
        if goes_to is not None:
            last = self._occupants.setdefault(goes_to, [Occupant()])[-1]
            tool = last if goes_to == held_in else Occupant(change.tool, last.generation)
            self._put(goes_to, replace(tool, tool_type=change.tool_type or tool.tool_type, since=change.time))

    def _put(self, pocket: str, occupant: Occupant) -> None:
        occupants, tool = self._occupants[pocket], tool_name(self._machine, pocket, occupant)
        self._pockets.pop(tool_name(self._machine, pocket, occupants[-1]), None)
        self._pockets[tool] = pocket
        self.tools.add(tool)
        occupants.append(occupant)
