"""`wearflow replay`: the flows over files, with no broker."""

import re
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
        "wearflow replay adapter.log --devices Devices.xml --device mill",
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
@click.option(
    "--sensitivity",
    type=click.Choice(["low", "normal", "high"]),
    help="How readily breakage is raised.  [default: normal]",
)
@recording_options
@options.whole
@options.own_features
@click.option(
    "--devices", type=options.FILE, help="FILE is an MTConnect adapter's log; this is its Devices.xml."
)
@click.option("--device", metavar="NAME", help="The log's device, if Devices.xml has several.")
@click.option(
    "--config", type=options.FILE, help="Take models, tool types and a control's items from these settings."
)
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
    sensitivity: str | None,
    own_features: tuple[str, ...],
    devices: Path | None,
    device: str | None,
    config: Path | None,
    report: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Run the flows over a force dataset, a long recording or a control's log.

    It gives each tool's record after every cut.
    """
    from wearflow.datasets.force import open_force_dataset
    from wearflow.force.model import load
    from wearflow.force.own_functions import load_functions
    from wearflow.recordings.chunking import BULK_SAMPLES
    from wearflow.recordings.overview import Overview
    from wearflow.replays.engine import ReplaySettings
    from wearflow.replays.readings import ReadingsFile
    from wearflow.replays.running import Replayer
    from wearflow.settings import load_settings
    from wearflow_app.commands.replaying import through_flows
    from wearflow_app.report.destination import check_writable, write_report
    from wearflow_app.terminal import output, replay_tables

    if path.is_dir():
        stray = given | {"encoding": None, "devices": devices, "device": device}
        refuse_given(stray, f"is for a recording, and {path} is a folder")
    elif devices:
        refuse_given(given, "is for a recording, not for a control's log")
    elif device:
        raise click.UsageError("--device names one of the devices of --devices; give that too")
    elif _is_adapter_log(path):
        raise click.UsageError(f"{path} is an MTConnect adapter's log; give its Devices.xml with --devices")
    if report:
        inputs = filter(None, (path, model_path, readings, devices, config))
        if report.exists() and any(map(report.samefile, inputs)):
            raise click.UsageError(
                f"the report would replace {report}, which is being read; give another name"
            )
        check_writable(report)

    plant = load_settings(config) if config else None
    dataset = open_force_dataset(path, given["encoding"]) if path.is_dir() else None
    named = dict.fromkeys((*own_features, *(plant.own_features if plant else ())))
    settings = ReplaySettings.of(
        load(model_path) if model_path else None,
        load_functions(list(named), dataset.setup.own_features if dataset else ()),
        plant,
        limit_um=limit_um,
        life_minutes=life_minutes,
        life_parts=life_parts,
        sensitivity=sensitivity,
    )
    read = ReadingsFile(readings, reading_error_um, given["encoding"]) if readings else None
    replayer, overview = Replayer(settings, read, through_flows, output.say), Overview()
    if dataset:
        tools = []
        for tool in replayer.dataset(dataset, partial(replay_tables.counting_cuts, dataset)):
            replay_tables.show([tool], as_json)
            tools += [tool] if report else []
    elif devices:
        from connectors.mtconnect.replaying import log_messages

        tools = replayer.machine(log_messages(path, devices, device, plant))
        replay_tables.show_log(tools, as_json)
    else:
        how = read_as(given)
        recording = how.open(path)
        chunks = replay_tables.counting_seconds(path, how.chunks(recording, size=BULK_SAMPLES))
        tools = replayer.machine(overview.watch(chunks) if report else chunks)
        replay_tables.show(tools, as_json)
        if not tools:
            output.say(how.why_no_cut(recording))
    if report:
        from wearflow_app.report.replay import replay_page

        write_report(report, replay_page(tools, overview, path))


def _is_adapter_log(path: Path) -> bool:
    """Its lines are a time and then items, parted by bars, which no recording's columns are."""
    with path.open("rb") as file:
        return bool(re.search(rb"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z?\|", file.read(4096)))
