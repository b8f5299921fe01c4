"""`wearflow savings`."""

from datetime import datetime
from pathlib import Path

import click

from wearflow_app.commands import options

_DAY = click.DateTime(["%Y-%m-%d"])


@click.command(epilog=options.example("wearflow savings --from 2026-07-01 --to 2026-09-30 --out summer.html"))
@click.option("--from", "first", type=_DAY, metavar="YYYY-MM-DD", help="[default: 30 days up to --to]")
@click.option("--to", "last", type=_DAY, metavar="YYYY-MM-DD", help="The last day.  [default: today]")
@click.option("--out", type=options.NEW_FILE, help="Also write it to this .html or .csv file.")
@options.config
@options.as_json
def savings(
    first: datetime | None, last: datetime | None, out: Path | None, config: Path | None, as_json: bool
) -> None:
    """Count the tools, money and breakages that each tool type saved."""
    from connectors.topics import open_topics
    from wearflow.life.savings import Period, count_savings
    from wearflow.records.events import ToolEvent
    from wearflow.records.results import Alert, WearRecord
    from wearflow.settings import load_settings
    from wearflow_app.report.savings import savings_csv, savings_html, savings_lines
    from wearflow_app.terminal import output
    from wearflow_app.terminal.savings_tables import savings_blocks, savings_verdict

    form = out.suffix.lower() if out else None
    if form not in (None, ".html", ".csv"):
        raise click.BadParameter("its name must end in .html or .csv", param_hint="--out")
    settings, period = load_settings(config), Period.of(first and first.date(), last and last.date())
    topics = open_topics(settings)
    rows = count_savings(
        topics.read_records("wear", WearRecord),
        topics.read_records("alerts", Alert),
        topics.read_records("events", ToolEvent),
        settings,
        period,
    )
    told = rows, period, settings.currency
    if as_json:
        for line in savings_lines(*told):
            output.print_json(line)
    else:
        output.report(False, {}, savings_verdict(*told))
        for block in savings_blocks(rows, settings.currency):
            output.console.print(block)
    if out:
        out.write_bytes(savings_csv(*told) if form == ".csv" else savings_html(*told).encode())
        output.say(f"Wrote {out}.")
