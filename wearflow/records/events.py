"""`wearflow.events`: what people and controls say about a tool."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wearflow.records.base import MAX_CUT, CutNumber, Name, Record, Time, derive_id
from wearflow.records.condition import AlertKind
from wearflow.records.message import Message

READING_ERROR_UM = 10.0
MAX_WEAR_UM = 10_000.0
ANSWERS = ("acknowledge", "false_alert")
"""The kinds of event that answer an alert."""

Reason = Literal["worn", "broken", "scheduled"]
"""Why a tool was retired. A scheduled change only says that the tool lasted at least so long."""


class ToolEvent(Record):
    kind: Literal[
        "mounted", "retired", "reading", "age", "confirm", "undo", "acknowledge", "false_alert", "relearn"
    ]
    tool: Name
    time: Time
    tool_type: Name | None = None
    machine: Name | None = None
    cut: CutNumber | None = Field(
        None, description="A reading taken after this cut; else its time places it."
    )
    vb_um: float | None = Field(None, ge=0, le=MAX_WEAR_UM, description="A reading of the worst flute.")
    error_um: float = Field(READING_ERROR_UM, ge=0.01, le=MAX_WEAR_UM, description="One standard deviation.")
    reason: Reason | None = Field(None, description="Of a retirement, where someone gave it.")
    entered: Time | None = Field(None, description="When a person entered it; `time` may be dated back.")
    entry: Name | None = Field(
        None,
        description="Of undo and confirm: the `point` of the entry that is meant. "
        "Of acknowledge and false_alert: the alert's `id`. "
        "Of a control's retirement: the mounting that replaced the tool.",
    )
    replaces: Name | None = Field(
        None, description="Of a mounting: the tool that it takes the place of, and whose later cuts it gets."
    )
    tool_number: Name | None = Field(None, description="Of a control's mounting: its number for the tool.")
    age_unknown: bool = Field(False, description="Of a mounting: it was found in its pocket, already in use.")
    used_cuts: int | None = Field(None, ge=0, le=MAX_CUT, description="Of an age: before it was first seen.")
    used_minutes: float | None = Field(None, ge=0, le=1e6, description="The same, in minutes of cutting.")
    used_parts: int | None = Field(None, ge=0, le=MAX_CUT, description="The same, in parts.")
    alert_kind: AlertKind | None = Field(None, description="Of acknowledge, false_alert and their undo.")
    alert_time: Time | None = Field(None, description="The alert's `time`. A later alert is not meant.")
    operation: Name | None = Field(
        None, description="Of false_alert, its undo and relearn; null for all of the tool type's."
    )
    channels: tuple[Annotated[str, Field(max_length=300)], ...] = Field(
        (), max_length=128, description="Of false_alert and its undo: those that the alert named."
    )

    @model_validator(mode="after")
    def _only_readings_have_wear(self) -> Self:
        if (self.kind == "reading") != (self.vb_um is not None):
            raise ValueError("a reading needs vb_um, and no other event may have it")
        return self

    @model_validator(mode="after")
    def _only_retirements_have_a_reason(self) -> Self:
        if self.reason and self.kind != "retired":
            raise ValueError("only a retirement can have a reason")
        return self

    @model_validator(mode="after")
    def _an_age_says_how_old(self) -> Self:
        if self.kind == "age" and (self.used_cuts, self.used_minutes, self.used_parts) == (None, None, None):
            raise ValueError("an age needs used_cuts, used_minutes or used_parts")
        return self

    @property
    def changes_mounting(self) -> bool:
        """A mounting, or its undo."""
        return self.kind in ("mounted", "undo") and self.machine is not None and self.alert_kind is None

    @property
    def changes_reference(self) -> bool:
        """A `relearn`, a `false_alert`, or the undo of one."""
        about_alert = self.kind in ("false_alert", "undo") and self.alert_kind is not None
        return self.machine is not None and (about_alert or self.kind == "relearn")

    @property
    def id(self) -> str:
        said = repr((self.cut, self.vb_um, self.machine))
        # A mounting that was undone may be entered again, dated back to the same time.
        entered = [self.entered.isoformat()] if self.entered else []
        meant = filter(None, (self.entry, self.operation, self.reason))
        return derive_id(self.kind, self.tool, self.time.isoformat(), said, *entered, *meant)


def record_message(event: ToolEvent) -> Message:
    return Message(event.tool, event.model_dump_json().encode())


class Capture(Record):
    """`wearflow.commands`: asks a machine's cameras for a photo now."""

    kind: Literal["capture"] = "capture"
    machine: Name
    time: Time
