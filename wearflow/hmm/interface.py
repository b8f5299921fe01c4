"""What every wear filter learns from, takes and gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Observation:
    """One cut, as a filter sees it."""

    cut: int
    """Rises from one observation to the next, but may skip and may start above 1."""
    features: Mapping[str, float]
    """Finite values, as if every cut were the tool's first operation and no gain had ever changed.

    A feature that could not be measured or comes from a faulty channel is absent, and an odd cut has none.
    """
    conditions: Mapping[str, float] = field(default_factory=dict)
    reference: Mapping[str, float] = field(default_factory=dict)
    """The same features when the tool was first seen."""
    learning: bool = False
    """This cut is one of those that make `reference`, so it shows no change yet."""
    cutting_s: float | None = None
    load: float = 1.0
    """How hard this cut's operation is, as its signal's size over that of the tool's first operation."""
    used_cuts: int = 0
    """What the tool had done before it was first seen, where someone has said so."""
    used_s: float = 0.0
    used_um: float | None = None
    """Its wear when it was first seen, where that is known. Only a tool's first observation is asked."""


@dataclass(frozen=True)
class Estimate:
    """Flank wear of the worst flute, with a 90% interval."""

    wear_um: float
    wear_low_um: float
    wear_high_um: float
    saturated: bool = False
    """The estimate is at the top of what the model can say, so the true wear may be higher."""
    out_of_range: bool = False
    """Signals or cutting conditions have left the training range, so the estimate is less sure."""
    counting: bool = False
    """No signal stands behind the estimate: it follows from the work done alone."""


@dataclass(frozen=True)
class ToolHistory:
    """One tool's cuts and wear readings."""

    tool: str
    cuts: NDArray[np.int64]
    """Rising cut numbers, shape (T,)."""
    feature_names: tuple[str, ...]
    """The same for all tools of a dataset."""
    features: NDArray[np.float64]
    """Shape (T, features); NaN where a feature could not be measured."""
    reading_cuts: NDArray[np.int64]
    """Rising numbers of the cuts after which wear was read, shape (R,). They need not be among `cuts`."""
    readings_um: NDArray[np.float64]
    """Shape (R, flutes); NaN for a flute that was not read. Every row has at least one number."""
    conditions: Mapping[str, float] = field(default_factory=dict)
    """The tool's usual ones."""
    relative: tuple[Observation, ...] = ()
    """Each of `cuts` as live use gives it to a filter. Once it is set, `features` holds the same values."""

    @property
    def worst_um(self) -> NDArray[np.float64]:
        """The worst flute at each reading."""
        return np.fmax.reduce(self.readings_um, axis=1)

    def observations(self) -> Iterator[Observation]:
        if self.relative:
            yield from self.relative
            return
        for cut, row in zip(self.cuts.tolist(), self.features.tolist(), strict=True):
            known = {name: x for name, x in zip(self.feature_names, row, strict=True) if x == x}
            yield Observation(cut, known, self.conditions)
