"""What the flows emit. Delivery is at least once, so consumers drop repeats by `id`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wearflow.records.base import CutNumber, Name, Record, Time
from wearflow.records.condition import AlertKind, SignalHealth, Trace
from wearflow.records.frames import FrameStamp
from wearflow.records.outlook import Outlook
from wearflow.records.samples import MeasuredCut

Wear = Annotated[float, Field(ge=0, le=1e9)]
Notes = Annotated[
    tuple[Annotated[str, Field(max_length=2000)], ...],
    Field(description="Why the estimate is absent or needs care, in words."),
]
ClassName = Annotated[str, Field(max_length=1000)]
Source = Literal[
    "mounted",
    "cut",
    "photo",
    "reading",
    "retired",
    "age",
    "confirm",
    "alarm",
    "acknowledge",
    "false_alert",
    "relearn",
]
Probability = Annotated[float, Field(ge=0, le=1)]


class CutRecord(MeasuredCut):
    """`wearflow.cuts`: one cut's features and the filter's estimate after it.

    If an earlier cut of the tool arrives later, this one is sent again, revised and without its features.
    """

    id: Name
    cut_id: Name = Field(description="The same in every revision.")
    revision: int = Field(ge=1, le=2**31, description="For one cut_id, the highest wins.")
    cut: CutNumber
    model_id: Name | None = Field(None, description="Of the model that gave the estimate.")
    wear_um: Wear | None = Field(None, description="Flank wear of the worst flute; null if unknown.")
    wear_low_um: Wear | None = Field(None, description="Lower end of the 90% interval.")
    wear_high_um: Wear | None = Field(None, description="Upper end of the 90% interval.")
    out_of_range: bool = Field(False, description="Signals or conditions are outside the training range.")
    counting: bool = Field(
        False, description="The model reads no signal here, and only counts the work done."
    )
    withdrawn: bool = Field(False, description="This cut proved to be another tool's. Drop it from this one.")
    outlook: Outlook | None = None
    health: SignalHealth = SignalHealth()
    notes: Notes = Field((), max_length=32)

    @model_validator(mode="after")
    def _interval_holds_the_estimate(self) -> Self:
        given = [um for um in (self.wear_low_um, self.wear_um, self.wear_high_um) if um is not None]
        if given and (len(given) < 3 or given != sorted(given)):
            raise ValueError("give wear_low_um ≤ wear_um ≤ wear_high_um, or none of the three")
        return self


class InspectionRecord(FrameStamp):
    """`wearflow.inspections`: what one photo shows. With a `problem`, every finding is null."""

    id: Name
    model_id: Name | None = None
    problem: str | None = Field(None, max_length=1000, description="Why the photo has no result, in words.")
    wear_class: ClassName | None = Field(None, description="Spelt as in the training labels.")
    class_probabilities: dict[ClassName, Probability] | None = Field(
        None, max_length=1000, description="From least to most worn."
    )
    area_px: int | None = None
    area_um2: float | None = None
    vb_mean_px: float | None = None
    vb_max_px: float | None = None
    vb_mean_um: Wear | None = None
    vb_max_um: Wear | None = Field(None, description="Null without a pixel size.")
    vb_error_um: Wear | None = Field(None, description="One standard deviation of vb_max_um.")
    edge_line: list[tuple[float, float]] | None = Field(None, description="Two x, y of the original edge.")
    outline: list[list[tuple[int, int]]] | None = Field(None, description="Polygons of x, y in the photo.")
    overlay_jpeg: str | None = Field(None, description="A small picture of the result, in base64.")

    @model_validator(mode="after")
    def _a_problem_has_no_findings(self) -> Self:
        if self.problem is not None and (self.wear_class is not None or self.vb_max_um is not None):
            raise ValueError("a photo with a problem can have no wear_class and no vb_max_um")
        return self


class WearRecord(Record):
    """`wearflow.wear`: a physical tool's record after one cut, photo or event."""

    id: str
    tool: Name
    tool_type: Name | None
    machine: Name | None
    time: Time
    revision: int = Field(
        description="The highest is the tool's record now; for one point, the highest wins."
    )
    point: str = Field(description="The input that this follows. A late input revises the points after it.")
    source: Source
    withdrawn: bool = Field(
        False, description="Drop this point. If this is the highest revision, nothing is left of the tool."
    )
    outdates: bool = Field(
        False,
        description="Drop the cuts' points after this time that have a lower revision. An input came so "
        "late that only an outline of them is sent again.",
    )
    cut: int = Field(description="The tool's last cut; 0 before its first.")
    state: Literal["ok", "unknown", "warning", "worn_out", "broken", "retired"]
    wear_um: float | None = Field(description="Flank wear of the worst flute; null if unknown.")
    wear_low_um: float | None = Field(description="Lower end of the 90% interval.")
    wear_high_um: float | None = Field(description="Upper end of the 90% interval.")
    limit_um: float | None
    remaining_cuts: float | None = Field(description="To the limit.")
    remaining_low_cuts: float | None = Field(description="Lower end of the 90% interval.")
    remaining_high_cuts: float | None = Field(description="Upper end of the 90% interval.")
    operation: Name | None = Field(None, description="Of the tool's last cut.")
    used_minutes: float | None = Field(None, description="Of cutting; null if the cuts have no length.")
    used_parts: int | None = None
    remaining_minutes: float | None = None
    remaining_low_minutes: float | None = None
    remaining_high_minutes: float | None = None
    remaining_parts: float | None = None
    remaining_low_parts: float | None = None
    remaining_high_parts: float | None = None
    counting: bool = Field(False, description="No signal stands behind the estimate, only the work done.")
    age_unknown: bool = Field(
        False, description="It was in use when first seen, and nobody has said how long."
    )
    held: str | None = Field(
        None, description="The point of a measurement far below the estimate, which waits to be confirmed."
    )
    open_from: Time | None = Field(
        None, description="Of a long history: it is too late to add or undo an entry from before this time."
    )
    open_from_cut: int = Field(0, description="The same, as a cut.")
    measured_um: float | None = Field(description="What this reading or photo said.")
    wear_class: str | None = Field(description="Of the worst edge at the last inspection.")
    load_growth: float | None = Field(description="0.25 is 25% above the tool's first cuts.")
    out_of_range: bool = Field(description="Signals or conditions are outside the training range.")
    alerts: tuple[AlertKind, ...] = Field(description="Those raised at this point.")
    open_alerts: tuple[AlertKind, ...] = Field(description="Those whose episode goes on.")
    acknowledged: tuple[AlertKind, ...] = Field((), description="Those of them that someone has seen.")
    notes: Notes


class Alert(Record):
    """`wearflow.alerts`: sent once an episode, and never withdrawn."""

    id: Name = Field(description="Follows from the tool, the kind and the episode.")
    tool: Name
    machine: Name | None
    kind: AlertKind
    episode: int = Field(description="Counts this tool's alerts of this kind from 1.")
    cause: str = Field(description="In words.")
    time: Time = Field(description="When it happened, which on a backlog is long before it is sent.")
    cut: int
    point: Name | None = Field(None, description="Of the record on `wear` at which it was raised.")
    tool_type: Name | None = None
    operation: Name | None = Field(None, description="In which it was seen.")
    channels: tuple[Annotated[str, Field(max_length=300)], ...] = Field(
        (), max_length=128, description="In which it was seen."
    )
    trace: Trace | None = Field(None, description="The signal against its band, where there is one.")
