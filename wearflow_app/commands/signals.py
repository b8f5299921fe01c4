"""Looking at recorded signals, with no broker."""

from pathlib import Path

import click

from wearflow_app.commands import options


@click.command(epilog=options.example("wearflow features slot.csv --rpm 6000 --flutes 2"))
@click.argument("file", type=options.FILE)
@click.option("--rate-hz", type=options.POSITIVE, help="Samples a second, if the file does not say.")
@click.option(
    "--rpm", type=options.POSITIVE, help="Spindle speed. With --flutes, it adds the tooth features."
)
@click.option("--flutes", type=click.IntRange(1, 200), help="The cutter's number of teeth.")
@click.option("--whole", is_flag=True, help="Take the whole file as one cut.")
@options.as_json
def features(
    file: Path, rate_hz: float | None, rpm: float | None, flutes: int | None, whole: bool, as_json: bool
) -> None:
    """Find the cuts in a recording, and measure each."""
    from dataclasses import replace

    from wearflow.force.windows import measure_cuts
    from wearflow.recordings.chunking import recording_chunks
    from wearflow.recordings.reader import open_recording
    from wearflow_app import output, tables

    recording = open_recording(file, rate_hz)
    chunks = recording_chunks(recording, rpm, flutes)
    if whole:
        chunks = (replace(chunk, header=chunk.header.model_copy(update={"cut": 1})) for chunk in chunks)
    found = 0
    for found, cut in enumerate(measure_cuts(chunks), 1):
        if as_json:
            fields = {"start_s", "end_s", "missing_samples", "truncated", "features"}
            output.print_json(cut.model_dump(include=fields))
        else:
            output.console.print(tables.features_table(found, cut, recording.channels))
    if not found:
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
    for tool in dataset.tools:
        with output.progress(f"Replaying {tool}", dataset.cut_count(tool)) as bar:
            records = replay_tool(dataset, tool, model, read.get(tool, ()), limit_um, bar.advance)
        if as_json:
            for record in records:
                output.print_json(record.model_dump(mode="json"))
        else:
            output.console.print(tables.history_table(tool, records))
