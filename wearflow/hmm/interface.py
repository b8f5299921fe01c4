"""What every wear filter learns from, takes and gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

FilterState = dict[str, Any]
"""Plain data (numbers, strings, lists, dicts, arrays) of bounded size. Recovery stores it as it is."""


@dataclass(frozen=True)
class Observation:
    """One cut, as a filter sees it."""

    cut: int
    """Rises from one observation to the next, but may skip and may start above 1."""
    features: Mapping[str, float]
    """Finite values. A feature that could not be measured is absent."""
    conditions: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Estimate:
    """Flank wear of the worst flute, with a 90% interval."""

    wear_um: float
    wear_low_um: float
    wear_high_um: float
    saturated: bool = False
    """The estimate is at the top of what the model can say, so the true wear may be higher."""
    out_of_range: bool = False
    """Signals or cutting conditions have left the training range, so the estimate leans on the counter."""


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

    @property
    def worst_um(self) -> NDArray[np.float64]:
        """The worst flute at each reading."""
        return np.fmax.reduce(self.readings_um, axis=1)

    def observations(self) -> Iterator[Observation]:
        for cut, row in zip(self.cuts.tolist(), self.features.tolist(), strict=True):
            known = {name: x for name, x in zip(self.feature_names, row, strict=True) if x == x}
            yield Observation(cut, known, self.conditions)
