"""Which operation a cut is, from its conditions, length, levels, profile and place in the sequence.

Cuts that agree in all of these share a *pattern*. Length alone does not make an operation, since some jobs
never repeat one. So patterns with the same signal are one *family*, under one name, until they are seen to
come round in a fixed order.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from wearflow.force.channels import Floats, middle, widened
from wearflow.force.cut import Cut
from wearflow.force.operations.conditions import Jitter, alike
from wearflow.force.operations.sequence import Order
from wearflow.force.operations.tuning import TUNING

_SLOWEST = 0.1  # the least weight of a cut in its pattern's means
_NOISE = 0.5  # of a tolerance
_ORDER_WORTH = 0.3
_HABIT_WORTH = 0.1
_OVERRIDE = 2.0  # in tolerances: how far the expected operation's length may be off


@dataclass(frozen=True, slots=True)
class Pattern:
    """The usual look of the cuts at one place in a program."""

    id: int
    name: str
    named: bool
    """By the input. Then only conditions can tell two patterns of that name apart."""
    family: int
    """The pattern whose name it shares; 0 once it has its own."""
    conditions: Mapping[str, float]
    log_s: float | None
    levels: Floats
    profile: tuple[float, ...]
    cuts: int

    @property
    def reference(self) -> int:
        """What its cuts are judged against: the pattern itself, or, below zero, its whole family."""
        return -self.family or self.id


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
    jitter: Jitter = field(default_factory=Jitter)
    drift: Floats = field(default_factory=lambda: np.zeros(0))
    """How far its levels have moved from the patterns', mostly by wear."""


def recognise(program: Program, place: Place, cut: Cut, levels: Floats) -> tuple[Program, Place, Pattern]:
    """`levels` are the channels' logarithms, with NaN for one that says nothing."""
    drift = widened(place.drift, len(levels), 0.0)
    levels, tolerances = levels - drift, place.jitter.tolerances(cut.conditions)
    possible = [
        pattern
        for pattern in program.patterns
        if (pattern.name == cut.operation if cut.operation else not pattern.named)
        and alike(pattern.conditions, cut.conditions, tolerances)
    ]
    same, kin, fits = possible[-1] if possible else None, None, True
    if possible and not cut.operation:
        same, kin = _match(possible, place.order.support(), cut, levels)
        fits = not same or _distances(same, cut, levels)[1] <= 1
        if same and not fits and place.order.misfits_again(same.id):
            same, fits = None, True
    if same:
        miss = np.nan_to_num(levels - widened(same.levels, len(levels)))
        miss = np.clip(miss, -TUNING.same_level, TUNING.same_level)
        pattern, drift = _learned(same, cut, levels, miss * fits), drift + TUNING.follow * miss
        others = tuple(other for other in program.patterns if other is not same)
    else:
        program, pattern = _new(program, kin, cut, levels)
        others = program.patterns[1 - TUNING.most_operations :]
    order = place.order.then(pattern.id if fits else -pattern.id)
    program = replace(program, patterns=(*others, pattern))
    if pattern.family and order.cycles():
        program = _named_apart(program, set(order.repeated().tolist()))
    return program, Place(order, place.jitter.then(cut.conditions), drift), program.patterns[-1]


def _match(
    possible: list[Pattern], support: Mapping[int, int], cut: Cut, levels: Floats
) -> tuple[Pattern | None, Pattern | None]:
    """The cut's own pattern, or else one with the same signal."""
    scored = [
        (pattern, support.get(pattern.id, 0), *_distances(pattern, cut, levels)) for pattern in possible
    ]

    def cost(row: tuple[Pattern, int, float, float]) -> float:
        """Noise must not choose between two patterns that both fit, so the order and then habit do."""
        pattern, run, length, signal = row
        misfit = max(length - _NOISE, 0.0) ** 2 + 2 * max(min(signal, 3.0) - _NOISE, 0.0) ** 2
        return misfit - _ORDER_WORTH * min(run, TUNING.sure_run) - _HABIT_WORTH * math.log(pattern.cuts)

    # What is expected here is that operation even at another level: a step or a break is no new operation.
    fitting = [
        row
        for row in reversed(scored)
        if (row[2] <= _OVERRIDE if row[1] >= TUNING.sure_run else row[2] <= 1 and row[3] <= 1)
    ]
    if fitting:
        return min(fitting, key=cost)[0], None
    kin, _, _, signal = min(reversed(scored), key=lambda row: row[3])
    return None, kin if signal <= 1 else None


def _distances(pattern: Pattern, cut: Cut, levels: Floats) -> tuple[float, float]:
    """In tolerances, of the length and of the signal. What is not known is no difference."""
    log_s = _log_s(cut)
    length = 0.0 if log_s is None or pattern.log_s is None else abs(log_s - pattern.log_s)
    level = middle(np.abs(levels - widened(pattern.levels, len(levels))))
    profile = sum(abs(a - b) for a, b in zip(pattern.profile, cut.profile, strict=False))
    profile /= max(len(cut.profile), 1)
    return length / TUNING.same_length, max(level / TUNING.same_level, profile / TUNING.same_profile)


def _log_s(cut: Cut) -> float | None:
    """A cut that was only partly recorded has no length to go by."""
    return math.log(cut.cutting_s) if cut.cutting_s and cut.names else None


def _learned(pattern: Pattern, cut: Cut, levels: Floats, miss: Floats) -> Pattern:
    share = max(1 / (pattern.cuts + 1), _SLOWEST)

    def moved(old: float | None, new: float | None) -> float | None:
        return new if old is None else old if new is None else old + share * (new - old)

    known = widened(pattern.levels, len(levels))
    profile = zip(pattern.profile or cut.profile, cut.profile or pattern.profile, strict=True)
    return replace(
        pattern,
        conditions={name: moved(pattern.conditions.get(name), x) or 0.0 for name, x in cut.conditions.items()}
        or pattern.conditions,
        log_s=moved(pattern.log_s, _log_s(cut)),
        # Ever more slowly, so that wear goes into the tool's drift and the next cutter is still known.
        levels=np.where(known == known, known + miss / (pattern.cuts + 1), levels),
        profile=tuple(old + share * (new - old) for old, new in profile),
        cuts=min(pattern.cuts + 1, 50),
    )


def _new(program: Program, kin: Pattern | None, cut: Cut, levels: Floats) -> tuple[Program, Pattern]:
    id, names = program.made + 1, program.names + (not cut.operation and not (kin and kin.family))
    if cut.operation:
        name, family = cut.operation, 0
    else:
        name, family = (kin.name, kin.family) if kin and kin.family else (str(names), id)
    pattern = Pattern(
        id, name, bool(cut.operation), family, cut.conditions, _log_s(cut), levels, cut.profile, 1
    )
    return Program(program.patterns, id, names), pattern


def _named_apart(program: Program, ids: set[int]) -> Program:
    """These patterns have come round in order, so each is an operation. A family's first keeps its name."""
    names, patterns = program.names, []
    for pattern in program.patterns:
        if pattern.id in ids and pattern.family:
            names += pattern.family != pattern.id
            pattern = replace(
                pattern, family=0, name=pattern.name if pattern.family == pattern.id else str(names)
            )
        patterns.append(pattern)
    return replace(program, patterns=tuple(patterns), names=names)
