"""Looking at recorded signals, with no broker."""

from pathlib import Path
from typing import Any

import click

from wearflow_app.commands import options
from wearflow_app.commands.recording_options import RecordingOptions, recording_options


@click.command(
    epilog=options.example(
        "wearflow features slot.csv --rpm 6000 --flutes 2",
        "wearflow features lathe.mat --rate-hz 1000 --gate CUT_Signal --tool-number TOOL_Number",
    )
)
@click.argument("file", type=options.FILE)
@recording_options
@click.option("--whole", is_flag=True, help="Take the whole file as one cut.")
@options.as_json
def features(file: Path, whole: bool, as_json: bool, **given: Any) -> None:
    """Find the cuts in a recording, and measure each."""
    from dataclasses import replace

    from rich.text import Text

    from wearflow.force.windows import measure_cuts
    from wearflow_app import output, tables

    how = RecordingOptions(**given)
    if whole and how.gate:
        raise click.UsageError("--whole and --gate both say where the cuts are; give one")
    chunks = how.chunks(how.open(file))
    if whole:
        chunks = (replace(chunk, header=chunk.header.model_copy(update={"cut": 1})) for chunk in chunks)
    fields = {"start_s", "end_s", "missing_samples", "truncated", "features"}
    found = 0
    for found, cut in enumerate(measure_cuts(chunks), 1):
        if as_json:
            output.print_json(cut.model_dump(include=fields | {"tool"} if how.tool_number else fields))
        else:
            channels = list(dict.fromkeys(name.rpartition("__")[0] for name in cut.features))
            table = tables.features_table(found, cut, channels)
            if how.tool_number:
                table.title = Text(f"{table.title}, tool {cut.tool}")
                table.min_width = min(len(table.title), 80)
            output.console.print(table)
    if not found and how.gate:
        output.say(f"{file}: the gate {how.gate} is never high, so there is no cut.")
    elif not found:
        output.say(f"{file}: no cut stands out from air. If the whole file is one cut, add --whole.")


@click.command(epilog=options.example("wearflow replay shop/force --model force.model"))
@click.argument("folder", metavar="DIR", type=options.FOLDER)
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
@options.as_json
def replay(
    folder: Path,
    model_path: Path | None,
    readings: Path | None,
    reading_error_um: float,
    limit_um: float | None,
    as_json: bool,
) -> None:
    """Run the flows over a force dataset: each tool's wear after every cut."""
    from wearflow.datasets.force import open_force_dataset
    from wearflow.force.model import load
    from wearflow_app import output, tables
    from wearflow_app.replay import read_readings, replay_tool

    model = load(model_path) if model_path else None
    dataset = open_force_dataset(folder)
    read = read_readings(readings, reading_error_um, dataset.tools) if readings else {}
    if strangers := sorted(read.keys() - set(dataset.tools)):
        output.say(f"{readings}: not used, as the dataset has no such tool: {', '.join(strangers[:10])}")
    if readings and not read:
        output.say(f"{readings}: holds no reading")
    for tool in dataset.tools:
        last = dataset.sources[tool].cuts[-1]
        if late := [str(event.cut) for event in read.get(tool, ()) if (event.cut or 0) > last]:
            output.say(f"{readings}: not used, as {tool} ends at cut {last}: cut {', '.join(late[:10])}")
        with output.progress(f"Replaying {tool}", dataset.cut_count(tool)) as bar:
            records = replay_tool(dataset, tool, model, read.get(tool, ()), limit_um, bar.advance)
        if as_json:
            for record in records:
                output.print_json(record.model_dump(mode="json"))
        else:
            output.console.print(tables.history_table(tool, records))
