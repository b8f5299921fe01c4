"""How much each tool has been cutting lately, for each hour in which its machine was working."""

import bisect
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from wearflow.records.results import WearRecord

MAX_CUTS = 3_000
"""Of each machine."""
MAX_MACHINES = 1_000
PAUSE_S = 3_600.0
"""A machine that made no cut for longer than this stood still, as at night, and that time is left out."""

_STALE_SHARE = 0.02


@dataclass
class _Machine:
    times_s: list[float] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    fresh: int = 0
    """The cuts that `rates` does not count yet. A tool that it lacks makes it stale at once."""
    rates: dict[str, float] = field(default_factory=dict)


class Paces:
    """The pace is taken over each machine's last `hours` of work, however long ago those were.

    `pocket` gives a tool's pocket in a machine. The cutters that followed each other in one share its pace.
    """

    def __init__(self, hours: float, pocket: Callable[[str, str], str | None]) -> None:
        self._span_s, self._pocket = 3600 * hours, pocket
        self._machines: dict[str, _Machine] = {}

    def take(self, record: WearRecord) -> None:
        """A cut is known by its time, so a repeat counts once, and a moved cut for its new tool."""
        if record.source != "cut" or record.withdrawn or not record.machine:
            return
        if (machine := self._machines.get(record.machine)) is None:
            if len(self._machines) >= MAX_MACHINES:
                del self._machines[min(self._machines, key=lambda name: self._machines[name].times_s[-1])]
            machine = self._machines[record.machine] = _Machine()
        times_s, time_s = machine.times_s, record.time.timestamp()
        at = bisect.bisect_left(times_s, time_s)
        end = at + (at < len(times_s) and times_s[at] == time_s)
        times_s[at:end], machine.tools[at:end] = [time_s], [record.tool]
        if len(times_s) > MAX_CUTS:
            del times_s[: MAX_CUTS // 20], machine.tools[: MAX_CUTS // 20]
        machine.fresh += 1 if record.tool in machine.rates else MAX_CUTS

    def last_cut_s(self, machine: str | None) -> float | None:
        found = self._machines.get(machine or "")
        return found.times_s[-1] if found else None

    def cuts_an_hour(self, tool: str, machine: str | None) -> float | None:
        """0 for a tool that has not cut lately, and None if its machine has no pace yet."""
        if machine is None or (found := self._machines.get(machine)) is None or len(found.times_s) < 2:
            return None
        if found.fresh > _STALE_SHARE * len(found.times_s):
            found.rates, found.fresh = self._rates(machine, found), 0
        return found.rates.get(tool, 0.0)

    def _rates(self, name: str, machine: _Machine) -> dict[str, float]:
        """A pocket's cuts over the time since the first of them, so that a new job counts in full."""
        gaps_s = [later - earlier for earlier, later in pairwise(machine.times_s)]
        usual_s = statistics.median_low(gaps_s)
        cuts: Counter[str] = Counter()
        since_s: dict[str, float] = {}
        worked_s = 0.0
        for tool, gap_s in zip(reversed(machine.tools), reversed([*gaps_s, usual_s]), strict=True):
            worked_s += gap_s if gap_s <= PAUSE_S else usual_s
            cuts[tool] += 1
            since_s[tool] = worked_s
            if worked_s >= self._span_s:
                break
        pockets: dict[tuple[str, str], list[str]] = {}
        for tool in cuts:
            pocket = self._pocket(tool, name)
            pockets.setdefault(("pocket", pocket) if pocket else ("tool", tool), []).append(tool)
        return {
            tool: 3600 * sum(cuts[one] for one in tools) / max(since_s[one] for one in tools)
            for tools in pockets.values()
            for tool in tools
        }
