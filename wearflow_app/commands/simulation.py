"""Trying wearflow with no machine and no data."""

from pathlib import Path

import click

from wearflow_app.commands import options


@click.command(epilog=options.example("wearflow demo --seconds 30"))
@options.seconds
@click.option(
    "--port", type=click.IntRange(0, 65_535), help="Of the dashboard.  [default: 8050, or a free one]"
)
@options.no_browser
@options.as_json
def demo(seconds: float | None, port: int | None, no_browser: bool, as_json: bool) -> None:
    """Watch a simulated shop on the dashboard. It is `wearflow up` in a temporary folder."""
    from wearflow_app.service.demo import run_demo

    run_demo(seconds, port, not no_browser, as_json)


@click.command(epilog=options.example("wearflow simulate shop"))
@click.argument("out", type=options.NEW_FOLDER)
@click.option("--tools", type=click.IntRange(1, 1000), default=4, show_default=True)
@click.option("--cuts", type=click.IntRange(5, 10_000), default=60, show_default=True, help="For each tool.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@options.as_json
def simulate(out: Path, tools: int, cuts: int, seed: int, as_json: bool) -> None:
    """Write simulated datasets and a recording to try the other commands on."""
    from connectors.simulator.files import write_simulated
    from wearflow_app.terminal import output

    with output.progress("Simulating") as bar:
        written = write_simulated(out, tools, cuts, seed, bar.update)
    for kind, path in written.items():
        output.report(as_json, {"kind": kind, "path": str(path)}, f"Wrote a simulated {kind}: {path}")
