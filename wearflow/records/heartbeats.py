"""`wearflow.heartbeats`: how far each part of the pipeline has got. A stopped part only looks quiet."""

from typing import Literal

from pydantic import Field

from wearflow.records.base import Name, Record, Time
from wearflow.records.message import Message

EVERY_S = 2.0

Execution = Literal["running", "feed_hold", "paused", "ended"]
"""Of the part program. One that is `paused`, as at M00, goes on; after `ended`, a start is a new run."""


class Heartbeat(Record):
    """The latest of each `part` and `source` counts."""

    part: Literal["acquire", "force", "image", "life"]
    source: Name = Field(description="Of acquire, a machine. Of a flow, an input such as `samples/0`.")
    sources: int = Field(1, ge=1, description="Of a flow: the partitions of that input's topic.")
    time: Time
    behind_s: float = Field(0.0, ge=0, description="How long its oldest input has waited; 0 if none does.")
    down: tuple[Name, ...] = Field(
        (), max_length=64, description="Of acquire: the instruments that give nothing, such as `DAQ`."
    )
    program: str | None = Field(
        None, max_length=200, description="Of acquire: the part program, while the control names one."
    )
    execution: Execution | None = Field(None, description="Of that program, while the control tells it.")


def heartbeat_message(heartbeat: Heartbeat) -> Message:
    return Message(f"{heartbeat.part}/{heartbeat.source}", heartbeat.model_dump_json().encode())
