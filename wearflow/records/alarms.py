"""`wearflow.alarms`: what the force flow sees while a cut is still open. The life flow makes alerts of it."""

from pydantic import Field

from wearflow.records.base import CutNumber, Name, Record, Time
from wearflow.records.condition import Evidence


class Alarm(Record):
    """The signal left its operation's band, or a cut was far too short or never came."""

    id: Name
    tool: Name
    tool_type: Name | None = None
    machine: Name
    time: Time = Field(description="Of the sample at which it was seen.")
    cut_time: Time = Field(description="Of the cut's first sample, as in its record on `cuts`.")
    cut: CutNumber | None = Field(None, description="Where the chunks number their cuts.")
    cause: str = Field(max_length=1000, description="In words.")
    evidence: Evidence
