"""What a cut says about its tool besides the wear. With it, the life flow needs no model."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wearflow.records.base import MAX_CUT, Frozen

SignalAlert = Literal["load_growth", "breakage", "sensor_fault"]
AlertKind = Literal["wear_warning", "wear_limit"] | SignalAlert


class SignalHealth(Frozen):
    """From the tool's own first cuts; it needs no model."""

    load_growth: float | None = Field(
        None, ge=-1, description="0.25 is 25% above the first cuts; null while learning."
    )
    faults: dict[SignalAlert, Annotated[str, Field(max_length=1000)]] = Field(
        {}, description="Each episode that is open at this cut, with its cause in words."
    )
    faulty_channels: tuple[Annotated[str, Field(max_length=300)], ...] = Field(
        (), max_length=5000, description="They are left out of the estimate."
    )


class Outlook(Frozen):
    """How the model expects this tool to go on."""

    life_cuts: float = Field(ge=1, le=MAX_CUT, description="Of a typical training tool.")
    limit_um: float = Field(ge=0.01, description="The wear at which the training tools were taken out.")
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
