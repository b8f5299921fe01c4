"""From a simulated 5-megapixel frame to its worn region, against scikit-image. Every side has one thread.

`image_vs_skimage` is the default segmenter. Its peer is scikit-image's trainable segmentation, fitted to the
same photos, with boosted trees like ours, at a quarter of the size. The methods differ, so both scores are
noted. `otsu_vs_skimage` is one method on both sides: the micro-tool paper's, with the same rig.
"""

import runpy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import feature, future, transform
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits
from timing import Result, note, race

from connectors.simulator.photos import render_microtool
from wearflow.datasets.example import Example
from wearflow.recordings.photo import Mask, Photo
from wearflow.vision import learned
from wearflow.vision.papers import microtool

REFERENCE = Path(__file__).parents[1] / "tests" / "wearflow" / "vision" / "microtool_reference.py"
SIZE = 2048, 2448
PEER_STEP = 4
PAPER = {"tone": "bright", "levelled": False, "fill_to_edge": False, "classes": 4}

Segment = Callable[[Photo], Mask]


def measure() -> Iterator[Result]:
    examples = [_example(vb_um) for vb_um in (100, 220, 60, 160, 260)]
    frame = _example(180)
    photo, threads = frame.photo(), cv2.getNumThreads()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        ours, peer = learned.train(examples).segment, _trainable_segmentation(examples)
        scores = [_f_score(segment(photo), frame.mask()) for segment in (ours, peer)]
        note("F of the region, simulated: ours {:.2f}, peer {:.2f}".format(*scores))
        assert scores[0] > 0.8
        results = [race("image_vs_skimage", partial(ours, photo), partial(peer, photo), rounds=3)]

        ours, peer = _otsu_twice(examples[:2])
        assert _f_score(ours(photo), peer(photo)) > 0.98
        results.append(race("otsu_vs_skimage", partial(ours, photo), partial(peer, photo), rounds=3))
    cv2.setNumThreads(threads)
    yield from results


def _trainable_segmentation(examples: list[Example]) -> Segment:
    def features(photo: Photo) -> np.ndarray:
        small = transform.downscale_local_mean(photo.astype(np.float32), PEER_STEP)
        return feature.multiscale_basic_features(small, sigma_min=1, sigma_max=8, workers=1)

    cells = np.s_[::3, ::3]  # enough to learn from
    rows = np.vstack([features(example.photo())[cells] for example in examples])
    worn = np.vstack([example.mask()[::PEER_STEP, ::PEER_STEP][cells] for example in examples])
    trees = HistGradientBoostingClassifier(max_iter=50, max_depth=6, early_stopping=False, random_state=0)
    future.fit_segmenter(worn + 1, rows, trees)

    def segment(photo: Photo) -> Mask:
        small = future.predict_segmenter(features(photo), trees) == 2
        return small.repeat(PEER_STEP, 0).repeat(PEER_STEP, 1)

    return segment


def _otsu_twice(examples: list[Example]) -> tuple[Segment, Segment]:
    calibrated = microtool.train(examples, "otsu")
    paper = replace(calibrated, tuning=calibrated.tuning.model_copy(update=PAPER), unworn=None)
    rig = {"layout": paper.layout.model_dump(), "tuning": paper.tuning.model_dump()}
    return paper.segment, partial(runpy.run_path(str(REFERENCE))["reference_segment"], rig=rig)


def _example(vb_um: int) -> Example:
    render = render_microtool(vb_um, seed=vb_um, size=SIZE)
    return Example(f"{vb_um}.png", f"tool {vb_um}", lambda: render.photo, lambda: render.mask)


def _f_score(one: Mask, other: Mask) -> float:
    return float(2 * (one & other).sum() / (one.sum() + other.sum()))
