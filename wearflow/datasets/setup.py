"""dataset.toml: how a dataset was cut and sampled."""

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from wearflow.datasets.folder import find
from wearflow.errors import InputError, explain
from wearflow.recordings.columns import ReadOptions
from wearflow.recordings.recording import MIN_RATE_HZ
from wearflow.records.base import Frozen, Name
from wearflow.records.roles import Role
from wearflow.records.samples import MAX_RATE_HZ
from wearflow.tables.delimited import read_text
from wearflow.tables.text import is_garbled, known_encoding


class Setup(Frozen):
    """The keys of dataset.toml."""

    model_config = ConfigDict(extra="forbid", strict=True)

    sample_rate_hz: float | None = Field(None, ge=MIN_RATE_HZ, le=MAX_RATE_HZ)
    spindle_rpm: float | None = Field(None, gt=0)
    flutes: int | None = Field(None, ge=1, le=200)
    zeroed: bool | None = None
    """Whether the level in air was subtracted before the signals were saved, or the features measured."""
    roles: dict[Name, Role] = {}
    """By channel, in place of the guess from its name and unit."""
    encoding: Annotated[str, AfterValidator(known_encoding)] | None = None
    """Of the dataset's other text files."""
    channels: list[str] = []
    time_column: str | None = None
    header_row: int | None = Field(None, ge=0)
    wear_columns: list[str] = []
    """The columns of wear.csv that are flank wear, where their names do not say so."""
    own_features: list[Name] = []
    """Feature functions that suit it, as module:function. None is imported without the user's word."""
    wear_label: str | int | list[str | int] | None = None
    """Of an image dataset: the label or mask value that is wear."""

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.channels, (), self.time_column, self.header_row, self.encoding)


def read_setup(folder: Path, encoding: str | None = None) -> Setup:
    """A dataset's settings, if it has any. An `encoding` that is given goes over the one in the file."""
    path = find(folder, "dataset.toml")
    setup = _read(path) if path else Setup()
    return setup.model_copy(update={"encoding": encoding}) if encoding else setup


def _read(path: Path) -> Setup:
    try:
        values = tomllib.loads(read_text(path))
        if is_garbled(repr(values)):
            raise InputError(f"{path}: a name does not decode; save this file as UTF-8, as TOML requires")
        for key in values:
            if key not in Setup.model_fields:
                raise InputError(f"{path}: unknown key {key!r}; the keys are {', '.join(Setup.model_fields)}")
        return Setup.model_validate(values)
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise InputError(f"{path}: {explain(error)}; write lines such as sample_rate_hz = 50000") from error
