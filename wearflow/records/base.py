"""What all records share: versions, limits on their fields, and ids."""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

EARLIEST_TIME = datetime(2000, 1, 1, tzinfo=UTC)
LATEST_TIME = datetime(2100, 1, 1, tzinfo=UTC)
MAX_CUT = 1_000_000_000
MAX_CONDITION = 1e12


def _plausible(time: datetime) -> datetime:
    if not EARLIEST_TIME <= time < LATEST_TIME:
        raise ValueError("the time is outside the years 2000 to 2099; check the sender's clock")
    return time.astimezone(UTC)


Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$")]
Time = Annotated[AwareDatetime, AfterValidator(_plausible)]
CutNumber = Annotated[int, Field(ge=1, le=MAX_CUT)]
Conditions = Annotated[
    dict[Name, Annotated[float, Field(ge=-MAX_CONDITION, le=MAX_CONDITION)]], Field(max_length=32)
]


class Frozen(BaseModel):
    """Immutable data in which every number is finite."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Record(Frozen):
    """A message of a topic. Unknown fields are ignored, so adding one needs no new version."""

    schema_version: Literal[1] = 1


def to_us(time: datetime) -> int:
    return (time - EARLIEST_TIME) // timedelta(microseconds=1)


def from_us(time_us: int) -> datetime:
    return EARLIEST_TIME + timedelta(microseconds=time_us)


def derive_id(*inputs: str | int) -> str:
    """An id that follows from its inputs alone, so that a replayed result can be told from a new one."""
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:24]
