"""The shop by machine, and which of each machine's tools a view shows."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from wearflow.records.heartbeats import Heartbeat
from wearflow_app.dashboard.rows import BAD_NEWS, ToolRow, in_natural_order
from wearflow_app.status.pipeline import Trouble

FEWEST_ROWS, MOST_ROWS = 3, 6
"""Of a machine in the overview. Its magazine shows all the others."""


class Machine(NamedTuple):
    name: str | None
    """None stands for the tools that are in no machine."""
    rows: list[ToolRow]
    emptied: list[ToolRow]
    """Retired tools in whose pockets no other has been seen yet."""
    in_spindle: str | None
    troubles: tuple[Trouble, ...]
    heartbeat: Heartbeat | None
    """The last from `acquire`, while that is running."""
    watched: bool
    """False if it is fed by a program that sends no heartbeats."""
    last_cut_s: float | None

    @property
    def by_name(self) -> tuple[bool, object]:
        return self.name is None, in_natural_order(self.name or "")


class Group(NamedTuple):
    """A machine, with those of its tools that a view shows."""

    machine: Machine
    rows: list[ToolRow]
    tools: int
    """How many it could show."""


def matcher(search: str, machines: Collection[str | None]) -> Callable[..., bool]:
    """Gives a test of a machine and some texts, all of which together must hold every word of the search.

    A machine's whole name means that machine alone, so `mill-3` does not find `mill-30`.
    """
    words, names = search.casefold().split(), {tuple(m.casefold().split()): m for m in machines if m}
    spans = [(a, b) for a in range(len(words)) for b in range(len(words), a, -1)]
    start, end = next(((a, b) for a, b in spans if tuple(words[a:b]) in names), (0, 0))
    named, others = words[start:end], words[:start] + words[end:]

    def matches(machine: str | None, *texts: str | None) -> bool:
        if named and (machine or "").casefold().split() != named:
            return False
        return all(word in " ".join(filter(None, (machine, *texts))).casefold() for word in others)

    return matches


def overview(machines: Sequence[Machine]) -> list[Group]:
    """Machines with bad news come first. The others keep their places, so that a wall screen holds still."""
    groups = (Group(one, _outline(one.rows, one.in_spindle), len(one.rows)) for one in machines)
    return sorted(groups, key=_rank)


def found(machines: Sequence[Machine], search: str, state: str, limit: int) -> tuple[list[Group], int]:
    """The first `limit` tools that match, and how many match in all."""
    matches = matcher(search, {machine.name for machine in machines})
    groups = []
    for machine in machines:
        rows = [
            row for row in machine.rows if state in ("", row.state) and matches(machine.name, *_texts(row))
        ]
        groups.append(Group(machine, sorted(rows, key=_most_wanted), len(rows)))
    groups.sort(key=_rank)
    # One machine's many tools must not push another's bad news off the page.
    ranked = sorted((row for group in groups for row in group.rows), key=lambda r: r.state not in BAD_NEWS)
    kept = {row.record.tool for row in ranked[:limit]}
    groups = [group._replace(rows=[r for r in group.rows if r.record.tool in kept]) for group in groups]
    return [group for group in groups if group.rows], len(ranked)


def _texts(row: ToolRow) -> tuple[str | None, ...]:
    return row.record.tool, row.record.tool_type, row.pocket and f"T{row.pocket}"


def _most_wanted(row: ToolRow) -> tuple[object, ...]:
    """Of retired tools, the latest comes first, as it is the one that waits for the microscope."""
    return (True, -row.record.time.timestamp()) if row.state == "retired" else (False, *row.urgency)


def _rank(group: Group) -> tuple[int, bool, object]:
    worst = min(
        (BAD_NEWS.index(row.state) for row in group.rows if row.state in BAD_NEWS), default=len(BAD_NEWS)
    )
    return worst, not group.machine.troubles, group.machine.by_name


def _outline(rows: list[ToolRow], in_spindle: str | None) -> list[ToolRow]:
    """The tool in the spindle and the bad news, filled up with the most urgent of the rest."""
    cutting = [row for row in rows if row.record.tool == in_spindle]
    others = sorted((row for row in rows if row.record.tool != in_spindle), key=lambda row: row.urgency)
    bad = sum(row.state in BAD_NEWS for row in rows)
    shown = min(max(bad + 1, FEWEST_ROWS), MOST_ROWS)
    return sorted(cutting + others[: shown - len(cutting)], key=lambda row: row.urgency)
