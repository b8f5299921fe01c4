"""`wearflow features`: the cuts of one recording."""

from pathlib import Path
from typing import Any

import click

from wearflow_app.commands import options
from wearflow_app.commands.recording_options import read_as, recording_options


@click.command(
    epilog=options.example(
        "wearflow features slot.csv --rpm 6000 --flutes 2",
        "wearflow features lathe.mat --rate-hz 1000 --gate CUT_Signal --tool-number TOOL_Number",
    )
)
@click.argument("file", type=options.FILE)
@recording_options
@options.whole
@options.own_features
@options.as_json
def features(file: Path, own_features: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Find the cuts in a recording, and measure each."""
    from rich.text import Text

    from wearflow.force.own_functions import load_functions
    from wearflow.force.windows import measure_cuts
    from wearflow_app.terminal import output
    from wearflow_app.terminal.recording_tables import features_table

    how, own = read_as(given), load_functions(own_features)
    recording = how.open(file)
    fields = {"start_s", "end_s", "missing_samples", "truncated", "roles", "features"}
    found = 0
    for found, cut in enumerate(measure_cuts(how.chunks_to_measure(recording), own), 1):
        if as_json:
            output.print_json(cut.model_dump(include=fields | {"tool"} if how.tool_number else fields))
        else:
            channels = list(dict.fromkeys(name.rpartition("__")[0] for name in cut.features))
            table = features_table(found, cut, channels)
            if how.tool_number:
                table.title = Text(f"{table.title}, tool {cut.tool}")
                table.min_width = min(len(table.title), 80)
            output.console.print(table)
    if not found:
        output.say(how.why_no_cut(recording))
