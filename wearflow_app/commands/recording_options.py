"""The options with which `features` and `publish` read a recording."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wearflow_app.commands import options

if TYPE_CHECKING:
    from wearflow.recordings.recording import Recording
    from wearflow.records.roles import Role
    from wearflow.records.samples import SampleChunk

_OPTIONS = (
    click.option("--rate-hz", type=options.POSITIVE, help="Samples a second, if the file does not say."),
    click.option(
        "--rpm", type=options.POSITIVE, help="Spindle speed. With --flutes, it adds the tooth features."
    ),
    click.option("--flutes", type=click.IntRange(1, 200), help="The cutter's number of teeth."),
    click.option("--gate", metavar="NAME", help="The channel that is high while the tool cuts."),
    click.option("--tool-number", metavar="NAME", help="The channel that carries the tool number."),
    click.option("--channels", metavar="A,B", help="Use only these signals."),
    click.option(
        "--role",
        "roles",
        type=options.ROLE,
        multiple=True,
        help="What a channel is: force, vibration, drive or other. May be repeated.",
    ),
    click.option(
        "--time-column", metavar="NAME", help="The column of times: a name, a place from 1, or none."
    ),
    click.option(
        "--header-row", type=click.IntRange(0), metavar="LINE", help="The line with the names; 0 if none has."
    ),
    options.encoding,
)


def recording_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass(frozen=True)
class RecordingOptions:
    rate_hz: float | None
    rpm: float | None
    flutes: int | None
    gate: str | None
    tool_number: str | None
    channels: str | None
    roles: Sequence[tuple[str, "Role"]] = ()
    time_column: str | None = None
    header_row: int | None = None
    encoding: str | None = None

    def open(self, path: Path) -> "Recording":
        """Also says what each column was taken for."""
        from wearflow.recordings.columns import pick
        from wearflow.recordings.reader import open_recording
        from wearflow.tables.meanings import say_columns

        lines = {name: use for name, use in ((self.gate, "gate"), (self.tool_number, "tool number")) if name}
        recording = open_recording(
            path,
            self.rate_hz,
            [name for part in (self.channels or "").split(",") if (name := part.strip())],
            lines=list(lines),
            time_column=self.time_column,
            header_row=self.header_row,
            encoding=self.encoding,
        )
        pick(path, recording.channels, (name for name, _ in self.roles))
        recording = replace(recording, given_roles=dict(self.roles))
        say_columns(path, recording.describe(lines))
        return recording

    def chunks(self, recording: "Recording", **stamp: Any) -> Iterator["SampleChunk"]:
        from wearflow.recordings.chunking import recording_chunks

        return recording_chunks(
            recording, self.rpm, self.flutes, gate=self.gate, tool_number=self.tool_number, **stamp
        )
