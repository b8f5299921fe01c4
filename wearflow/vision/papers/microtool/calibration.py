"""Fits a rig's numbers to marked photos."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask
from wearflow.vision.interface import UnusablePhoto
from wearflow.vision.papers.microtool.area import Area, find_area, frame_of
from wearflow.vision.papers.microtool.rig import MAX_LONG_SIDE_PX, METHODS, Tuning
from wearflow.vision.papers.microtool.segmenter import RigSegmenter, resized
from wearflow.vision.papers.microtool.survey import CURE, Marked, survey
from wearflow.vision.papers.microtool.unworn import UnwornFlank
from wearflow.vision.papers.microtool.wear import smooth_flank, worn_region

MAX_WORN, MAX_NEW, MAX_MASKS_READ = 10, 3, 60
MIN_MARK_PX = 20
CONTRAST_MARGIN = 0.3
MIN_GAIN = 0.005
"""A smaller gain in F on ten photos is chance."""
GOOD_F = 0.9
"""With the photos' own greys doing this well, the unworn flank is not tried."""
ROUNDS = 2
LOOKS: list[dict[str, object]] = [
    {"tone": "bright", "levelled": False},
    {"tone": "dark", "levelled": False},
    {"tone": "bright", "levelled": True},
    {"tone": "dark", "levelled": True},
    {"tone": "mixed", "levelled": True},
]
DEPARTURE_LOOKS: list[dict[str, object]] = [
    {"tone": "bright", "levelled": False, "classes": 2, "fill_to_edge": True}
]

Case = tuple[Area, Mask, int]
"""An area of interest, the mark on its strip, and the size of the whole mark."""


def train(examples: Sequence[Example], method: str) -> RigSegmenter:
    """Raises InputError if the photos are not side views from one rig."""
    if method not in METHODS:
        raise InputError(f"there is no micro-tool method {method!r}; choose one of {', '.join(METHODS)}")
    worn, new, long_side_px = _sample(examples)
    layout = survey(worn, long_side_px)
    cases: list[Case] = []
    for marked in worn + new:
        with suppress(UnusablePhoto):
            area = find_area(marked.frame, layout)
            mark = (area.strip.sample(marked.mask * np.uint8(255)) > 127) & area.inside
            if mark.any() or not marked.mask.any():
                cases.append((area, mark, int(marked.mask.sum())))
    worn_cases = [case for case in cases if case[2]]
    if len(worn_cases) < len(worn) / 2:
        raise InputError(
            f"an area of interest holds the marked wear in {len(worn_cases)} of {len(worn)} photos; {CURE}"
        )
    f, tuning = _tune(worn_cases, method, LOOKS)
    unworn = None
    if f < GOOD_F:
        flank = UnwornFlank.fit([(area, mark) for area, mark, _ in cases])
        departures = [(flank.departure(area), mark, size) for area, mark, size in cases]
        other_f, other = _tune([case for case in departures if case[2]], method, DEPARTURE_LOOKS)
        if other_f > f + MIN_GAIN:
            f, tuning, unworn, cases = other_f, other, flank, departures
    if not f:
        raise InputError(
            f"the method {method!r} finds none of the marked wear in the training photos; {CURE}"
        )
    tuning = tuning.model_copy(update={"min_contrast": _min_contrast(cases, tuning)})
    return RigSegmenter(method, layout, tuning, unworn)


def _sample(examples: Sequence[Example]) -> tuple[list[Marked], list[Marked], int]:
    """Some worn and some new tools from all over the set, and the working size."""
    worn: list[Marked] = []
    new: list[Marked] = []
    long_side_px = 0
    golden = np.argsort(np.arange(len(examples)) * (5**0.5 - 1) / 2 % 1)  # each prefix is evenly spread
    for index in golden[:MAX_MASKS_READ]:
        mask = examples[index].mask()
        group, room = (worn, MAX_WORN) if mask.any() else (new, MAX_NEW)
        long_side_px = long_side_px or min(max(mask.shape), MAX_LONG_SIDE_PX)
        if len(group) < room:
            with suppress(UnusablePhoto):
                frame = frame_of(examples[index].photo(), long_side_px)
                mask = resized(mask, frame.grey.shape)
                if group is new or mask.sum() >= MIN_MARK_PX:
                    group.append(Marked(frame, mask))
        if len(worn) == MAX_WORN:
            break
    if not worn:
        raise InputError("found no training photo with marked wear; mark the worn region in some masks")
    return worn, new, long_side_px


def _tune(cases: list[Case], method: str, looks: list[dict[str, object]]) -> tuple[float, Tuning]:
    """One number at a time, for the best mean F. Lengths are multiples of the thinnest wear's width."""
    width_px = float(np.clip(min(mark.sum() / mark.any(axis=0).sum() for _, mark, _ in cases), 2, 40))
    place = float(np.median([_place(area, mark) for area, mark, _ in cases]))
    options: dict[str, list[float]] = {
        "reference_depth_px": [round(width_px * share) for share in (0.6, 1, 2)],
        "reference_place": [place, max(place - 0.15, 0), min(place + 0.15, 1)],
        "canny_threshold": [1, 0.25, 0.5, 2, 4],
        "gap_px": [width_px * share for share in (2, 1, 4)],
        "fill_to_edge": [False, True],
        "classes": [4, 3, 2],
        "class_share": [0.5, 0.3, 0.7, 0.9],
        "blur_along_px": [width_px * share for share in (0.4, 0.2, 1, 2.5)],
        "blur_across_px": [width_px * share for share in (0.1, 0.05, 0.2, 0.4, 0.7)],
        "opening_radius_px": [round(width_px * share) for share in (0.15, 0, 0.3)],
    }
    best = Tuning.model_validate(
        {"min_contrast": 0} | {name: values[0] for name, values in options.items()} | looks[0]
    )
    for name in ("classes", "class_share") if method == "edges" else ("canny_threshold", "gap_px"):
        del options[name]
    scores = {best: _mean_f(cases, best, method)}
    changes = looks + [{name: value} for name, values in options.items() for value in values]
    for _ in range(ROUNDS):
        for change in changes:
            trial = best.model_copy(update=change)
            if trial not in scores:
                scores[trial] = _mean_f(cases, trial, method)
            if scores[trial] > scores[best] + MIN_GAIN:
                best = trial
    return scores[best], best


def _place(area: Area, mark: Mask) -> float:
    """The share of the area's length that lies before the middle of the mark."""
    middle = np.average(np.arange(mark.shape[1]), weights=mark.sum(axis=0))
    return float(np.mean(np.flatnonzero(area.inside[0]) < middle))


def _mean_f(cases: list[Case], tuning: Tuning, method: str) -> float:
    total = 0.0
    for area, mark, size in cases:
        with suppress(UnusablePhoto):
            found = worn_region(area, tuning, method)
            total += 2 * int(np.count_nonzero(found & mark)) / (int(np.count_nonzero(found)) + size)
    return total / len(cases)


def _min_contrast(cases: list[Case], tuning: Tuning) -> float:
    """Below every worn training photo, since to call a worn tool new is the costly error."""
    contrasts = [(smooth_flank(area, tuning).contrast, size) for area, _, size in cases]
    faintest = min(contrast for contrast, size in contrasts if size and contrast > 0)
    plainer = [contrast for contrast, size in contrasts if not size and 0 < contrast < faintest]
    return max(plainer, default=0.0) * (1 - CONTRAST_MARGIN) + faintest * CONTRAST_MARGIN
