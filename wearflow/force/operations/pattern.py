"""The usual look of the cuts at one place in a program, and how far two looks are apart."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from wearflow.force.channels import Floats, middle, widened
from wearflow.force.cut import Cut
from wearflow.force.operations.tuning import TUNING

_SLOWEST = 0.1  # the least weight of a cut in its pattern's means
_MOST_CUTS = 50


@dataclass(frozen=True, slots=True)
class Pattern:
    """The mean conditions, length, levels and profile of cuts that are alike, or those of one cut."""

    conditions: Mapping[str, float]
    log_s: float | None
    levels: Floats
    profile: tuple[float, ...]
    cuts: int = 1
    jitter: Mapping[str, float] = field(default_factory=dict)
    """How far its cuts' conditions are from the mean, as a share. An actual feed never repeats exactly."""
    id: int = 0
    name: str = ""
    named: bool = False
    """By the input. Then only conditions can tell two patterns of that name apart."""
    family: int = 0
    """The pattern whose name it shares; 0 once it has its own."""
    job: int = 0
    """Shared by the patterns of one tool and of the cutters that replace it."""

    @classmethod
    def of(cls, cut: Cut, levels: Floats) -> "Pattern":
        whole_s = cut.cutting_s if cut.names else None  # a partly recorded cut has no length to go by
        return cls(cut.conditions, math.log(whole_s) if whole_s else None, levels, cut.profile)

    @property
    def reference(self) -> int:
        """What its cuts are judged against: the pattern itself, or, below zero, its whole family."""
        return -self.family or self.id

    def same_conditions(self, other: "Pattern") -> bool:
        """A condition that only one of them has, as when a control was silent, is no difference."""
        jitters = TUNING.jitters * (1 + 1 / self.cuts)
        return all(
            apart <= max(TUNING.same_condition, jitters * self.jitter.get(name, TUNING.first_jitter))
            for name, apart in self._conditions_apart(other)
        )

    def length_apart(self, other: "Pattern") -> float:
        """In tolerances. What is not known is no difference."""
        if self.log_s is None or other.log_s is None:
            return 0.0
        return abs(self.log_s - other.log_s) / TUNING.same_length

    def signal_apart(self, other: "Pattern") -> float:
        """The same of the levels or the profile, whichever differ more."""
        steps = [abs(a - b) for a, b in zip(self.profile, other.profile, strict=False)]
        profile = sum(steps) / max(len(steps), 1)
        return max(middle(np.abs(self.miss(other))) / TUNING.same_level, profile / TUNING.same_profile)

    def miss(self, other: "Pattern") -> Floats:
        channels = max(len(self.levels), len(other.levels))
        return widened(other.levels, channels) - widened(self.levels, channels)

    def learned(self, cut: "Pattern", miss: Floats) -> "Pattern":
        share = max(1 / (self.cuts + 1), _SLOWEST)

        def moved(old: float | None, new: float) -> float:
            return new if old is None else old + share * (new - old)

        known = widened(self.levels, len(cut.levels))
        conditions = {name: moved(self.conditions.get(name), x) for name, x in cut.conditions.items()}
        return replace(
            self,
            conditions=conditions or self.conditions,
            jitter={name: moved(self.jitter.get(name), x) for name, x in self._conditions_apart(cut)},
            log_s=self.log_s if cut.log_s is None else moved(self.log_s, cut.log_s),
            # Ever more slowly, so that wear goes into the tool's drift and the next cutter is still known.
            levels=np.where(known == known, known + miss / (self.cuts + 1), cut.levels),
            profile=tuple(map(moved, self.profile, cut.profile)) or self.profile or cut.profile,
            cuts=min(self.cuts + 1, _MOST_CUTS),
        )

    def _conditions_apart(self, other: "Pattern") -> Iterator[tuple[str, float]]:
        for name, known in self.conditions.items():
            if (given := other.conditions.get(name)) is not None:
                yield name, abs(given - known) / max(abs(given), abs(known)) if given != known else 0.0
