"""What one cut is against its reference: usual, odd or stepped, and whether the edge is damaged."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wearflow.force.channels import LEVEL, RIPPLE, Floats, Mask, widened
from wearflow.force.operations import changes
from wearflow.force.operations.reference import Reference, Trend
from wearflow.force.operations.tuning import TUNING

Verdict = Literal["usual", "odd", "stepped", "air", "unread"]
Sign = Literal["air", "teeth", "ripple", "jump"]

_CLEAR = 1.15


@dataclass(frozen=True)
class Damage:
    """An open breakage episode, as the latest damage left it."""

    sign: Sign
    change: Floats
    """Of each measure that showed the damage; NaN for the others."""
    left: Floats
    """How much of that change is still there."""

    @property
    def quiet_margin(self) -> float:
        """A margin with which the same change would pass."""
        bounds = {"air": TUNING.idle_drive, "ripple": TUNING.ripple, "jump": TUNING.jump}
        return _CLEAR * float(np.nanmax(self.change / bounds.get(self.sign, TUNING.unevenness)))


@dataclass(frozen=True)
class Watch:
    """What is remembered of one tool between its cuts."""

    trend: Trend
    suspect: Floats
    """The last cut's miss, where it stood out. One such cut is a hard spot, and two are a step."""
    damage: Damage | None = None
    damages: int = 0
    lowered: float = 0.0
    """How far its levels have stepped down, as at a lower feed. The way back up is no damage."""

    @classmethod
    def new(cls, shape: tuple[int, ...]) -> "Watch":
        return cls(Trend(np.zeros(shape)), np.full(shape, np.nan))

    def widened(self, channels: int) -> "Watch":
        if self.suspect.shape[1] == channels:
            return self
        damage = self.damage
        damage = damage and Damage(
            damage.sign, widened(damage.change, channels), widened(damage.left, channels)
        )
        return replace(
            self, trend=self.trend.widened(channels), suspect=widened(self.suspect, channels), damage=damage
        )

    def damaged(self, sign: Sign, change: Floats) -> "Watch":
        return replace(self, damage=Damage(sign, change, change), damages=self.damages + 1)

    def healing(self, moved: Floats) -> "Watch":
        """The episode ends when most of what changed is nearer its old value than its new one."""
        if not (damage := self.damage):
            return self
        left = damage.left + moved
        back = damage.sign == "air" or 2 * (left / damage.change < 0.5).sum() > (left == left).sum()
        return replace(self, damage=None if back else replace(damage, left=left))


@dataclass(frozen=True)
class Finding:
    """What one cut was found to be. The masks run over channels."""

    verdict: Verdict
    doubted: Mask
    """Those that stand out in this one cut."""
    stepped: Mask
    """Those whose level has stepped for good."""
    everywhere: bool = False
    """The step is the tool's, and not only this operation's."""
    rose: bool = False


def weigh(
    watch: Watch, reference: Reference, seen: Floats, sees_edge: bool, moves: bool, margin: float
) -> tuple[Watch, Reference, Finding]:
    """Judges a cut that is not in air, and learns from it.

    `seen` is the cut less its tool's trend, with NaN for faulty channels. A change that the tool's next cut
    repeats is the tool's. One that only this operation's next cut repeats is the operation's.
    """
    miss = seen - reference.usual
    known = miss[LEVEL] == miss[LEVEL]
    shared = changes.common_step(miss, watch.trend)
    off = np.tile(known if shared else changes.lone_steps(miss, reference), (len(miss), 1))
    rippled = changes.rippled(miss / margin, reference) & sees_edge
    off[RIPPLE] |= rippled
    marks = changes.damaged(miss / margin, reference) & (sees_edge and watch.trend.cuts > 0)
    sign: Sign = "teeth"

    step, lasting, everywhere = miss, np.zeros(miss.shape, bool), False
    if marks.any():  # this needs no second cut
        off[:], lasting[:], everywhere = known, known, True
    elif reference.cuts == 1:  # its one cut may as well have been the odd one
        lasting = off
    elif off.any():
        everywhere = bool(changes.repeated(miss, watch.suspect, off, shared).any())
        earlier = watch.suspect if everywhere else reference.suspect
        lasting = changes.repeated(miss, earlier, off, shared)
        step = np.where(earlier == earlier, (miss + earlier) / 2, miss)
        # Within an episode, one operation's own step is the damage that is known.
        news = sees_edge and (everywhere or not watch.damage)
        if news and (rippled := rippled & lasting[RIPPLE] & (step[RIPPLE] > margin * TUNING.ripple)).any():
            sign, marks[RIPPLE] = "ripple", rippled
        elif news and watch.trend.cuts > 1 and shared - max(watch.lowered, 0.0) > margin * TUNING.jump:
            sign, marks[LEVEL] = "jump", lasting[LEVEL] & (step[LEVEL] > TUNING.jump / 2)

    step = np.where(lasting & (step == step), step, 0.0)
    usual, suspect = np.where(off, np.nan, miss), np.where(off & ~lasting, miss, np.nan)
    trend = watch.trend.moved(step * everywhere).learned(usual)
    if marks.any():
        watch = watch.damaged(sign, np.where(marks, step, np.nan))
    else:
        watch = watch.healing(trend.offset - watch.trend.offset + step * (not everywhere))
    reference = replace(reference, usual=reference.usual + step * (not everywhere), suspect=suspect)
    stepped = lasting[LEVEL]
    finding = Finding(
        "stepped" if stepped.any() else "odd" if shared else "usual",
        off[LEVEL] & ~stepped & (not shared),
        stepped,
        everywhere,
        bool(step[LEVEL].sum() > 0),
    )
    reference = reference if shared else reference.learned(seen, usual, moves)
    lowered = watch.lowered - shared if everywhere and stepped.any() else watch.lowered
    return replace(watch, trend=trend, suspect=suspect, lowered=lowered), reference, finding
