"""A simulated 5-megapixel frame through the paper's multi-Otsu method, against plain scikit-image.

The default segmenter is timed against the same peer. Every side runs on one thread.
"""

import runpy
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits
from timing import Result, race

from connectors.simulator.photos import render_microtool
from wearflow.datasets.example import Example
from wearflow.recordings.photo import Mask
from wearflow.vision import learned
from wearflow.vision.papers import microtool

REFERENCE = Path(__file__).parents[1] / "tests" / "wearflow" / "vision" / "microtool_reference.py"
FULL_SIZE, SMALL_SIZE = (2048, 2448), (360, 480)
PAPER = {"tone": "bright", "levelled": False, "fill_to_edge": False, "classes": 4}


def measure() -> Iterator[Result]:
    reference_segment = runpy.run_path(str(REFERENCE))["reference_segment"]
    calibrated = microtool.train(_examples(FULL_SIZE, (100, 220)), "otsu")
    paper = replace(calibrated, tuning=calibrated.tuning.model_copy(update=PAPER))
    default = learned.train(_examples(SMALL_SIZE, (60, 100, 140, 180, 220, 260)))
    frame = render_microtool(160, seed=100, size=FULL_SIZE)
    rig = {"method": "otsu", "layout": paper.layout.model_dump(), "tuning": paper.tuning.model_dump()}

    def peer() -> Mask:
        mask: Mask = reference_segment(frame.photo, rig)
        return mask

    assert _f_score(paper.segment(frame.photo), peer()) > 0.98
    assert _f_score(default.segment(frame.photo), frame.mask) > 0.8
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        results = [
            race("image_vs_skimage", lambda: paper.segment(frame.photo), peer, rounds=5),
            race("learned_vs_skimage", lambda: default.segment(frame.photo), peer, rounds=3),
        ]
    cv2.setNumThreads(threads)
    yield from results


def _examples(size: tuple[int, int], widths_um: tuple[int, ...]) -> list[Example]:
    def example(vb_um: int) -> Example:
        render = render_microtool(vb_um, seed=vb_um, size=size)
        return Example(f"{vb_um}.png", f"tool {vb_um}", lambda: render.photo, lambda: render.mask)

    return [example(vb_um) for vb_um in widths_um]


def _f_score(one: Mask, other: Mask) -> float:
    return float(2 * (one & other).sum() / (one.sum() + other.sum()))
