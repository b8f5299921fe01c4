"""Options that several commands share."""

import logging
import math
from pathlib import Path
from typing import Any, get_args

import click


class _Positive(click.types.FloatParamType):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not 0 < number < math.inf:  # FloatRange lets NaN through
            self.fail(f"{value} is not a positive number", param, ctx)
        return number


class _ChannelRole(click.ParamType[tuple[str, str]]):
    name = "name=role"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, str]:
        from wearflow.records.roles import Role

        name, _, role = value.rpartition("=")
        if not name.strip() or role.strip().lower() not in get_args(Role):
            self.fail(f"write NAME=ROLE, where ROLE is one of {', '.join(get_args(Role))}", param, ctx)
        return name.strip(), role.strip().lower()


class _Encoding(click.ParamType[str]):
    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from wearflow.tables.text import known_encoding

        try:
            return known_encoding(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


POSITIVE = _Positive()
ROLE = _ChannelRole()
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines instead of a table.")
config = click.option("--config", type=FILE, help="The settings file.  [default: ./wearflow.toml]")
encoding = click.option(
    "--encoding", type=_Encoding(), help="Of text files, such as cp1252 or utf-16.  [default: UTF-8]"
)
whole = click.option("--whole", is_flag=True, help="Take the whole file as one cut.")
own_features = click.option(
    "--own-features",
    multiple=True,
    metavar="MODULE:FUNCTION",
    help="Also measure what this Python function of yours gives. May be repeated.",
)
seconds = click.option("--seconds", type=POSITIVE, help="End after this long.  [default: when stopped]")
no_browser = click.option("--no-browser", is_flag=True, help="Only print the dashboard's address.")
metrics_port = click.option(
    "--metrics-port", type=click.IntRange(1, 65_000), help="Serve /metrics and /healthz on this port."
)


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


_REMARKS = _Remarks()


def show_columns() -> None:
    """Prints on standard error what the readers take each column of a user's file for."""
    log = logging.getLogger("wearflow.columns")
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(_REMARKS)


def example(*commands: str) -> str:
    """A command's epilog. The mark keeps click from rewrapping it."""
    return "\b\nExample:\n" + "\n".join(f"  {command}" for command in commands)
