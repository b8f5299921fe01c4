"""What a cut says about its tool besides the wear. With it, the life flow needs no model."""

from typing import Annotated, Literal

from pydantic import Field

from wearflow.records.base import Frozen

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
    breakages: int = Field(
        0, ge=0, description="Counts the damages so far; a rise in an episode is a further one."
    )
    faulty_channels: tuple[Annotated[str, Field(max_length=300)], ...] = Field(
        (), max_length=5000, description="They are left out of the estimate."
    )
