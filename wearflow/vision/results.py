"""A photo's result as numbers, as a record and as a picture."""

import base64
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.photo import Mask, Photo, photo_from_array, read_photo
from wearflow.records.frames import MAX_PIXEL_SIZE_UM, FrameStamp, PartHeader
from wearflow.records.results import InspectionRecord
from wearflow.vision.inspection import Finding, examine
from wearflow.vision.model import ImageModel
from wearflow.vision.photos.overlay import MAX_SIDE_PX, draw_overlay

SMALL_OVERLAY_PX = 480
FIELDS = (
    *("wear_class", "class_probabilities", "area_px", "area_um2"),
    *("vb_mean_px", "vb_max_px", "vb_mean_um", "vb_max_um", "vb_error_um", "problem"),
)
"""What `Inspection.numbers` holds, and so each line of `wearflow inspect --json`."""


@dataclass(frozen=True)
class Inspection:
    """What a model made of one photo."""

    photo: Photo
    finding: Finding | str
    """The problem, in words, where there is no result."""
    pixel_size_um: float | None = None

    @property
    def mask(self) -> Mask | None:
        """The worn region, or None for a photo with a problem."""
        return None if isinstance(self.finding, str) else self.finding.mask

    def numbers(self) -> dict[str, Any]:
        """A value for each of `FIELDS`. What is not known is None."""
        numbers, finding = dict[str, Any].fromkeys(FIELDS), self.finding
        if isinstance(finding, str):
            return numbers | {"problem": finding}
        area, mean, most = finding.measure.area_px, finding.measure.vb_mean_px, finding.measure.vb_max_px
        numbers |= {"wear_class": finding.wear_class, "class_probabilities": finding.class_probabilities}
        numbers |= {"area_px": area, "vb_mean_px": round(mean, 2), "vb_max_px": round(most, 2)}
        if size := self.pixel_size_um:
            numbers["area_um2"] = area * size**2
            numbers["vb_mean_um"], numbers["vb_max_um"] = round(mean, 2) * size, round(most, 2) * size
            numbers["vb_error_um"] = finding.vb_error_px and round(finding.vb_error_px, 2) * size
        return numbers

    def overlay(self, max_side_px: int = MAX_SIDE_PX, truth: Mask | None = None) -> Photo:
        """The photo with its findings, in OpenCV's order of colours (BGR). `truth` is outlined in dots."""
        finding, size = self.finding, self.pixel_size_um
        if isinstance(finding, str):
            return draw_overlay(
                self.photo, np.zeros(self.photo.shape[:2], bool), None, [finding], max_side_px
            )
        measure, (scale, unit) = finding.measure, ((size, "µm") if size else (1.0, "px"))
        area = f"{measure.area_px * scale**2 / 1e6:.3g} mm²" if size else f"{measure.area_px} px"
        error = f" ± {finding.vb_error_px * scale:.0f}" if finding.vb_error_px else ""
        most, mean = measure.vb_max_px * scale, measure.vb_mean_px * scale
        caption = [
            f"VB max {most:.0f}{error} {unit}, mean {mean:.0f} {unit}"
            if measure.area_px
            else "No wear found",
            f"Area {area}" + (f", class {finding.wear_class}" if finding.wear_class else ""),
        ]
        return draw_overlay(self.photo, finding.mask, measure, caption, max_side_px, truth)

    def small_overlay(self, truth: Mask | None = None) -> str:
        """A JPEG in base64, for a record or a page."""
        jpeg = cv2.imencode(".jpg", self.overlay(SMALL_OVERLAY_PX, truth), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
        return base64.b64encode(jpeg.tobytes()).decode()

    def record(self, header: PartHeader, model_id: str | None) -> InspectionRecord:
        fields = {name: getattr(header, name) for name in FrameStamp.model_fields} | self.numbers()
        if not isinstance(self.finding, str):
            fields |= {"edge_line": self.finding.measure.edge_line, "outline": self.finding.measure.outline}
        return InspectionRecord(
            **fields, id=header.frame_id, model_id=model_id, overlay_jpeg=self.small_overlay()
        )


def inspect_photo(
    photo: str | os.PathLike[str] | NDArray[Any], model: ImageModel, pixel_size_um: float | None = None
) -> Inspection:
    """Finds and measures the wear in one photo, as `wearflow inspect` and the image flow do.

    Args:
        photo: A PNG, JPEG, TIFF or BMP file, or an array of grey or RGB pixels.
        model: From `wearflow.vision.model.load` or `train`.
        pixel_size_um: Without it, widths are in pixels only.

    A photo that cannot be judged gets a `problem`. One that cannot be read raises `InputError`.

        inspect_photo("T1_03.jpg", load(Path("microtool.model")), 4.0).numbers()["vb_max_um"]
    """
    check_pixel_size(pixel_size_um)
    pixels = read_photo(Path(photo)) if isinstance(photo, str | os.PathLike) else photo_from_array(photo)
    return Inspection(pixels, examine(model, pixels), pixel_size_um)


def check_pixel_size(pixel_size_um: float | None) -> None:
    if pixel_size_um is not None and not 0 < pixel_size_um <= MAX_PIXEL_SIZE_UM:
        raise InputError(
            f"the pixel size is {pixel_size_um} µm; give one above 0 and up to {MAX_PIXEL_SIZE_UM}"
        )
