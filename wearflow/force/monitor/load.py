"""Load growth: how far the channels' levels have risen over the tool's first cuts. It needs no model."""

import math
from dataclasses import dataclass

import numpy as np

from wearflow.force.channels import LEVEL, Floats, arranged, layout, measure, middle, roles_of
from wearflow.force.cut import Cut
from wearflow.force.operations import Judgement
from wearflow.force.operations.baseline import Baseline, relative

_FIRST_CUTS = 5
_GROWN = math.log(1.4)
_EASED = math.log(1.1)
_EASED_CUTS = 5
_MOST = 50.0


@dataclass(frozen=True)
class Load:
    """One tool's load so far. Growths are logarithms."""

    baseline: Baseline
    last: Floats
    """Each channel's growth at its last cut."""
    held: Floats
    """What two cuts in a row have reached, so that one hard spot does not count."""
    growth: float | None = None
    leading: tuple[str, ...] = ()
    """The channels that grew most."""
    grown: bool = False
    """The alert's episode is open."""
    eased_cuts: int = 0


def follow_load(state: Load | None, cut: Cut, judgement: Judgement) -> Load | None:
    """A channel that is out, or still learning a new operation, counts with its last known growth."""
    found, roles = layout(cut.names), roles_of(cut.names, tuple(cut.roles.items()))
    if not found.channels:
        return state
    known = state.baseline.names if state else ()
    channels = known if set(found.channels) <= set(known) else tuple(dict.fromkeys(known + found.channels))
    levels = measure(found, cut.values, np.array([role == "drive" for role in roles.values()]))[LEVEL]
    sizes = arranged(np.where(levels > -np.inf, np.exp(levels), np.nan), found.channels, channels)
    baseline, seen = relative(state.baseline if state else None, channels, sizes, judgement, _FIRST_CUTS)
    last, held = arranged(np.array([state.last, state.held]) if state else np.zeros((2, 0)), known, channels)
    with np.errstate(all="ignore"):
        now = np.log(seen.values / seen.first)
    held = np.where((now == now) & (not seen.learning), np.fmin(now, last), held)
    last = np.where(now == now, now, last)

    # Many channels hardly feel wear, so in each role the half that grew most speaks for the tool.
    by_role: dict[str, list[tuple[float, str]]] = {}
    for growth, channel in sorted(
        ((x, c) for x, c in zip(held.tolist(), channels, strict=True) if x == x), reverse=True
    ):
        by_role.setdefault(roles.get(channel, "other"), []).append((growth, channel))
    if not by_role:
        return Load(baseline, last, held)
    halves = [ranked[: (len(ranked) + 1) // 2] for ranked in by_role.values()]
    growth, leading = max((sum(x for x, _ in half) / len(half), half) for half in halves)
    growth = min(growth if found.named else middle(held), _MOST)
    eased_cuts = min(state.eased_cuts + 1, _EASED_CUTS) if state and growth < _EASED else 0
    grown = growth > _GROWN or bool(state and state.grown and eased_cuts < _EASED_CUTS)
    return Load(baseline, last, held, growth, tuple(channel for _, channel in leading[:3]), grown, eased_cuts)
