"""What all tables of the settings share."""

from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

HOME: ContextVar[Path] = ContextVar("home", default=Path())
"""The folder of the settings file that is being read."""

FilePath = Annotated[Path, AfterValidator(lambda path: HOME.get() / path.expanduser())]
"""Counts from the settings file, wherever the command is run."""


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)
