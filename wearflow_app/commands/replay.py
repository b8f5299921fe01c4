"""`wearflow replay`: the flows over files, with no broker."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from wearflow_app.commands import options
from wearflow_app.commands.recording_options import read_as, recording_options, refuse_given


@click.command(
    epilog=options.example(
        "wearflow replay shop/force --model force.model",
        "wearflow replay shift.tdms --gate Cutting --tool-number T --report shift.html",
    )
)
@click.argument("path", metavar="DIR|FILE", type=click.Path(exists=True, path_type=Path))
@click.option("--model", "model_path", type=options.FILE, help="From `wearflow train force`.")
@click.option(
    "--readings", type=options.FILE, help="Microscope readings to correct with, laid out as wear.csv."
)
@click.option(
    "--reading-error-um", default=10.0, show_default=True, type=options.POSITIVE, help="How good they are."
)
@click.option(
    "--limit-um", type=options.POSITIVE, help="[default: where the model's training tools came out]"
)
@click.option("--life-minutes", type=options.POSITIVE, help="With no model: the planned minutes of cutting.")
@click.option("--life-parts", type=click.IntRange(min=1), help="With no model: the planned parts.")
@recording_options
@options.whole
@options.own_features
@click.option("--report", type=options.NEW_FILE, help="Also draw the cuts and alerts, as one HTML file.")
@options.as_json
def replay(
    path: Path,
    model_path: Path | None,
    readings: Path | None,
    reading_error_um: float,
    limit_um: float | None,
    life_minutes: float | None,
    life_parts: int | None,
    own_features: tuple[str, ...],
    report: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Run the flows over a force dataset, or one long recording: each tool's record after every cut."""
    from wearflow.datasets.force import open_force_dataset
    from wearflow.force.model import load
    from wearflow.force.own_functions import load_functions
    from wearflow.recordings.overview import Overview
    from wearflow.replays.engine import ReplaySettings
    from wearflow.replays.readings import ReadingsFile
    from wearflow.replays.running import Replayer
    from wearflow.settings.catalogue import PlannedLife
    from wearflow_app.commands.replaying import through_flows
    from wearflow_app.report.destination import check_writable, write_report
    from wearflow_app.terminal import output, replay_tables

    if path.is_dir():
        refuse_given(given | {"encoding": None}, f"is for a recording, and {path} is a folder")
    if report:
        if report.exists() and any(read and report.samefile(read) for read in (path, model_path, readings)):
            raise click.UsageError(
                f"the report would replace {report}, which is being read; give another name"
            )
        check_writable(report)
    dataset = open_force_dataset(path, given["encoding"]) if path.is_dir() else None
    own = load_functions(own_features, dataset.setup.own_features if dataset else ())
    model = load(model_path) if model_path else None
    replayer = Replayer(
        ReplaySettings(model, limit_um, PlannedLife(life_minutes, life_parts), own),
        ReadingsFile(readings, reading_error_um, given["encoding"]) if readings else None,
        through_flows,
        output.say,
    )
    tools, overview = [], Overview()
    if dataset:
        for tool in replayer.dataset(dataset, partial(replay_tables.counting_cuts, dataset)):
            replay_tables.show(tool, as_json)
            tools += [tool] if report else []
    else:
        how = read_as(given)
        recording = how.open(path)
        chunks = replay_tables.counting_seconds(path, how.chunks(recording))
        tools = replayer.machine(overview.watch(chunks) if report else chunks)
        if not tools:
            output.say(how.why_no_cut(recording))
        for tool in tools:
            replay_tables.show(tool, as_json)
    if report:
        from wearflow_app.report.replay import replay_page

        write_report(report, replay_page(tools, overview, path))
