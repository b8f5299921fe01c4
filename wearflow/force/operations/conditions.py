"""Whether two cuts were made under the same conditions, when an actual feed never repeats exactly."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median_low

from wearflow.force.operations.tuning import TUNING

_RECENT = 7
_MOST_JITTER = 0.1  # beyond this, it is a program that alternates


@dataclass(frozen=True)
class Jitter:
    """How far each condition has moved from one of a tool's cuts to the next, as a share of itself."""

    last: Mapping[str, float] = field(default_factory=dict)
    moves: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    def then(self, conditions: Mapping[str, float]) -> "Jitter":
        moves = {
            name: (*self.moves.get(name, ())[1 - _RECENT :], _apart(value, self.last[name]))
            for name, value in conditions.items()
            if name in self.last
        }
        return Jitter(conditions, moves)

    def tolerances(self, conditions: Mapping[str, float]) -> dict[str, float]:
        def jitter(moves: tuple[float, ...]) -> float:
            return median_low(moves) if len(moves) > 1 else TUNING.first_jitter

        return {
            name: max(
                TUNING.same_condition, TUNING.jitters * min(jitter(self.moves.get(name, ())), _MOST_JITTER)
            )
            for name in conditions
        }


def alike(known: Mapping[str, float], given: Mapping[str, float], tolerances: Mapping[str, float]) -> bool:
    """A condition that only one of them has, as when a control was silent, is no difference."""
    return all(_apart(value, known.get(name, value)) <= tolerances[name] for name, value in given.items())


def _apart(a: float, b: float) -> float:
    return abs(a - b) / max(abs(a), abs(b)) if a != b else 0.0
