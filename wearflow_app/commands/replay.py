"""`wearflow replay`: the flows over files, with no broker."""

from pathlib import Path

import click

from wearflow_app.commands import options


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
@click.option("--life-minutes", type=options.POSITIVE, help="With no model: the planned minutes of cutting.")
@click.option("--life-parts", type=click.IntRange(min=1), help="With no model: the planned parts.")
@options.encoding
@options.as_json
def replay(
    folder: Path,
    model_path: Path | None,
    readings: Path | None,
    reading_error_um: float,
    limit_um: float | None,
    life_minutes: float | None,
    life_parts: int | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Run the flows over a force dataset: each tool's wear after every cut."""
    from wearflow.datasets.force import open_force_dataset
    from wearflow.force.model import load
    from wearflow.settings.catalogue import ByToolType, LifeRules, PlannedLife
    from wearflow_app.commands.replaying import read_readings, replay_tool
    from wearflow_app.terminal import output, tables

    model = load(model_path) if model_path else None
    dataset = open_force_dataset(folder, encoding)
    rules = LifeRules(ByToolType(limit_um), lives=ByToolType(PlannedLife(life_minutes, life_parts)))
    read = read_readings(readings, reading_error_um, dataset.tools, encoding) if readings else {}
    if strangers := sorted(read.keys() - set(dataset.tools)):
        output.say(f"{readings}: not used, as the dataset has no such tool: {', '.join(strangers[:10])}")
    if readings and not read:
        output.say(f"{readings}: holds no reading")
    for tool in dataset.tools:
        last = dataset.sources[tool].cuts[-1]
        if late := [str(event.cut) for event in read.get(tool, ()) if (event.cut or 0) > last]:
            output.say(f"{readings}: not used, as {tool} ends at cut {last}: cut {', '.join(late[:10])}")
        with output.progress(f"Replaying {tool}", dataset.cut_count(tool)) as bar:
            records = replay_tool(dataset, tool, model, read.get(tool, ()), rules, bar.advance)
        if as_json:
            for record in records:
                output.print_json(record.model_dump(mode="json"))
        else:
            output.console.print(tables.history_table(tool, records))
