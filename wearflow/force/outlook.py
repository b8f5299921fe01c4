"""The life of a typical training tool, from which every method's outlook starts."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from wearflow.errors import InputError
from wearflow.hmm.default.curves import wear_curve
from wearflow.hmm.interface import ToolHistory
from wearflow.records.base import Frozen

AHEAD_LIVES = np.array([0.0, 0.03, 0.08, 0.15, 0.25, 0.4, 0.55, 0.75, 1.0, 1.5])
_CURVE_POINTS = 21
_LEAST_LIMIT_UM = 1.0

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class TypicalLife(Frozen):
    life_cuts: _Positive
    limit_um: _Positive | None
    """The median wear of the training tools at their last cuts. None if too few had come out."""
    wear_um: tuple[Annotated[float, Field(allow_inf_nan=False)], ...] = Field(min_length=2)
    """Their mean wear, at even steps from new to taken out."""

    def growth_um(self, cut: int, ahead_cuts: NDArray[np.float64]) -> NDArray[np.float64]:
        """Past the end of the curve, wear keeps its last rate, or its mean rate if that is faster."""
        steps = len(self.wear_um) - 1
        places = (cut + np.append(0.0, ahead_cuts)) * steps / self.life_cuts
        rate_um = max(self.wear_um[-1] - self.wear_um[-2], (self.wear_um[-1] - self.wear_um[0]) / steps)
        wear_um = np.interp(places, range(steps + 1), self.wear_um) + rate_um * np.maximum(places - steps, 0)
        return np.subtract(wear_um[1:], wear_um[0])


def typical_life(histories: Sequence[ToolHistory]) -> TypicalLife:
    """A tool that went on cutting after its last reading is taken to have worn on along a textbook curve."""
    curves = [curve for history in histories if (curve := wear_curve(history))]
    if not curves:
        raise InputError("no tool has a wear reading after a cut; add readings to wear.csv")
    wear_um = np.array([curve.at(np.linspace(0, curve.life_cuts, _CURVE_POINTS)) for curve in curves])
    return TypicalLife(
        life_cuts=float(np.median([curve.life_cuts for curve in curves])),
        limit_um=max(float(np.median(wear_um[:, -1])), _LEAST_LIMIT_UM),
        wear_um=tuple(wear_um.mean(axis=0).tolist()),
    )
