"""`wearflow copy-log`: from one computer to a plant."""

from pathlib import Path

import click

from wearflow_app.commands import options


@click.command("copy-log", epilog=options.example("wearflow copy-log"))
@click.option(
    "--state", type=options.FOLDER, help="The flows' state folder.  [default: `state` of the settings]"
)
@options.config
def copy_log(state: Path | None, config: Path | None) -> None:
    """Copy the log into Kafka, and have the flows go on there from where they stood.

    Stop `wearflow up`, and name the broker under [kafka] in the settings. Its topics must be new or
    empty. Afterwards remove the `log` line: the log can still be read, but takes no more messages.

    If it is interrupted, run it again.
    """
    from wearflow.settings import load_settings
    from wearflow_app.commands import copying_log

    settings = load_settings(config)
    count = copying_log.copy_log(settings, state or settings.state)
    click.echo(
        f"Copied {count:,} messages. Kafka at {settings.kafka.bootstrap_servers} now has all of the log. "
        "Remove the `log` line from the settings, and start wearflow again."
    )
