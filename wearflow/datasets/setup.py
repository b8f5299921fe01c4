"""dataset.toml: how a dataset was cut and sampled."""

import tomllib
from pathlib import Path

from pydantic import ConfigDict, Field, ValidationError

from wearflow.errors import InputError, explain
from wearflow.recordings.recording import MIN_RATE_HZ
from wearflow.records.base import Frozen, Name
from wearflow.records.roles import Role
from wearflow.records.samples import MAX_RATE_HZ
from wearflow.tables.delimited import read_text


class Setup(Frozen):
    """The keys of dataset.toml."""

    model_config = ConfigDict(extra="forbid", strict=True)

    sample_rate_hz: float | None = Field(None, ge=MIN_RATE_HZ, le=MAX_RATE_HZ)
    spindle_rpm: float | None = Field(None, gt=0)
    flutes: int | None = Field(None, ge=1, le=200)
    zeroed: bool | None = None
    """Whether the level in air was subtracted before the features of features.csv were measured."""
    roles: dict[Name, Role] = {}
    """By channel, in place of the guess from its name and unit."""


def read_setup(path: Path) -> Setup:
    try:
        values = tomllib.loads(read_text(path))
        for key in values:
            if key not in Setup.model_fields:
                raise InputError(f"{path}: unknown key {key!r}; the keys are {', '.join(Setup.model_fields)}")
        return Setup.model_validate(values)
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise InputError(f"{path}: {explain(error)}; write lines such as sample_rate_hz = 50000") from error
