"""What `acquire` remembers of one machine's tools, and the file that holds it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from connectors.acquire.pockets import SPINDLE, Change, Occupant, Pockets
from connectors.state_file import StateFile
from wearflow.records.base import EARLIEST_TIME
from wearflow.storage.codec import Format

V = TypeVar("V")

KEPT = 1_000
"""Of each kind of item. Older changes can no longer be undone, nor older announcements corrected."""


@dataclass(frozen=True)
class Announcement:
    """A mounting that `acquire` itself has sent."""

    time: datetime
    pocket: str
    tool: str
    usual_type: str | None
    """The pocket's, by the settings."""
    tool_number: str | None = None


@dataclass(frozen=True)
class Life:
    """The control's life counters, and the tool under which they last moved."""

    tool: str
    counters: dict[str, float]


@dataclass(frozen=True)
class ToolMemory:
    pockets: dict[str, Occupant] = field(default_factory=lambda: {SPINDLE: Occupant()})
    """What each held before `changes`."""
    settled: datetime = EARLIEST_TIME
    """Events that were made up to this time are already in `pockets`."""
    changes: tuple[Change, ...] = ()
    undone: tuple[str, ...] = ()
    """The ids of changes that do not count."""
    announced: tuple[Announcement, ...] = ()
    mounted: str | None = None
    """The tool that the flows were last told is in the spindle."""
    first_assets: dict[str, str] = field(default_factory=dict)
    """By tool number. Any other asset under that number has replaced this one."""
    last_assets: dict[str, str] = field(default_factory=dict)
    """By tool number, the pocket of the latest asset under it."""
    own_ids: dict[str, str] = field(default_factory=dict)
    """The pocket of each asset id that means something in this machine only."""
    first_suffixes: dict[str, str] = field(default_factory=dict)
    """By pocket, the suffix of the cutter that has its plain name."""
    lives: dict[str, Life] = field(default_factory=dict)
    """By pocket."""
    part: int = 0
    """Counts the runs of part programs."""
    ages_known: bool = False
    """The machine's tools were being counted from new before this memory began, and go on so."""

    def standing(self, machine: str) -> Pockets:
        undone = set(self.undone)
        return Pockets(machine, self.pockets, tuple(c for c in self.changes if c.id not in undone))

    def trimmed(self, machine: str) -> "ToolMemory":
        """With its oldest changes settled into the pockets, and the oldest assets forgotten."""
        pockets, settled, changes = self.pockets, self.settled, self.changes
        if len(changes) > KEPT:
            settled = sorted(change.time for change in changes)[KEPT // 10]
            oldest = replace(self, changes=tuple(change for change in changes if change.time <= settled))
            pockets = oldest.standing(machine).latest()
            changes = tuple(change for change in changes if change.time > settled)
        if len(pockets) > KEPT:  # one that was never changed is the same when it is seen again
            held = self.standing(machine).latest()
            plain = [pocket for pocket, tool in held.items() if tool.since == EARLIEST_TIME and pocket]
            forgotten = set(plain[: KEPT // 10])
            pockets = {pocket: tool for pocket, tool in pockets.items() if pocket not in forgotten}
        return replace(
            self,
            pockets=pockets,
            settled=settled,
            changes=changes,
            undone=self.undone[-KEPT:],
            announced=self.announced[-KEPT:],
            first_assets=_newest(self.first_assets),
            last_assets=_newest(self.last_assets),
            own_ids=_newest(self.own_ids),
            first_suffixes=_newest(self.first_suffixes),
            lives=_newest(self.lives),
        )


def _newest(known: dict[str, V]) -> dict[str, V]:
    return dict(list(known.items())[-KEPT:]) if len(known) > KEPT else known


def memory_file(path: Path | None) -> StateFile[ToolMemory]:
    return StateFile(path, Format("tool_memory", ToolMemory), ToolMemory())
