"""A model's forecast, which travels with each cut so that the life flow needs no model."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from wearflow.records.base import MAX_CUT, Frozen


class Outlook(Frozen):
    """How the model expects this tool to go on."""

    life_cuts: float = Field(ge=1, le=MAX_CUT, description="Of a typical training tool.")
    limit_um: float | None = Field(
        None,
        ge=0.01,
        description="The wear at which the training tools were taken out; null if too few were.",
    )
    ahead_cuts: tuple[Annotated[float, Field(le=2 * MAX_CUT)], ...] = Field(
        min_length=2, max_length=32, description="Rises from 0."
    )
    growth_um: tuple[float, ...] = Field(min_length=2, max_length=32, description="Further wear by then.")

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if len(self.ahead_cuts) != len(self.growth_um):
            raise ValueError("ahead_cuts and growth_um differ in length")
        if self.ahead_cuts[0] or any(a >= b for a, b in pairwise(self.ahead_cuts)):
            raise ValueError("ahead_cuts must rise from 0")
        if self.growth_um[0] or any(a > b for a, b in pairwise(self.growth_um)):
            raise ValueError("growth_um must start at 0 and never fall")
        return self
