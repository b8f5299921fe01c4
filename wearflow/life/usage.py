"""A tool's use in cuts, minutes and parts, and what is left of a life that is planned in those."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from wearflow.settings.catalogue import PlannedLife

_RECENT_PARTS = 5

Interval = tuple[float, float, float]
"""An estimate, then the low and high ends of its 90% interval."""


@dataclass(frozen=True)
class Work:
    """Some cuts, of which `timed` have a length."""

    cuts: int = 0
    timed: int = 0
    cutting_s: float = 0.0

    def plus(self, cutting_s: float | None) -> "Work":
        return Work(self.cuts + 1, self.timed + (cutting_s is not None), self.cutting_s + (cutting_s or 0.0))


@dataclass(frozen=True)
class Usage:
    """What the tool's recorded cuts add up to."""

    total: Work = Work()
    part: tuple[str, int] | None = None
    """The part in hand, as its machine and its number there."""
    parts: int = 0
    """Those begun."""
    cuts_in_parts: int = 0
    this_part: Work = Work()
    recent_parts: tuple[Work, ...] = ()
    """The last finished ones. They give the tool's mix of operations, whole, at any place in a part."""


@dataclass(frozen=True)
class Age:
    """The tool's use before it was first seen, in the units that someone gave."""

    cuts: int | None = None
    minutes: float | None = None
    parts: int | None = None


class Left(NamedTuple):
    """The remaining life in each unit; None where the cuts do not give that unit."""

    cuts: Interval | None = None
    minutes: Interval | None = None
    parts: Interval | None = None


class Used(NamedTuple):
    """The tool's whole use, and what one more cut adds to it."""

    minutes: float | None
    parts: float | None
    """With the share that is done of the part in hand."""
    minutes_a_cut: float | None
    parts_a_cut: float | None
    earlier_cuts: float
    """Its age, in cuts."""

    @property
    def parts_begun(self) -> int | None:
        return None if self.parts is None else math.ceil(round(self.parts, 6))

    def left(self, cuts: Interval | None) -> Left:
        return Left(cuts, _times(cuts, self.minutes_a_cut), _times(cuts, self.parts_a_cut))


class Count(NamedTuple):
    """The use so far against a planned life, or against the usual one."""

    share: float
    left: Left
    words: str
    learned: int = 0
    """From how many retired tools; 0 for a planned life."""


def after_cut(usage: Usage, part: tuple[str, int] | None, cutting_s: float | None) -> Usage:
    total = usage.total.plus(cutting_s)
    if part is None and usage.part is None:
        return Usage(total)
    parts, this_part, recent = usage.parts, usage.this_part, usage.recent_parts
    if part not in (None, usage.part):
        recent = (*recent, this_part)[-_RECENT_PARTS:] if this_part.cuts else recent
        parts, this_part = parts + 1, Work()
    part = usage.part if part is None else part
    return Usage(total, part, parts, usage.cuts_in_parts + 1, this_part.plus(cutting_s), recent)


def used(usage: Usage, cut: int, age: Age | None) -> Used:
    """Cuts that were not recorded, or came before the tool was first seen, count as the tool's mean."""
    recent, total, age = usage.recent_parts, usage.total, age or Age()
    mix = recent if any(work.timed for work in recent) else (total,)
    minutes_a_cut = sum(w.cutting_s for w in mix) / 60 / sum(w.timed for w in mix) if total.timed else None
    parts_a_cut = len(recent) / sum(work.cuts for work in recent) if recent else None
    by_unit = ((age.cuts, 1.0), (age.minutes, minutes_a_cut), (age.parts, parts_a_cut))
    earlier_cuts = next((given / a_cut for given, a_cut in by_unit if given is not None and a_cut), 0.0)

    minutes, parts = age.minutes, None if age.parts is None else float(age.parts)
    if minutes_a_cut is not None:
        unseen_cuts = max(cut - total.timed, 0) + (earlier_cuts if age.minutes is None else 0.0)
        minutes = (minutes or 0.0) + total.cutting_s / 60 + unseen_cuts * minutes_a_cut
    if usage.parts:
        in_hand = min(usage.this_part.cuts * (parts_a_cut or 1.0), 1.0)
        unseen_cuts = max(cut - usage.cuts_in_parts, 0) + (earlier_cuts if age.parts is None else 0.0)
        parts = (parts or 0.0) + usage.parts - 1 + in_hand + round(unseen_cuts * (parts_a_cut or 0.0))
        if unseen_cuts and parts_a_cut is None:  # only a finished part says how many those cuts made
            parts = None
    return Used(minutes, parts, minutes_a_cut, parts_a_cut, earlier_cuts)


def count(usage: Usage, use: Used, life: PlannedLife | None) -> Count | None:
    """None if the tool type has no planned life in a unit that the cuts give."""
    counts = []
    if life and life.minutes and use.minutes is not None and usage.total.timed:
        left = max(life.minutes - use.minutes, 0.0)
        words = f"{use.minutes:.1f} of its planned {life.minutes:g} minutes"
        in_units = use.left(_exactly(left, use.minutes_a_cut))._replace(minutes=(left, left, left))
        counts.append(Count(use.minutes / life.minutes, in_units, words))
    if life and life.parts and use.parts is not None and usage.parts:
        left = max(life.parts - use.parts, 0.0)
        words = f"{use.parts_begun} of its planned {life.parts} parts"
        in_units = use.left(_exactly(left, use.parts_a_cut))._replace(parts=(left, left, left))
        counts.append(Count(use.parts / life.parts, in_units, words))
    if not counts:
        return None
    return max(counts, key=lambda one: one.share)._replace(left=least(usage, *(one.left for one in counts)))


def least(usage: Usage, *lefts: Left) -> Left:
    """Whichever ends first, in each unit."""

    def lowest(intervals: tuple[Interval | None, ...]) -> Interval | None:
        known = [interval for interval in intervals if interval]
        estimate, low, high = (min((interval[at] for interval in known), default=0.0) for at in range(3))
        return (estimate, low, high) if known else None

    left = Left(*map(lowest, zip(*lefts, strict=True)))
    if left.parts and not usage.recent_parts:  # no part is finished, but one takes at least the cuts so far
        return left._replace(parts=lowest((left.parts, _times(left.cuts, 1 / usage.this_part.cuts))))
    return left


def _times(interval: Interval | None, factor: float | None) -> Interval | None:
    if interval is None or factor is None:
        return None
    return interval[0] * factor, interval[1] * factor, interval[2] * factor


def _exactly(left: float, a_cut: float | None) -> Interval | None:
    return _times((left, left, left), 1 / a_cut if a_cut else None)
