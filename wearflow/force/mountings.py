"""Which tool a cut belongs to, where a mounting was dated back or undone after the cut was stamped."""

import bisect
from dataclasses import dataclass

from wearflow.records.base import to_us
from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import UNIDENTIFIED, unidentified_tool

KEPT = 1_000
"""A machine's latest mountings, and as many older ones that move cuts."""
SEALED_MOUNTINGS = "mountings.mountings", "mountings.undoings"
"""For the `Format` of a state whose `mountings` is a `MountingsState`."""
_HEARD_US = 3_000_000
"""By then `acquire` has heard of an entry, so a cut that it cannot name is not of that tool.

It is short, as the tool may be retired or moved soon after, and its machine's cuts are then unnamed again.
"""


@dataclass(frozen=True, slots=True)
class Mounting:
    id: str
    time_us: int
    tool: str
    tool_type: str | None
    age_unknown: bool
    replaces: str | None
    entered_us: int | None
    """None where no person entered it, as when `acquire` announces a tool change."""


@dataclass(frozen=True, slots=True)
class Undoing:
    mounting: str
    time_us: int
    tool: str
    gives_back_to: str | None
    by_person: bool


@dataclass(frozen=True)
class MountingsState:
    mountings: tuple[Mounting, ...] = ()
    undoings: tuple[Undoing, ...] = ()


@dataclass(frozen=True, slots=True)
class Owner:
    """The tool that gets the cuts stamped with another."""

    tool: str
    tool_type: str | None
    age_unknown: bool


_Moves = dict[str, tuple[Owner, int]]
"""By the tool in a cut's stamp: who gets it, and when that was said."""


class Mountings:
    """One machine's mountings. What it answers does not depend on the order in which they were taken."""

    def __init__(self, machine: str, stored: MountingsState | None = None) -> None:
        stored = stored or MountingsState()
        self._mountings = {mounting.id: mounting for mounting in stored.mountings}
        self._undoings = {undoing.mounting: undoing for undoing in stored.undoings}
        self._unidentified = unidentified_tool(machine)
        self._starts_us: list[int] = []
        self._moves: list[_Moves] = []
        self._decisive: set[str] = set()
        self._stale = True

    @property
    def state(self) -> MountingsState:
        return MountingsState(tuple(self._mountings.values()), tuple(self._undoings.values()))

    def take(self, event: ToolEvent) -> bool:
        """Takes a mounting or an undo. Returns whether a cut may now have another owner."""
        time_us, entered_us = to_us(event.time), to_us(event.entered) if event.entered else None
        if event.kind == "undo":
            if event.entry is None or event.entry in self._undoings:
                return False
            undoing = Undoing(
                event.entry, entered_us or time_us, event.tool, event.replaces, bool(entered_us)
            )
            self._undoings[event.entry], matters = undoing, True
        elif (id := event.id) in self._mountings:
            return False
        else:
            said = event.tool, event.tool_type, event.age_unknown, event.replaces, entered_us
            self._mountings[id] = Mounting(id, time_us, *said)
            matters = bool(event.replaces) or id in self._undoings
            if self._moves:
                matters |= time_us <= self._starts_us[-1] or event.tool in self._moves[-1]
        self._stale |= matters
        if len(self._mountings) > len(self._decisive) + 1.25 * KEPT or len(self._undoings) > 2 * KEPT:
            self._forget_oldest()
        return self._stale

    def owner(self, stamped: str, time_us: int) -> Owner | None:
        """None if the stamp is right."""
        if self._stale:
            self._follow()
        period = bisect.bisect_right(self._starts_us, time_us) - 1
        if period < 0 or stamped not in (moves := self._in_force(self._moves[period], time_us)):
            return None
        owner = moves[stamped][0]
        return Owner(owner.tool, UNIDENTIFIED, False) if owner.tool == self._unidentified else owner

    @property
    def last_said_us(self) -> int:
        """When the latest of the entries that move cuts was made."""
        return max((said_us for moves in self._moves for _, said_us in moves.values()), default=0)

    def _in_force(self, moves: _Moves, time_us: int) -> _Moves:
        if self._unidentified in moves and time_us > moves[self._unidentified][1] + _HEARD_US:
            return _without(moves, self._unidentified)
        return moves

    def _follow(self) -> None:
        """Goes through the mountings in order of time, and notes each change in who gets which cuts."""
        # A person may undo a mounting that is no longer known. All of that tool's cuts then go back.
        forgotten = [
            Mounting(id, 0, undoing.tool, None, False, None, None)
            for id, undoing in self._undoings.items()
            if undoing.by_person and id not in self._mountings
        ]
        self._starts_us, self._moves, self._decisive, self._stale = [], [], set(), False
        moves: _Moves = {}
        known: dict[str, Owner] = {}
        for mounting in sorted([*forgotten, *self._mountings.values()], key=_place):
            undoing, moves = self._undoings.get(mounting.id), self._in_force(moves, mounting.time_us)
            after = _undone(moves, known, undoing) if undoing else _mounted(moves, known, mounting)
            if after != moves:
                moves = after
                self._starts_us.append(mounting.time_us)
                self._moves.append(moves)
                self._decisive.add(mounting.id)

    def _forget_oldest(self) -> None:
        self._follow()
        in_order = sorted(self._mountings.values(), key=_place)
        older = [mounting for mounting in in_order[:-KEPT] if mounting.id in self._decisive]
        kept = {mounting.id: mounting for mounting in (*older[-KEPT:], *in_order[-KEPT:])}
        undoings = [item for id, item in self._undoings.items() if id in kept or id not in self._mountings]
        self._undoings = {undoing.mounting: undoing for undoing in undoings[-3 * KEPT // 2 :]}
        self._mountings, self._stale = kept, True


def _place(mounting: Mounting) -> tuple[int, int, str]:
    return mounting.time_us, mounting.entered_us or 0, mounting.id


def _without(moves: _Moves, stamped: str) -> _Moves:
    return {stamp: move for stamp, move in moves.items() if stamp != stamped} if stamped in moves else moves


def _mounted(moves: _Moves, known: dict[str, Owner], mounting: Mounting) -> _Moves:
    tool, said_us = mounting.tool, mounting.entered_us or mounting.time_us
    if tool in moves and mounting.entered_us is None and said_us <= moves[tool][1]:
        return moves  # announced before the mistake was known, so it is part of the mistake
    before = known.get(tool) or Owner(tool, None, mounting.age_unknown)
    owner = known[tool] = Owner(tool, mounting.tool_type or before.tool_type, before.age_unknown)
    if mounting.replaces:
        replaced = moves[mounting.replaces][0].tool if mounting.replaces in moves else mounting.replaces
        taken = [stamp for stamp, (to, _) in moves.items() if to.tool == replaced]
        moves = moves | dict.fromkeys([*taken, replaced, mounting.replaces], (owner, said_us))
    return _without(moves, tool)


def _undone(moves: _Moves, known: dict[str, Owner], undoing: Undoing) -> _Moves:
    if not (tool := undoing.gives_back_to):
        return moves
    owner = moves[tool][0] if tool in moves else known.get(tool) or Owner(tool, None, False)
    others = _without(moves, undoing.tool)
    said_us = max(undoing.time_us, moves[undoing.tool][1] if undoing.tool in moves else 0)
    return others if owner.tool == undoing.tool else others | {undoing.tool: (owner, said_us)}
