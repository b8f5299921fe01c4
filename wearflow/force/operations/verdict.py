"""What one cut is against its reference: usual, odd, stepped or in air, and whether the edge is damaged."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wearflow.force.channels import LEVEL, RIPPLE, Floats, Mask, widened
from wearflow.force.operations import changes
from wearflow.force.operations.reference import Reference, Trend
from wearflow.force.operations.tuning import TUNING

Verdict = Literal["usual", "odd", "stepped", "air", "unread"]
Sign = Literal["air", "teeth", "ripple", "jump"]

_CALM_CUTS = 2


@dataclass(frozen=True)
class Damage:
    """An open breakage episode."""

    sign: Sign
    """The latest."""
    size: float
    """The ratio by which the signal changed."""
    marks: Mask
    """The measures that changed."""
    before: Floats
    """The tool's trend before the episode."""
    calm_cuts: int = 0


@dataclass(frozen=True)
class Watch:
    """What is remembered of one tool between its cuts."""

    trend: Trend
    suspect: Floats
    """The last cut's miss, where it stood out. One such cut is a hard spot, and two are a step."""
    damage: Damage | None = None
    damages: int = 0

    @classmethod
    def new(cls, shape: tuple[int, ...]) -> "Watch":
        return cls(Trend(np.zeros(shape)), np.full(shape, np.nan))

    def widened(self, channels: int) -> "Watch":
        if self.suspect.shape[1] == channels:
            return self
        damage = self.damage and replace(
            self.damage,
            marks=widened(self.damage.marks.astype(np.float64), channels, 0.0) > 0,
            before=widened(self.damage.before, channels, 0.0),
        )
        return Watch(self.trend.widened(channels), widened(self.suspect, channels), damage, self.damages)


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    doubted: Mask
    """The channels that are not to be read in this cut."""
    stepped: Mask
    """The channels whose level has stepped for good."""
    miss: Floats
    """What the reference may learn from; NaN for the rest."""


def cut_air(watch: Watch, miss: Floats, fallen: float) -> Watch:
    """Nothing is learned from air, so the episode ends when the tool cuts as before."""
    if watch.damage and watch.damage.sign == "air":
        return replace(watch, damage=replace(watch.damage, calm_cuts=0))
    marks = np.zeros(miss.shape, bool)
    marks[LEVEL] = miss[LEVEL] < 0
    return _damaged(watch, "air", fallen, marks)


def weigh(watch: Watch, reference: Reference, miss: Floats, sees_edge: bool) -> tuple[Watch, Finding]:
    """`miss` is the cut less its reference and its tool's trend, with NaN for faulty channels."""
    known = miss[LEVEL] == miss[LEVEL]
    shared = changes.common_step(miss, watch.trend)
    off = np.zeros(miss.shape, bool)
    off[:] = known if shared else changes.lone_steps(miss, reference)
    level_off = off[LEVEL].copy()
    rippled = changes.rippled(miss, reference) & sees_edge
    off[RIPPLE] |= rippled
    lasting = off & (miss * watch.suspect > 0)
    if shared:  # all channels step together, also one whose own noise hides it
        lasting[:] = known & (2 * lasting[LEVEL].sum() > known.sum())
    step = np.where(lasting & (watch.suspect == watch.suspect), (miss + watch.suspect) / 2, miss)

    marks = changes.damaged(miss, reference) & (sees_edge and watch.trend.cuts > 0)
    if marks.any():
        watch = _damaged(watch, "teeth", float(miss[marks].mean()), marks)
        off[:] = lasting[:] = known
        step = miss
    elif (rippled := rippled & lasting[RIPPLE] & (watch.suspect[RIPPLE] > TUNING.ripple)).any():
        marks[RIPPLE] = rippled
        watch = _damaged(watch, "ripple", float(step[marks].mean()), marks)
    elif sees_edge and watch.trend.cuts > 1 and shared > TUNING.jump and lasting[LEVEL].any():
        marks[LEVEL] = step[LEVEL] > TUNING.jump / 2
        watch = _damaged(watch, "jump", shared, marks)
    elif watch.damage:
        watch = replace(watch, damage=_healing(watch.damage, watch.trend.offset + miss))

    trend = watch.trend
    if lasting.any():
        trend = replace(trend, offset=trend.offset + np.where(lasting & (step == step), step, 0.0))
    usual = np.where(off, np.nan, miss)
    watch = replace(watch, trend=trend.learned(usual), suspect=np.where(off & ~lasting, miss, np.nan))
    doubted, stepped = level_off & ~lasting[LEVEL], lasting[LEVEL]
    verdict: Verdict = "stepped" if stepped.any() else "odd" if shared else "usual"
    return watch, Finding(verdict, doubted, stepped, usual)


def _damaged(watch: Watch, sign: Sign, change: float, marks: Mask) -> Watch:
    before = watch.damage.before if watch.damage else watch.trend.offset
    damage = Damage(sign, math.exp(min(change, 50.0)), marks, before)
    return replace(watch, damage=damage, damages=watch.damages + 1)


def _healing(damage: Damage, now: Floats) -> Damage | None:
    """The episode ends when, for two cuts, most of what changed is nearer its old value than its new one."""
    back = np.abs(now - damage.before)[damage.marks] < abs(math.log(max(damage.size, 1e-30))) / 2
    if damage.sign == "air":
        back[:] = True
    calm_cuts = damage.calm_cuts + 1 if 2 * back.sum() > len(back) else 0
    return None if calm_cuts == _CALM_CUTS else replace(damage, calm_cuts=calm_cuts)
