"""A finding as a record and as a picture."""

import base64
from typing import Any

import cv2
import numpy as np

from wearflow.recordings.photo import Mask, Photo
from wearflow.records.frames import FrameStamp, PartHeader
from wearflow.records.results import InspectionRecord
from wearflow.vision.inspection import Finding
from wearflow.vision.photos.overlay import draw_overlay

SMALL_OVERLAY_PX = 480


def inspection_record(
    header: PartHeader, model_id: str | None, photo: Photo, finding: Finding | str
) -> InspectionRecord:
    """`finding` is the problem, in words, where there is no result."""
    return InspectionRecord(
        **{name: getattr(header, name) for name in FrameStamp.model_fields},
        **({"problem": finding} if isinstance(finding, str) else _fields(finding, header.pixel_size_um)),
        id=header.frame_id,
        model_id=model_id,
        overlay_jpeg=as_jpeg_text(picture(photo, finding, header.pixel_size_um, SMALL_OVERLAY_PX)),
    )


def picture(
    photo: Photo,
    finding: Finding | str,
    pixel_size_um: float | None,
    max_side_px: int | None = None,
    truth: Mask | None = None,
) -> Photo:
    if isinstance(finding, str):
        return draw_overlay(photo, np.zeros(photo.shape[:2], bool), None, [finding], max_side_px)
    measure, (scale, unit) = finding.measure, ((pixel_size_um, "µm") if pixel_size_um else (1.0, "px"))
    area = f"{measure.area_px * scale**2 / 1e6:.3g} mm²" if pixel_size_um else f"{measure.area_px} px"
    caption = [
        f"VB max {measure.vb_max_px * scale:.0f} {unit}, mean {measure.vb_mean_px * scale:.0f} {unit}"
        if measure.area_px
        else "No wear found",
        f"Area {area}" + (f", class {finding.wear_class}" if finding.wear_class else ""),
    ]
    return draw_overlay(photo, finding.mask, measure, caption, max_side_px, truth)


def as_jpeg_text(image: Photo) -> str:
    return base64.b64encode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()).decode()


def _fields(finding: Finding, pixel_size_um: float | None) -> dict[str, Any]:
    measure = finding.measure
    fields = {
        "wear_class": finding.wear_class,
        "class_probabilities": finding.class_probabilities,
        "area_px": measure.area_px,
        "vb_mean_px": round(measure.vb_mean_px, 2),
        "vb_max_px": round(measure.vb_max_px, 2),
        "edge_line": measure.edge_line,
        "outline": measure.outline,
    }
    if pixel_size_um:
        fields["area_um2"] = measure.area_px * pixel_size_um**2
        fields["vb_mean_um"] = round(measure.vb_mean_px, 2) * pixel_size_um
        fields["vb_max_um"] = round(measure.vb_max_px, 2) * pixel_size_um
    return fields
