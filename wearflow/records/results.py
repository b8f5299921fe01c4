"""What the flows emit. Delivery is at least once, so consumers drop repeats by `id`."""

from pydantic import Field

from wearflow.records.base import CutNumber, Name, Record, Time
from wearflow.records.frames import FrameStamp
from wearflow.records.samples import MeasuredCut


class CutRecord(MeasuredCut):
    """`wearflow.cuts`: one cut's features and the filter's estimate after it."""

    id: Name
    cut: CutNumber
    model_id: Name | None = Field(None, description="Of the model that gave the estimate.")
    wear_um: float | None = Field(None, description="Flank wear of the worst flute; null if unknown.")
    wear_low_um: float | None = Field(None, description="Lower end of the 90% interval.")
    wear_high_um: float | None = Field(None, description="Upper end of the 90% interval.")
    notes: tuple[str, ...] = Field((), description="Why the estimate is absent or needs care, in words.")


class InspectionRecord(FrameStamp):
    """`wearflow.inspections`: what one photo shows. With a `problem`, every finding is null."""

    id: Name
    model_id: Name | None = None
    problem: str | None = Field(None, description="Why the photo has no result, in words.")
    wear_class: str | None = Field(None, description="Spelt as in the training labels.")
    class_probabilities: dict[str, float] | None = Field(None, description="From least to most worn.")
    area_px: int | None = None
    area_um2: float | None = None
    vb_mean_px: float | None = None
    vb_max_px: float | None = None
    vb_mean_um: float | None = Field(None, ge=0)
    vb_max_um: float | None = Field(None, ge=0, description="Null without a pixel size.")
    edge_line: list[tuple[float, float]] | None = Field(None, description="Two x, y of the original edge.")
    outline: list[list[tuple[int, int]]] | None = Field(None, description="Polygons of x, y in the photo.")
    overlay_jpeg: str | None = Field(None, description="A small picture of the result, in base64.")


class WearRecord(Record):
    """`wearflow.wear`: a physical tool's record."""

    id: str
    tool: Name
    tool_type: Name | None
    machine: Name | None
    time: Time
    revision: int = Field(description="Rises with each change to this tool's record; the highest wins.")
    cut: int
    wear_um: float | None = Field(description="Flank wear of the worst flute; null if unknown.")
    wear_low_um: float | None = Field(description="Lower end of the 90% interval.")
    wear_high_um: float | None = Field(description="Upper end of the 90% interval.")
    remaining_cuts: float | None = None
    alerts: tuple[str, ...] = ()
    notes: tuple[str, ...] = Field((), description="Why the estimate is absent or needs care, in words.")
