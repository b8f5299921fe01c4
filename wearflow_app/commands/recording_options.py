"""The options with which `features`, `replay` and `publish` read a recording."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from wearflow_app.commands import options

if TYPE_CHECKING:
    from wearflow.recordings.options import RecordingOptions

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


def read_as(given: Mapping[str, Any]) -> "RecordingOptions":
    from wearflow.recordings.options import RecordingOptions

    return RecordingOptions.of(**{**given, "roles": dict(given["roles"])})


def refuse_given(given: Mapping[str, Any], why: str) -> None:
    """Ends the command if any of these options was given, since it would have no effect."""
    for name, value in given.items():
        if value is not False and value not in (None, ()):
            raise click.UsageError(f"--{name.replace('_', '-').replace('roles', 'role')} {why}")
