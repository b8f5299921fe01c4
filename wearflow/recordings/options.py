"""How a user wants one recording read: the options of `features`, `replay` and `publish`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from wearflow.errors import InputError, explain
from wearflow.recordings.chunking import BULK_SAMPLES, recording_chunks
from wearflow.recordings.columns import pick
from wearflow.recordings.reader import Recording, open_recording, recording_of
from wearflow.records.base import Frozen
from wearflow.records.roles import Role
from wearflow.records.samples import SampleChunk
from wearflow.tables.meanings import say_columns
from wearflow.tables.text import known_encoding


class RecordingOptions(Frozen):
    """`wearflow.features` explains each."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    rate_hz: float | None = Field(None, gt=0)
    rpm: float | None = Field(None, gt=0)
    flutes: int | None = Field(None, ge=1, le=200)
    whole: bool = False
    gate: str | None = None
    tool_number: str | None = None
    channels: tuple[str, ...] = ()
    roles: dict[str, Role] = {}
    time_column: str | None = None
    header_row: int | None = Field(None, ge=0)
    encoding: str | None = None

    @classmethod
    def of(cls, **given: Any) -> Self:
        """None stands for an option that was not given."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            cause = explain(error).replace("Extra inputs are not permitted", "there is no such option")
            raise InputError(cause) from None

    @field_validator("channels", mode="before")
    @classmethod
    def _parted_at_commas(cls, names: Any) -> Any:
        return [*filter(None, map(str.strip, names.split(",")))] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.whole and self.gate:
            raise ValueError("--whole and --gate both say where the cuts are; give one")
        if self.encoding:
            known_encoding(self.encoding)
        return self

    @property
    def lines(self) -> dict[str, str]:
        """The channels that are no signal, with what each is."""
        return {name: use for name, use in ((self.gate, "gate"), (self.tool_number, "tool number")) if name}

    def open(self, source: Any) -> Recording:
        """A file, an array or a DataFrame. It also says what each column was taken for."""
        shared: dict[str, Any] = {"lines": list(self.lines), "time_column": self.time_column}
        if isinstance(source, str | os.PathLike):
            shared |= {"header_row": self.header_row, "encoding": self.encoding}
            recording = open_recording(Path(source), self.rate_hz, self.channels, **shared)
        else:
            recording = recording_of(source, self.rate_hz, self.channels, **shared)
        pick(recording.path, recording.channels, self.roles)
        recording = replace(recording, given_roles=self.roles)
        say_columns(recording.path, recording.describe(self.lines))
        return recording

    def chunks(self, recording: Recording, **stamp: Any) -> Iterator[SampleChunk]:
        lines: dict[str, Any] = {"gate": self.gate, "tool_number": self.tool_number}
        for chunk in recording_chunks(recording, self.rpm, self.flutes, **lines, **stamp):
            yield replace(chunk, header=chunk.header.model_copy(update={"cut": 1})) if self.whole else chunk

    def chunks_to_measure(self, recording: Recording) -> Iterator[SampleChunk]:
        """For features alone, which need neither small chunks nor a stream with a name of its own."""
        return self.chunks(recording, stream="recording", size=BULK_SAMPLES)

    def why_no_cut(self, recording: Recording) -> str:
        if self.gate:
            return f"{recording.path}: the gate {self.gate} is never high, so there is no cut."
        return f"{recording.path}: no cut stands out from air. If the whole file is one cut, add --whole."
