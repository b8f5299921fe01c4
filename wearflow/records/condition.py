"""What a cut says about its tool besides the wear. With it, the life flow needs no model."""

from typing import Annotated, Literal

from pydantic import Field

from wearflow.records.base import Frozen, Name

SignalAlert = Literal["load_growth", "breakage", "sensor_fault"]
AlertKind = Literal["wear_warning", "wear_limit"] | SignalAlert


_Points = Annotated[tuple[float, ...], Field(max_length=128)]


class Trace(Frozen):
    """One channel's level against its band, up to an alert. All four run over the same points."""

    channel: Annotated[str, Field(max_length=300)]
    along: Literal["seconds", "cuts"] = Field(
        description="Of the cut, or of the operation, counted back from 0."
    )
    at: _Points
    level: _Points
    low: _Points
    high: _Points


class Evidence(Frozen):
    """Where an alert was seen."""

    operation: Name | None = None
    channels: tuple[Annotated[str, Field(max_length=300)], ...] = Field((), max_length=128)
    trace: Trace | None = None


class SignalHealth(Frozen):
    """From the tool's own first cuts; it needs no model."""

    load_growth: float | None = Field(
        None, ge=-1, description="0.25 is 25% above the first cuts; null while learning."
    )
    faults: dict[SignalAlert, Annotated[str, Field(max_length=1000)]] = Field(
        {}, description="Each episode that is open at this cut, with its cause in words."
    )
    evidence: dict[SignalAlert, Evidence] = Field({}, description="Of each; with a trace where it begins.")
    breakages: int = Field(
        0, ge=0, description="Counts the damages so far; a rise in an episode is a further one."
    )
    faulty_channels: tuple[Annotated[str, Field(max_length=300)], ...] = Field(
        (), max_length=5000, description="They are left out of the estimate."
    )
