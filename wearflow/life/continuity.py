"""A tool's cut count and estimate, carried across a force flow that lost its state and began again."""

import math
from dataclasses import dataclass

from wearflow.hmm.interface import Estimate


@dataclass(frozen=True)
class Lost:
    """The wear that the force flow forgot, with the interval's half widths at that moment."""

    wear_um: float
    below_um: float
    above_um: float


@dataclass(frozen=True)
class Position:
    """Where the tool stands after one cut."""

    cut: int = 0
    lost_cuts: int = 0
    """What is added to the force flow's cut numbers."""
    revision: int = 0
    """The cut's. It rises from cut to cut for as long as the force flow has its state."""
    estimate: Estimate | None = None
    """The last that any cut had, with the lost wear added."""
    lost: Lost | None = None
    restarted: bool = False
    """The force flow began again, and has given no estimate since."""


@dataclass(frozen=True)
class Continuity:
    """The last two positions, as the next cut may show that the last one's number was a stray."""

    last: Position = Position()
    before: Position = Position()


def after_cut(state: Continuity, number: int, revision: int, estimate: Estimate | None) -> Continuity:
    """`number`, `revision` and `estimate` are the force flow's own."""
    last = state.before if _was_stray(state, number) else state.last
    cut = max(number + last.lost_cuts, last.cut + 1)
    restarted = last.restarted or cut > number + last.lost_cuts
    lost = last.lost
    if estimate is None:
        return Continuity(Position(cut, cut - number, revision, last.estimate, lost, restarted), last)
    if known := last.estimate:
        fell = revision <= last.revision and _with(lost, estimate).wear_um < known.wear_low_um
        if (restarted or fell) and estimate.wear_um < known.wear_um:
            below_um, above_um = known.wear_um - known.wear_low_um, known.wear_high_um - known.wear_um
            lost = Lost(known.wear_um - estimate.wear_um, below_um, above_um)
        elif restarted:
            lost = None
    return Continuity(Position(cut, cut - number, revision, _with(lost, estimate), lost), last)


def _was_stray(state: Continuity, number: int) -> bool:
    """Whether this cut goes on from the one before the last, rather than from the last."""
    last, before = state.last, state.before
    onward, resumed = number + last.lost_cuts, number + before.lost_cuts
    if resumed <= before.cut or resumed == last.cut or not before.cut:
        return False
    return onward <= last.cut or abs(resumed - last.cut) < onward - last.cut


def _with(lost: Lost | None, estimate: Estimate) -> Estimate:
    if lost is None:
        return estimate
    wear_um = estimate.wear_um + lost.wear_um
    below_um = math.hypot(estimate.wear_um - estimate.wear_low_um, lost.below_um)
    above_um = math.hypot(estimate.wear_high_um - estimate.wear_um, lost.above_um)
    return Estimate(wear_um, max(wear_um - below_um, 0.0), wear_um + above_um)
