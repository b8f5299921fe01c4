"""Load growth: how far the channels' levels have risen over the tool's first cuts. It needs no model."""

import math
from dataclasses import dataclass

import numpy as np

from wearflow.force.channels import LEVEL, Floats, arranged, middle
from wearflow.force.cut import Cut
from wearflow.force.operations import Judgement
from wearflow.force.operations.baseline import Baseline, relative

_FIRST_CUTS = 5
_RUN_IN_CUTS = 20
_SETTLED = math.log(1.35)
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
    first_levels: tuple[float, ...]
    """Of the median channel, in the first cuts."""
    growth: float | None = None
    leading: tuple[str, ...] = ()
    """The channels that grew most."""
    grown: bool = False
    """The alert's episode is open."""
    eased_cuts: int = 0


def follow_load(state: Load | None, cut: Cut, judgement: Judgement) -> Load | None:
    """A channel that is out, or still learning a new operation, counts with its last known growth."""
    known = state.baseline.names if state else ()
    signals = cut.signals(known)
    channels, sizes = signals.channels, np.exp(signals.live[LEVEL])
    first = (*(state.first_levels if state else ()), middle(signals.live[LEVEL]))[:_FIRST_CUTS]
    # The highest may be a hard spot. If the others differ, the tool is still running in.
    first_cuts = _RUN_IN_CUTS if sorted(first)[-2:][0] - min(first) > _SETTLED else _FIRST_CUTS
    baseline, seen = relative(state.baseline if state else None, channels, sizes, judgement, first_cuts)
    last, held = arranged(np.array([state.last, state.held]) if state else np.zeros((2, 0)), known, channels)
    with np.errstate(all="ignore"):
        now = np.log(seen.values / seen.first)
    held = np.where((now == now) & (baseline.cuts >= _FIRST_CUTS), np.fmin(now, last), held)
    last = np.where(now == now, now, last)

    # Many channels hardly feel wear, so in each role the half that grew most speaks for the tool.
    by_role: dict[str, list[tuple[float, str]]] = {}
    for growth, channel in sorted(
        ((x, c) for x, c in zip(held.tolist(), channels, strict=True) if x == x), reverse=True
    ):
        by_role.setdefault(cut.roles.get(channel, "other"), []).append((growth, channel))
    if not by_role:
        return Load(baseline, last, held, first)
    halves = [ranked[: (len(ranked) + 1) // 2] for ranked in by_role.values()]
    growth, leading = max((sum(x for x, _ in half) / len(half), half) for half in halves)
    growth = min(growth if signals.named else middle(held), _MOST)
    eased_cuts = min(state.eased_cuts + 1, _EASED_CUTS) if state and growth < _EASED else 0
    grown = growth > _GROWN or bool(state and state.grown and eased_cuts < _EASED_CUTS)
    return Load(
        baseline, last, held, first, growth, tuple(channel for _, channel in leading[:3]), grown, eased_cuts
    )
