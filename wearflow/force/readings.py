"""Wear readings that cannot be right, such as 1350 typed for 135, or cut 3000 for cut 300.

A sudden rise that lasts, as from chipping, stays, and so do small falls. A slipped digit in a tool's only
reading is caught only when it is too high, and two other tools were measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from wearflow.hmm.arrays import Floats
from wearflow.hmm.interface import ToolHistory

_SLIP = 4.0
"""A slipped digit is a factor of ten. Chipping has been seen to multiply the wear by nearly three."""
_FAR = 2.0
"""Times what the other tools reach, in wear or in cuts."""
_NOISE = 0.25
"""Of a tool's usual last wear. A smaller fall may be the microscope's, however small the readings."""
_NEIGHBOURS = 3


@dataclass(frozen=True)
class SuspectReading:
    """A reading that training and evaluation leave out."""

    tool: str
    cut: int
    wear_um: float
    reason: str

    def __str__(self) -> str:
        return (
            f"The reading of {self.wear_um:g} µm for {self.tool} at cut {self.cut} cannot be right, and is "
            f"left out: {self.reason}. Correct it among the dataset's wear readings."
        )


@dataclass(frozen=True)
class _Others:
    """The measured tools beside the one that is screened."""

    tools: Sequence[ToolHistory]
    last_um: Floats
    life_cuts: Floats


def screen_readings(histories: Sequence[ToolHistory]) -> tuple[list[ToolHistory], list[SuspectReading]]:
    """The tools without their suspect readings, and those readings. A sound tool is the same object."""
    measured = [history for history in histories if len(history.reading_cuts)]
    ends = np.reshape([(_last_um(tool), _life_cuts(tool)) for tool in measured], (-1, 2))
    screened, suspects = [], []
    for history in histories:
        rest = [at for at, other in enumerate(measured) if other is not history]
        others = _Others([measured[at] for at in rest], *ends[rest].T)
        found = _suspects(history, others) if len(history.reading_cuts) else {}
        kept = np.delete(np.arange(len(history.reading_cuts)), list(found))
        cuts, readings_um = history.reading_cuts[kept], history.readings_um[kept]
        screened.append(replace(history, reading_cuts=cuts, readings_um=readings_um) if found else history)
        suspects += [
            SuspectReading(history.tool, int(history.reading_cuts[at]), float(history.worst_um[at]), reason)
            for at, reason in sorted(found.items())
        ]
    return screened, suspects


def _suspects(tool: ToolHistory, others: _Others) -> dict[int, str]:
    """By place among the tool's readings."""
    cuts, wear_um = tool.reading_cuts, tool.worst_um
    usual_last_um = float(np.median(others.last_um)) if others.tools else _last_um(tool)
    found = _misplaced(tool, others, _NOISE * usual_last_um)
    kept = [at for at in range(len(cuts)) if at not in found]
    while (at := _contradicted(tool, kept, others.tools, _NOISE * usual_last_um)) is not None:
        near_um = [wear_um[other] for other in sorted(kept, key=lambda other: abs(other - at))[1:3]]
        found[at] = f"wear does not fall, and the tool's readings near it are about {median(near_um):g} µm"
        kept.remove(at)

    # Nothing contradicts a last reading, so it must be far past both its own tool's trend and the others.
    if len(kept) > 1:
        before, last = kept[-2:]
        earlier_um = max(wear_um[kept[-1 - _NEIGHBOURS : -1]])
        trend_um = earlier_um * cuts[last] / max(cuts[before], 1)
        if wear_um[last] > max(_SLIP * trend_um, _FAR * usual_last_um * bool(others.tools)) and earlier_um:
            found[last] = f"the tool read {wear_um[before]:g} µm at cut {cuts[before]}"
    if kept and len(others.tools) > 1:
        last = kept[-1]
        reach_um = np.median(others.last_um * np.maximum(cuts[last] / others.life_cuts, 1))
        alone = wear_um[last] > _SLIP * max(wear_um[kept[:-1]], default=0.0)
        if alone and wear_um[last] > _SLIP * reach_um > 0:
            found.setdefault(last, f"the other tools end near {usual_last_um:g} µm")
    return found


def _misplaced(tool: ToolHistory, others: _Others, noise_um: float) -> dict[int, str]:
    """Readings long after the tool's last recorded cut, or after it and with less wear than it had."""
    if not len(tool.cuts):
        return {}
    last_cut, within = int(tool.cuts[-1]), tool.reading_cuts <= tool.cuts[-1]
    # Where all tools were recorded only for a while and read much later, that is the shop's way.
    usual_cuts = float(np.median(others.life_cuts)) if others.tools else 0 if within.any() else np.inf
    far = tool.reading_cuts > _FAR * max(last_cut, usual_cuts)
    fell = tool.worst_um < (median(tool.worst_um[within][-_NEIGHBOURS:]) if within.any() else 0) - noise_um
    return dict.fromkeys(
        np.flatnonzero(far | (fell & ~within)).tolist(), f"the tool's last cut is {last_cut}"
    )


def _contradicted(
    tool: ToolHistory, kept: list[int], others: Sequence[ToolHistory], noise_um: float
) -> int | None:
    """The reading that takes part in the most steep falls. Of two, the one least like all the rest."""
    wear_um, falls = tool.worst_um[kept], np.zeros(len(kept))
    for apart in range(1, _NEIGHBOURS + 1):
        earlier, later = wear_um[:-apart], wear_um[apart:]
        fell = (earlier > _SLIP * later) & (earlier - later > noise_um)
        falls[:-apart] += fell
        falls[apart:] += fell
    if not falls.any():
        return None
    tied = np.array(kept)[falls == falls.max()]
    rest = np.setdiff1d(kept, tied)
    lines = [(other.reading_cuts, other.worst_um) for other in others]
    lines += [(tool.reading_cuts[rest], tool.worst_um[rest])] * bool(len(rest))
    usual_um = np.median([np.interp(tool.reading_cuts[tied], *line) for line in lines] or [[0.0]], axis=0)
    return int(tied[np.abs(np.log((tool.worst_um[tied].clip(0) + 1) / (np.abs(usual_um) + 1))).argmax()])


def _last_um(tool: ToolHistory) -> float:
    """The median of the last few readings, so that one slip does not move it."""
    return float(np.median(tool.worst_um[-_NEIGHBOURS:]))


def _life_cuts(tool: ToolHistory) -> int:
    return max(int(tool.cuts.max(initial=1)), int(tool.reading_cuts[-1]))
