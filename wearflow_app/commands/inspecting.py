"""The files that `wearflow inspect` reads and writes."""

from pathlib import Path

from wearflow.datasets.marks.labelme import labelme_text
from wearflow.errors import InputError
from wearflow.recordings.photo import encode_png
from wearflow.vision.results import Inspection


def check_outputs(
    photos: list[Path], masks: Path | None, overlays: Path | None, labelme: Path | None
) -> None:
    """Refuses up front if one output would replace a photo or another output."""
    taken = {str(photo.resolve()).casefold(): f"the photo {photo}" for photo in photos}
    outputs = ("mask", masks, "png"), ("overlay", overlays, "png"), ("Labelme file", labelme, "json")
    for what, folder, suffix in outputs:
        for photo in photos if folder else ():
            place, owner = Path(folder or "", f"{photo.stem}.{suffix}").resolve(), f"the {what} of {photo}"
            if (other := taken.setdefault(str(place).casefold(), owner)) != owner:
                raise InputError(f"{owner} would replace {other}; rename the photo, or choose another folder")


def suggest(path: Path, result: Inspection, label: str, folder: Path) -> bool:
    """Writes the photo's region for Labelme. False if a file is there, which is never replaced."""
    file = folder / f"{path.stem}.json"
    if file.exists():
        return False
    if result.mask is not None:
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(labelme_text(result.mask, label, path, folder), encoding="utf-8")
    return True


def write_outputs(path: Path, result: Inspection, masks: Path | None, overlays: Path | None) -> None:
    """An unusable photo has no mask: an empty one, or an earlier run's, would pass for its result."""
    name = f"{path.stem}.png"
    if masks and result.mask is not None:
        masks.mkdir(parents=True, exist_ok=True)
        (masks / name).write_bytes(encode_png(result.mask))
    elif masks:
        (masks / name).unlink(missing_ok=True)
    if overlays:
        overlays.mkdir(parents=True, exist_ok=True)
        (overlays / name).write_bytes(encode_png(result.overlay()))
