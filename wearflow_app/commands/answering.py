"""An operator's say on alerts, and on the references that raise them."""

from typing import Any

import click

from wearflow_app.commands import options
from wearflow_app.commands.tools import anyway_option, enter

_alert = click.argument("entry", required=False, metavar="[ALERT]")


@click.command(
    epilog=options.example("wearflow acknowledge T12-0042", "wearflow acknowledge T12-0042 breakage")
)
@click.argument("tool")
@_alert
@options.config
@options.as_json
def acknowledge(**given: Any) -> None:
    """Say that someone has seen a tool's alert. Its state stays as it is.

    ALERT is a kind or an id. Without it, the tool's one open alert is meant.
    """
    enter(kind="acknowledge", **given)


@click.command(
    epilog=options.example("wearflow false-alert T12-0042", "wearflow false-alert T12-0042 breakage")
)
@click.argument("tool")
@_alert
@options.config
@options.as_json
def false_alert(**given: Any) -> None:
    """End an alert that was wrong. A false breakage widens its operation's band.

    ALERT is a kind or an id. Without it, the tool's one open alert is meant.
    """
    enter(kind="false_alert", **given)


@click.command(epilog=options.example("wearflow relearn T12-0042", "wearflow relearn T12-0042 --operation 3"))
@click.argument("tool")
@click.option("--operation", help="Only this one.  [default: all]")
@anyway_option
@options.config
@options.as_json
def relearn(**given: Any) -> None:
    """Learn a tool's usual signal again, after a program change.

    This holds for every tool of its type on its machine, and cannot be undone.
    """
    enter(kind="relearn", **given)
