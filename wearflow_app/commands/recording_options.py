"""The options with which `features` and `publish` read a recording."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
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

    def open(self, path: Path) -> "Recording":
        from wearflow.recordings.columns import pick

        recording = self._open(path)
        pick(path, dict(enumerate(recording.channels)), [name for name, _ in self.roles])
        return replace(recording, given_roles=dict(self.roles))

    def _open(self, path: Path) -> "Recording":
        from wearflow.errors import InputError
        from wearflow.recordings.reader import open_recording

        names = [name for part in (self.channels or "").split(",") if (name := part.strip())]
        if names:
            return open_recording(path, self.rate_hz, (*names, *self._lines_beside(names)))
        recording = open_recording(path, self.rate_hz)
        # A column such as `cut` or `tool` is no signal, and is read only when asked for.
        if lines := self._lines_beside(recording.channels):
            with suppress(InputError):  # a wrong name gets a better message from `chunks`
                return open_recording(path, self.rate_hz, (*recording.channels, *lines))
        return recording

    def _lines_beside(self, names: Sequence[str]) -> list[str]:
        known = set(map(str.casefold, names))
        return [line for line in (self.gate, self.tool_number) if line and line.casefold() not in known]

    def chunks(self, recording: "Recording", **stamp: Any) -> Iterator["SampleChunk"]:
        from wearflow.recordings.chunking import recording_chunks

        return recording_chunks(
            recording, self.rpm, self.flutes, gate=self.gate, tool_number=self.tool_number, **stamp
        )
