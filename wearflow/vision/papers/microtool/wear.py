"""The worn region within an area of interest, by each of the paper's three approaches."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.recordings.photo import Mask
from wearflow.vision.interface import UnusablePhoto
from wearflow.vision.papers.microtool.area import Area
from wearflow.vision.papers.microtool.gaps import close_gaps
from wearflow.vision.papers.microtool.levels import kmeans_classes, otsu_classes
from wearflow.vision.papers.microtool.lines import Grey
from wearflow.vision.papers.microtool.rig import Tuning

SATURATED = 0.01
REFERENCE_REACH = 0.1
"""The share of the area's length, to either side of the reference place, that the reference strip covers."""
LEVELLING_REACH = 0.02
"""The share of the area's length over which the light is taken to be even."""
CURE = "use the default segmenter, or train with photos like this one"


@dataclass(frozen=True)
class Flank:
    """A smoothed area in which wear is bright, with a strip where wear is expected and one where not."""

    smooth: Grey
    reference: Mask
    far: Mask
    reference_grey: float
    far_grey: float
    contrast: float
    """Between the two strips, as a share of the flank's brightness."""


def smooth_flank(area: Area, tuning: Tuning) -> Flank:
    # The strip's rows follow the edge, so this is the anisotropic Gaussian turned to suit any rig.
    smooth = cast(
        Grey, cv2.GaussianBlur(area.grey, (0, 0), tuning.blur_along_px, sigmaY=tuning.blur_across_px)
    )
    columns = np.flatnonzero(area.inside[0])
    shares = np.clip(tuning.reference_place + np.array([-REFERENCE_REACH, REFERENCE_REACH]), 0, 1)
    first, last = columns[np.rint(shares * (len(columns) - 1)).astype(int)]
    span = np.s_[first : last + 1]
    reference, far = np.zeros_like(area.inside), np.zeros_like(area.inside)
    reference[: tuning.reference_depth_px, span] = area.inside[: tuning.reference_depth_px, span]
    far[:, span] = area.far[:, span]
    brightness = max(float(np.median(smooth[far])), area.spread)
    smooth = _wear_bright(smooth, area, tuning)
    # The brightest row, so that wear thinner than the strip still counts. The first rows may show background.
    rows = smooth[: tuning.reference_depth_px, span]
    reference_grey = float(np.median(rows[len(rows) // 3 :], axis=1).max())
    far_grey = float(np.median(smooth[far]))
    return Flank(smooth, reference, far, reference_grey, far_grey, (reference_grey - far_grey) / brightness)


def _wear_bright(smooth: Grey, area: Area, tuning: Tuning) -> Grey:
    if not tuning.levelled:
        return smooth if tuning.tone == "bright" else ~smooth
    sums = np.array([(smooth * area.far).sum(axis=0), area.far.sum(axis=0)], np.float32)
    total, count = cv2.blur(sums, (int(LEVELLING_REACH * smooth.shape[1]) | 1, 1))
    light = np.maximum(total / np.maximum(count, 1e-3), area.spread)
    change = (smooth - light) * (np.median(light) / light)
    if tuning.tone == "mixed":
        return cast(Grey, cv2.convertScaleAbs(change))
    return cast(
        Grey, np.rint(128 + (change if tuning.tone == "bright" else -change)).clip(0, 255).astype(np.uint8)
    )


def worn_region(area: Area, tuning: Tuning, method: str) -> Mask:
    """On the area's strip."""
    flank = smooth_flank(area, tuning)
    if flank.contrast <= tuning.min_contrast:
        for place in np.arange(REFERENCE_REACH, 1, REFERENCE_REACH):
            if (
                smooth_flank(area, tuning.model_copy(update={"reference_place": place})).contrast
                > tuning.min_contrast
            ):
                raise UnusablePhoto(f"the edge may be worn, but not where the training photos were; {CURE}")
        return np.zeros_like(area.inside)
    if method == "edges":
        worn = _opened(_filled(_enclosed(area, flank, tuning)), tuning.opening_radius_px)
    else:
        alike = _opened(_alike(area, flank, tuning, method), tuning.opening_radius_px)
        worn = _filled(_largest(alike, flank.reference))
    if tuning.fill_to_edge:
        worn = np.logical_or.accumulate(worn[::-1])[::-1] & area.inside
    if not worn.any() or np.count_nonzero(worn & area.far) > np.count_nonzero(area.far) / 2:
        raise UnusablePhoto(f"the cutting edge differs from the flank, but no worn region stands out; {CURE}")
    return worn


def _enclosed(area: Area, flank: Flank, tuning: Tuning) -> Mask:
    # A wider blur flattens the same step, so the threshold follows it.
    threshold = tuning.canny_threshold * area.spread / max(tuning.blur_across_px, 1)
    edges = (cv2.Canny(flank.smooth, threshold / 2, threshold, L2gradient=True) > 0) & area.inside
    walls = close_gaps(edges, tuning.gap_px)
    count, found = cv2.connectedComponents((area.inside & ~walls).view(np.uint8), connectivity=4)
    labels = np.asarray(found, np.int32)
    filled = np.zeros(count, bool)
    filled[labels[flank.reference]] = True
    filled[labels[flank.far]] = filled[0] = False  # a fill that reaches the far flank has leaked
    with_walls = cv2.dilate(filled.take(labels).view(np.uint8), _disc(1)).view(bool) & area.inside
    return _largest(with_walls, flank.reference)


def _alike(area: Area, flank: Flank, tuning: Tuning, method: str) -> Mask:
    counts = (
        cv2.calcHist([flank.smooth], [0], area.inside.view(np.uint8), [256], [0, 256]).ravel().astype(float)
    )
    low, high = np.searchsorted(counts.cumsum(), np.array([SATURATED, 1 - SATURATED]) * counts.sum())
    # Saturating is all that the paper's contrast stretch does to the classes: both splits ignore scale.
    levels = np.arange(256).clip(low, high)
    split = otsu_classes if method == "otsu" else kmeans_classes
    classes = split(np.bincount(levels, counts).astype(float), tuning.classes)[levels]
    means = np.bincount(classes, counts * np.arange(256)) / np.bincount(classes, counts).clip(1)
    step = flank.reference_grey - flank.far_grey
    worn = means >= flank.far_grey + tuning.class_share * step
    return cv2.LUT(flank.smooth, worn[classes].view(np.uint8)).view(bool) & area.inside


def _largest(mask: Mask, reference: Mask) -> Mask:
    """The largest 4-connected part among those that touch the reference strip."""
    _, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    touching = np.unique(labels[reference & mask]).astype(np.intp)
    if not len(touching):
        return np.zeros_like(mask)
    return cast(Mask, labels == int(touching[np.bincount(labels[mask].astype(np.intp))[touching].argmax()]))


def _filled(mask: Mask) -> Mask:
    """Without holes. The main line counts as a wall, since wear begins there."""
    walled = np.pad(mask, 1).view(np.uint8)
    walled[0] = 1
    cv2.floodFill(walled, None, (0, len(walled) - 1), (2,))
    return cast(Mask, walled[1:-1, 1:-1] != 2)


def _opened(mask: Mask, radius_px: int) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(radius_px)).view(bool)


def _disc(radius_px: int) -> NDArray[np.uint8]:
    squares = np.arange(-radius_px, radius_px + 1) ** 2
    return (squares + squares[:, None] <= radius_px**2).astype(np.uint8)
