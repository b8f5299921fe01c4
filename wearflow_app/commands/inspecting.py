"""Photo files through the image flow's operators, with no broker."""

from pathlib import Path

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.testing import run_main

from connectors.datasets import frame_messages
from connectors.memory import MemorySink, MemorySource
from operators import image, topics
from operators.outcome import Traced
from wearflow.errors import InputError
from wearflow.recordings.photo import PHOTO_SUFFIXES, encode_png
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.frames import FrameStamp, decode_part
from wearflow.records.message import Rejection
from wearflow.settings.catalogue import ByToolType
from wearflow.vision.findings import picture
from wearflow.vision.model import ImageModel


def inspect_file(path: Path, model: ImageModel, pixel_size_um: float | None) -> image.Job:
    """Raises `InputError` for a file that cannot be read."""
    stamp = FrameStamp(tool="unnamed", time=EARLIEST_TIME, inspection="1", pixel_size_um=pixel_size_um)
    jobs: list[Traced[image.Job]] = []
    rejected: list[Rejection] = []
    flow = Dataflow("inspect")
    parts = topics.read("frames", flow, MemorySource("frames", frame_messages(stamp, path)), decode_part)
    frames = image.assemble("assemble", parts.oks)
    inspected = image.inspect("inspect", frames.oks, {model.kind: ByToolType(model)})
    op.output("jobs", inspected.oks, MemorySink(jobs.append))
    op.output(
        "rejected", op.merge("errs", parts.errs, frames.errs, inspected.errs), MemorySink(rejected.append)
    )
    run_main(flow)
    if rejected:
        raise InputError(f"{path}: {rejected[0].reason}")
    return jobs[0].item


def list_photos(paths: tuple[Path, ...]) -> list[Path]:
    """A folder stands for the photos in it, since the Windows shell expands no wildcards."""
    photos = []
    for path in paths:
        inside = sorted(p for p in path.glob("[!.]*") if p.suffix.lower() in PHOTO_SUFFIXES)
        photos += inside or [path]
    return list(dict.fromkeys(photos))


def check_outputs(photos: list[Path], masks: Path | None, overlays: Path | None) -> None:
    """Refuses up front if one output would replace a photo or another output."""
    taken = {str(photo.resolve()).casefold(): f"the photo {photo}" for photo in photos}
    for what, folder in (("mask", masks), ("overlay", overlays)):
        for photo in photos if folder else ():
            place, owner = str(Path(folder or "", f"{photo.stem}.png").resolve()), f"the {what} of {photo}"
            if (other := taken.setdefault(place.casefold(), owner)) != owner:
                raise InputError(f"{owner} would replace {other}; rename the photo, or choose another folder")


def write_outputs(path: Path, job: image.Job, masks: Path | None, overlays: Path | None) -> None:
    """An unusable photo has no mask: an empty one, or an earlier run's, would pass for its result."""
    name = f"{path.stem}.png"
    if masks and not isinstance(job.finding, str):
        masks.mkdir(parents=True, exist_ok=True)
        (masks / name).write_bytes(encode_png(job.finding.mask))
    elif masks:
        (masks / name).unlink(missing_ok=True)
    if overlays:
        overlays.mkdir(parents=True, exist_ok=True)
        (overlays / name).write_bytes(encode_png(picture(job.photo, job.finding, job.header.pixel_size_um)))
