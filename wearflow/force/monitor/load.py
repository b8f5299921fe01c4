"""Load growth: how far the channels' levels have risen over the tool's first cuts. It needs no model.

A force's or a vibration's level is its spread, so an offset is no load; a drive's includes its mean. In a
table of features that has only `abs_mean`, `peak` or an energy, an offset does count. Where no name says what
a feature is, growth is the median over the positive values, and breakage is not watched.
"""

import math
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from wearflow.force.channels import LEVEL, Floats, among, arranged, chosen, middle
from wearflow.force.cut import Cut
from wearflow.force.operations import Judgement
from wearflow.force.operations.baseline import Baseline, relative
from wearflow.records.condition import Trace

_FIRST_CUTS = 5
_RUN_IN_CUTS = 20
_SETTLED = math.log(1.35)
_GROWN = math.log(1.4)
_GROWN_IN_RUN_IN = math.log(2.0)
_EASED_SHARE = 0.28  # of the bound
_TRACE_CUTS = 24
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
    """Of the mean channel, in the first cuts."""
    drives: tuple[str, ...]
    sensors: tuple[str, ...]
    growth: float | None = None
    leading: tuple[str, ...] = ()
    """The channels that grew most."""
    grown: bool = False
    """The alert's episode is open."""
    eased_cuts: int = 0
    recent: tuple[float, ...] = ()
    """The growth after each of the last cuts."""
    trace: Trace | None = None
    """Only at the cut that opens the episode."""


def follow_load(
    state: Load | None, cut: Cut, judgement: Judgement, limit: float | None = None
) -> Load | None:
    """A channel that is out, or still learning a new operation, counts with its last known growth.

    `limit` is the growth that raises the alert, such as 0.6, where the tool type sets one.
    """
    if not cut.names or cut.too_coarse:
        return replace(state, trace=None) if state else None
    known = state.baseline.names if state else ()
    signals = cut.signals(known)
    channels, levels = signals.channels, signals.live[LEVEL]
    first = state.first_levels if state else ()
    if len(first) < _FIRST_CUTS:
        first += (float(np.nan_to_num(levels).mean()),)
    # The highest may be a hard spot. If the others differ, the tool is still running in.
    first_cuts = _RUN_IN_CUTS if sorted(first)[-2:][0] - min(first) > _SETTLED else _FIRST_CUTS
    baseline, seen = relative(
        state.baseline if state else None, channels, np.exp(levels), judgement, first_cuts
    )
    last, held = arranged(np.array([state.last, state.held]) if state else np.zeros((2, 0)), known, channels)
    with np.errstate(all="ignore"):
        now = np.log(seen.values / seen.first)
    held = np.where((now == now) & (baseline.cuts >= _FIRST_CUTS), np.fmin(now, last), held)
    drives = chosen(channels, signals.drives | among(channels, state.drives if state else ()))
    sensors = chosen(channels, signals.sensors | among(channels, state.sensors if state else ()))
    load = Load(baseline, np.where(now == now, now, last), held, first, drives, sensors)
    if not (leading := _leading(load)):
        return load
    growth = min(fmean(x for x, _ in leading) if signals.named else middle(held), _MOST)
    bound = math.log1p(limit) if limit else _GROWN
    eased_cuts = min(state.eased_cuts + 1, _EASED_CUTS) if state and growth < _EASED_SHARE * bound else 0
    stays = bool(state and state.grown and eased_cuts < _EASED_CUTS)
    grown = stays or growth > (max(_GROWN_IN_RUN_IN, bound) if baseline.young else bound)
    recent = (*(state.recent[1 - _TRACE_CUTS :] if state else ()), growth)
    most = tuple(channel for _, channel in leading[:3])
    trace = _trace(recent, bound) if grown and not stays else None
    return Load(
        baseline, load.last, held, first, drives, sensors, growth, most, grown, eased_cuts, recent, trace
    )


def _trace(growths: tuple[float, ...], bound: float) -> Trace:
    count = len(growths)
    return Trace(
        channel="load, as a multiple of the first cuts",
        along="cuts",
        at=tuple(range(1 - count, 1)),
        level=tuple(round(math.exp(growth), 3) for growth in growths),
        low=(0.0,) * count,
        high=(round(math.exp(bound), 3),) * count,
    )


def _leading(load: Load) -> list[tuple[float, str]]:
    """Many channels hardly feel wear, so the half that grew most speaks: of the sensors, or of the drives."""
    pairs = zip(load.held.tolist(), load.baseline.names, strict=True)
    ranked = sorted(((growth, channel) for growth, channel in pairs if growth == growth), reverse=True)
    groups = [[pair for pair in ranked if pair[1] in role] for role in (load.sensors, load.drives)]
    halves = [group[: (len(group) + 1) // 2] for group in (groups if any(groups) else [ranked]) if group]
    return max(halves, key=lambda half: fmean(growth for growth, _ in half), default=[])
