"""The shop's view: the tools that were asked for, by machine, most urgent first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from wearflow_app.dashboard.rows import BY_URGENCY, ToolRow

ROWS_A_PAGE = 100
ROWS_A_MACHINE = 4
"""In the overview. Bad news and the tool in the spindle are shown beyond that."""

_BAD_NEWS = ("broken", "worn_out", "warning")


@dataclass(frozen=True)
class MachineGroup:
    machine: str | None
    in_spindle: str | None
    rows: list[ToolRow]
    tools: int
    """How many match, which may be more than are shown."""


@dataclass(frozen=True)
class Shop:
    counts: dict[str, int]
    """Of the whole shop, by state."""
    groups: list[MachineGroup]
    tools: int
    """How many match."""
    more: bool
    """Whether the limit left rows out."""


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


def arrange(
    rows: Sequence[ToolRow],
    in_spindle: Callable[[str | None], str | None],
    search: str = "",
    state: str = "",
    limit: int = ROWS_A_PAGE,
) -> Shop:
    """Retired tools show only under their state, or in a search."""
    matches, overview = matcher(search, {row.record.machine for row in rows}), not (search.strip() or state)
    by_machine: dict[str | None, list[ToolRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.urgency):
        wanted = row.state == state if state else not (overview and row.state == "retired")
        if wanted and matches(row.record.machine, row.record.tool, row.record.tool_type):
            by_machine[row.record.machine].append(row)
    groups = []
    for machine, found in list(by_machine.items())[: limit + 1]:
        cutting = in_spindle(machine)
        shown = _outline(found, cutting) if overview and machine else found
        groups.append(MachineGroup(machine, cutting, shown, len(found)))
    # One machine's many tools must not push another's bad news off the page.
    ranked = sorted((row for group in groups for row in group.rows), key=lambda r: r.state not in _BAD_NEWS)
    kept = {row.record.tool for row in ranked[:limit]}
    groups = [replace(group, rows=[r for r in group.rows if r.record.tool in kept]) for group in groups]
    counts = dict.fromkeys(BY_URGENCY, 0) | Counter(row.state for row in rows)
    matching = sum(map(len, by_machine.values()))
    return Shop(counts, [group for group in groups if group.rows], matching, len(ranked) > limit)


def _outline(rows: list[ToolRow], in_spindle: str | None) -> list[ToolRow]:
    """Bad news and the tool in the spindle, filled up with the most urgent of the rest."""
    needed = [row for row in rows if row.record.tool == in_spindle or row.state in _BAD_NEWS]
    others = [row for row in rows if row.record.tool != in_spindle and row.state not in _BAD_NEWS]
    return sorted(needed + others[: max(0, ROWS_A_MACHINE - len(needed))], key=lambda row: row.urgency)
