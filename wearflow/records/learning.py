"""`wearflow.models` and `wearflow.types`: what is learned about each type of tool."""

import zlib
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wearflow.records.base import Frozen, Name, Record, Time
from wearflow.records.message import Message

KEPT_MODELS = 6
"""Of each type, with the one in force."""

_Count = Annotated[int, Field(ge=0)]
_Error = Annotated[float, Field(ge=0)]
_Words = Annotated[str, Field(max_length=2000)]
_ToolType = Annotated[Name | None, Field(description="Null for the tools that have no type.")]


class LeftOutScore(Frozen):
    """A model beside the counter, on tools that it did not train on."""

    tools: int = Field(ge=1)
    error_um: _Error = Field(description="The RMSE against each tool's readings, then the mean over tools.")
    counter_error_um: _Error = Field(description="The same for counting cuts, or minutes if that is better.")
    wins: _Count = Field(description="The tools on which the model has the smaller error.")


class LearnedModel(Frozen):
    """What is told of a model that was adopted."""

    id: Name = Field(description="As `model_id` in `cuts`.")
    adopted: Time
    readings: _Count = Field(description="How many it was trained on.")
    score: LeftOutScore = Field(description="When it was adopted.")
    limit_um: float | None = Field(description="The wear at which its tools came out; null if too few had.")


class ModelRecord(Record):
    """`wearflow.models`: puts a model in force for one type of tool, or none."""

    tool_type: _ToolType
    revision: int = Field(ge=1, le=2**31, description="The type's highest is in force.")
    time: Time
    place: int = Field(
        ge=0, le=KEPT_MODELS, description="It replaces the type's earlier record of this place. 0: no model."
    )
    pinned: bool = Field(False, description="A person chose it, and no new model takes over.")
    model: LearnedModel | None = None
    trained_on: dict[Name, dict[Name, int]] = Field(
        {}, description="By tool, and by the `point` of each of its latest readings: that reading's cut."
    )
    file: str = Field("", description="The model's file, in base64.")
    file_crc32: int = Field(0, description="Of that text.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not bool(self.place) == bool(self.model) == bool(self.file):
            raise ValueError("give a model with its file and a place above 0, or none of the three")
        if zlib.crc32(self.file.encode()) != self.file_crc32:
            raise ValueError("the model's file is damaged")
        return self

    @property
    def rank(self) -> tuple[int, bool, float]:
        """Of two that were sent at once, a person's wins."""
        return self.revision, self.pinned, self.time.timestamp()


class TypeRecord(Record):
    """`wearflow.types`: what one type of tool has, how good its model is, and what it needs next."""

    tool_type: _ToolType
    time: Time = Field(description="The type's latest counts.")
    basis: Literal["nothing", "planned_life", "retirements", "learned", "named"] = Field(
        description="What its tools are judged by. Only a `learned` or `named` model estimates micrometres."
    )
    has: _Words = Field(description="What has been gathered, in words.")
    quality: _Words = Field(description="How good the basis is, in words.")
    needs: _Words = Field(description="What would help most, in words.")
    tools: _Count = Field(0, description="Of the latest few hundred, as are the other counts.")
    measured_tools: _Count = Field(0, description="Those with cuts, and a reading or a photo's width.")
    readings: _Count = 0
    retired: _Count = Field(0, description="With or without a reason.")
    worn: _Count = 0
    broken: _Count = 0
    scheduled: _Count = 0
    model: LearnedModel | None = Field(None, description="The learned model in force.")
    pinned: bool = Field(False, description="A person chose it, or chose none, and no new model takes over.")
    since: LeftOutScore | None = Field(None, description="That model's score on tools that came after it.")
    last_fit: LeftOutScore | None = Field(None, description="The latest fit's score, adopted or not.")
    earlier: tuple[LearnedModel, ...] = Field(
        (), max_length=KEPT_MODELS, description="The other models that are kept, newest first."
    )


def model_message(record: ModelRecord) -> Message:
    return Message(f"{record.tool_type or ''}/{record.place}", record.model_dump_json().encode())


def type_message(record: TypeRecord) -> Message:
    return Message(f"{record.tool_type or ''}/", record.model_dump_json().encode())  # a key cannot be empty
