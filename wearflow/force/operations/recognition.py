"""Which operation a cut is, from its conditions, length, levels, profile and place in the sequence.

Cuts that agree in all of these share a *pattern*. Length alone does not make an operation, since some jobs
never repeat one. So patterns with the same signal are one *family*, under one name, until they are seen to
come round in a fixed order.

The first two parts or so teach the order. After that, the cut that is due is taken for its operation at any
level, so that a broken tool does not pass for a new operation. A speed or feed that is set anew starts a new
reference. A new tool's first cuts, in which it runs in, may get numbers that never come again, and a
machine's first tool may count a few parts too many.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from wearflow.force.channels import Floats, widened
from wearflow.force.cut import Cut
from wearflow.force.operations.pattern import Pattern
from wearflow.force.operations.sequence import Order
from wearflow.force.operations.tuning import TUNING

# In tolerances.
_TWIN = 0.3
_NOISE = 0.5
_CLOSE = 0.6
_OVERRIDE = 2.0  # how far the length of the operation that is due may be off

_ORDER_WORTH = 0.3
_HABIT_WORTH = 0.1
_KNOWN_CUTS = 3
_KNOWN_RUN = 8


@dataclass(frozen=True)
class Program:
    """The patterns of one tool type on one machine, the longest unused first."""

    patterns: tuple[Pattern, ...] = ()
    made: int = 0
    names: int = 0


@dataclass(frozen=True)
class Place:
    """Where one tool stands in its program."""

    order: Order = field(default_factory=Order)
    drift: Floats = field(default_factory=lambda: np.zeros(0))
    """How far its levels have moved from the patterns', mostly by wear."""
    job: int = 0
    """That of its patterns. Tools of one type do different work, so it uses no other job's."""
    on_trial: bool = False
    """Its one cut so far was like another tool's, and the next must show whether it does that tool's job."""
    known: bool = False
    """Its order has repeated for so long that a cut out of line is no other operation."""

    @property
    def sure(self) -> bool:
        """Whether that holds, or has for most of the few cuts so far."""
        return self.known or 2 * (int(self.order.runs.max(initial=0)) + 1) > len(self.order.patterns) > 0


def recognise(program: Program, place: Place, cut: Cut, levels: Floats) -> tuple[Program, Place, Pattern]:
    """`levels` are the channels' logarithms, with NaN for one that says nothing."""
    drift = widened(place.drift, len(levels), 0.0)
    look = Pattern.of(cut, levels - drift)
    if cut.in_band is False:  # broken off, so it shows nothing of its operation
        look = Pattern(cut.conditions, None, np.full(len(levels), np.nan), ())
    possible = [
        pattern
        for pattern in reversed(program.patterns)
        if (pattern.name == cut.operation if cut.operation else _may_be(pattern, place, look))
        and pattern.same_conditions(look)
    ]
    same, fits = possible[0] if possible else None, True
    if not cut.operation:
        same = _match(possible, place.order.support(), look)
        fits = not same or same.signal_apart(look) <= 1
        if same and not fits and place.order.misfits_again(same.id):
            same, fits = None, True
        if place.on_trial and not (same and same.id in place.order.support()):
            place, possible, same, fits = Place(), [], None, True
            drift, look = np.zeros(len(levels)), replace(look, levels=look.levels + drift)
    if same:
        miss, most = same.miss(look), TUNING.same_level
        miss = np.where(miss == miss, np.minimum(np.maximum(miss, -most), most), 0.0)
        pattern, drift = same.learned(look, miss * fits), drift + TUNING.follow * miss
        others = tuple(other for other in program.patterns if other is not same)
    else:
        program, pattern = _new(
            program, possible if place.job else [], replace(look, job=place.job), cut.operation
        )
        others = program.patterns[1 - TUNING.most_operations :]

    order = place.order.then(pattern.id if fits else -pattern.id)
    if others and others[-1].id == place.order.last and _twins(others[-1], pattern):
        pattern, twin = sorted((others[-1], pattern), key=lambda known: known.id)
        others, order = others[:-1], order.merged(twin.id, pattern.id)
    program = replace(program, patterns=(*others, pattern))
    if pattern.family and order.cycles():
        program = _named_apart(program, set(order.repeated().tolist()))
    if cut.recognised not in (None, program.patterns[-1].name):  # its alarms use that name
        program = replace(
            program, patterns=(*program.patterns[:-1], replace(program.patterns[-1], name=cut.recognised))
        )
    known = place.known or int(order.runs.max()) >= _KNOWN_RUN
    on_trial = bool(same and not place.job and not cut.operation)
    return program, Place(order, drift, pattern.job or place.job, on_trial, known), program.patterns[-1]


def _may_be(pattern: Pattern, place: Place, look: Pattern) -> bool:
    """A tool's first cut may be any job's, if it is close in length and no channel is far off."""
    if pattern.named or place.job:
        return not pattern.named and pattern.job == place.job
    return pattern.length_apart(look) <= _CLOSE and not (np.abs(pattern.miss(look)) > TUNING.lone_step).any()


def _match(possible: list[Pattern], support: Mapping[int, int], look: Pattern) -> Pattern | None:
    best, least = None, math.inf
    for pattern in possible:
        run, length = min(support.get(pattern.id, 0), TUNING.sure_run), pattern.length_apart(look)
        if length > _OVERRIDE:
            continue
        signal = pattern.signal_apart(look)
        # The operation that is due is taken at any level: a step or a break is no new operation. But in a
        # program's first part, a cut that is merely like an earlier one is likelier another operation.
        if run < TUNING.sure_run and max(length, signal) > (
            1 if run or pattern.cuts >= _KNOWN_CUTS else _CLOSE
        ):
            continue
        # Noise must not choose between two patterns that both fit, so the order and then habit do.
        misfit = max(length - _NOISE, 0.0) ** 2 + 2 * max(min(signal, 3.0) - _NOISE, 0.0) ** 2
        if (cost := misfit - _ORDER_WORTH * run - _HABIT_WORTH * math.log(pattern.cuts)) < least:
            best, least = pattern, cost
    return best


def _twins(before: Pattern, after: Pattern) -> bool:
    """Whether two patterns that follow each other have proved the same, as after a new tool ran in."""
    return (
        not (before.named or after.named)
        and min(before.cuts, after.cuts) >= _KNOWN_CUTS
        and before.same_conditions(after)
        and max(before.length_apart(after), before.signal_apart(after)) <= _TWIN
    )


def _new(
    program: Program, possible: list[Pattern], look: Pattern, name: str | None
) -> tuple[Program, Pattern]:
    id = program.made + 1
    if name:
        return replace(program, made=id), replace(look, id=id, name=name, named=True)
    look = replace(look, job=look.job or id)
    kin = min(possible, key=look.signal_apart, default=None)
    if kin and kin.family and kin.signal_apart(look) <= 1:
        return replace(program, made=id), replace(look, id=id, name=kin.name, family=kin.family)
    names = program.names + 1
    return replace(program, made=id, names=names), replace(look, id=id, name=str(names), family=id)


def _named_apart(program: Program, ids: set[int]) -> Program:
    """These patterns have come round in order, so each is an operation. A family's first keeps its name."""
    names, patterns = program.names, []
    for pattern in program.patterns:
        if pattern.id in ids and pattern.family:
            is_first = pattern.family == pattern.id
            names += not is_first
            pattern = replace(pattern, family=0, name=pattern.name if is_first else str(names))
        patterns.append(pattern)
    return replace(program, patterns=tuple(patterns), names=names)
