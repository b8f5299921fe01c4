"""`wearflow features`: the cuts of one recording."""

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
    from wearflow_app.terminal import output
    from wearflow_app.terminal.recording_tables import features_table

    how = RecordingOptions(**given)
    if whole and how.gate:
        raise click.UsageError("--whole and --gate both say where the cuts are; give one")
    recording = how.open(file)
    chunks = how.chunks(recording)
    if whole:
        chunks = (replace(chunk, header=chunk.header.model_copy(update={"cut": 1})) for chunk in chunks)
    fields = {"start_s", "end_s", "missing_samples", "truncated", "roles", "features"}
    found = 0
    for found, cut in enumerate(measure_cuts(chunks), 1):
        if as_json:
            output.print_json(cut.model_dump(include=fields | {"tool"} if how.tool_number else fields))
        else:
            channels = list(dict.fromkeys(name.rpartition("__")[0] for name in cut.features))
            table = features_table(found, cut, channels)
            if how.tool_number:
                table.title = Text(f"{table.title}, tool {cut.tool}")
                table.min_width = min(len(table.title), 80)
            output.console.print(table)
    if not found and how.gate:
        output.say(f"{file}: the gate {how.gate} is never high, so there is no cut.")
    elif not found:
        output.say(f"{file}: no cut stands out from air. If the whole file is one cut, add --whole.")
