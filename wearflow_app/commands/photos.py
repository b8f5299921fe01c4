"""Looking at photos, with no broker."""

from pathlib import Path

import click

from wearflow_app.commands import options


@click.command(epilog=options.example("wearflow inspect photos/*.png --model microtool.model --overlays out"))
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--model", "model_path", required=True, type=options.FILE, help="From `wearflow train`.")
@click.option("--masks", type=options.NEW_FOLDER, help="Write each worn region here, as <stem>.png.")
@click.option("--overlays", type=options.NEW_FOLDER, help="Write each photo with its findings here.")
@click.option(
    "--labelme", type=options.NEW_FOLDER, help="Write each region here as <stem>.json, to correct in Labelme."
)
@click.option("--pixel-size-um", type=options.POSITIVE, help="Without it, widths are in pixels.")
@options.as_json
def inspect(
    images: tuple[Path, ...],
    model_path: Path,
    masks: Path | None,
    overlays: Path | None,
    labelme: Path | None,
    pixel_size_um: float | None,
    as_json: bool,
) -> None:
    """Measure the wear in photos, or in folders of photos."""
    from wearflow.errors import InputError
    from wearflow.recordings.photo import list_photos
    from wearflow.vision.model import load
    from wearflow.vision.results import FIELDS, check_pixel_size, inspect_photo
    from wearflow_app.commands import inspecting
    from wearflow_app.terminal import output, tables
    from wearflow_app.terminal.inspections_table import inspections_table

    check_pixel_size(pixel_size_um)
    model, photos = load(model_path), list_photos(images)
    inspecting.check_outputs(photos, masks, overlays, labelme)
    lines, unread, kept = [], 0, 0
    with output.progress("Inspecting", len(photos)) as bar:
        for path in photos:
            line = {**dict.fromkeys(FIELDS), "file": str(path)}
            try:
                result = inspect_photo(path, model, pixel_size_um)
            except InputError as error:
                line["problem"], unread = str(error), unread + 1
                output.say(tables.plain(f"Error: {error}").plain)
            else:
                inspecting.write_outputs(path, result, masks, overlays)
                if labelme and not inspecting.suggest(path, result, model.wear_label, labelme):
                    kept += 1
                line |= result.numbers()
            lines.append(line)
            if as_json:
                output.print_json(line)
            bar.advance()
    if not as_json:
        output.console.print(inspections_table(lines, "µm" if pixel_size_um else "px"))
    if kept:
        output.say(f"Kept the Labelme files that {kept} of the photos already had; they may hold your marks.")
    if unread:
        raise SystemExit(1)
