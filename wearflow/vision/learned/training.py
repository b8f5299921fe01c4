"""Fits the stages in turn. Each learns from what the one before made of photos that it had not seen."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask
from wearflow.vision.learned.features import Picture, describe
from wearflow.vision.learned.network import fit_network
from wearflow.vision.learned.segmenter import (
    FOLDS,
    OVERVIEWS,
    STAGES,
    LearnedSegmenter,
    Member,
    look,
    peak,
    windows_of,
)
from wearflow.vision.learned.trees import Floats, fit_trees
from wearflow.vision.learned.unet import CELLS_MULTIPLE
from wearflow.vision.learned.unet_training import fit_unet
from wearflow.vision.learned.windows import MAX_LONG_SIDE_PX, Belief, Framing, Window, redraw, regions, whole

# For each stage, over all the photos together. They bound the time and the memory.
_VIEWS = (80, 80, 160, 160)
_CELLS = (24_000, 24_000, 30_000, 30_000)
_TREES = (30, 30, 50, 50)


@dataclass(frozen=True)
class _Marked:
    picture: Picture
    mask: NDArray[np.uint8]
    """At the picture's size; 255 is wholly worn."""
    fold: int
    belief: Belief = ()


def train(
    examples: Sequence[Example], progress: Callable[[int, int], None] | None = None
) -> LearnedSegmenter:
    return train_and_try(examples, progress)[0]


def train_and_try(
    examples: Sequence[Example], progress: Callable[[int, int], None] | None = None
) -> tuple[LearnedSegmenter, list[Example]]:
    """Also gives the examples with the masks that the trees found for them while they were held out."""
    report = progress or (lambda done, total: None)
    report(0, STAGES + 1)
    # scikit-learn swaps the warning filters as it works, and from two threads it leaves them changed.
    with warnings.catch_warnings(), threadpool_limits(1, "blas"), ThreadPoolExecutor(2) as pool:
        long_side_px, photos = _read(examples, pool)
        grids = [(photo, whole(photo.mask.shape, 100_000)) for photo in photos if photo.mask.any()]
        marked = [found for photo, grid in grids if (found := regions(grid, grid.coverage(photo.mask)))]
        if not marked:
            raise InputError(
                f"none of the {len(examples)} training masks marks any wear; paint the worn region white"
            )
        framing = Framing.fit(marked)
        # Where the wear is always about as wide, that width is a clue that stretched views would blur.
        widths = [found[0].extent_px(framing.angle)[1] for found in marked]
        variety = float(np.clip(np.std(np.log(widths)) / 0.75, 0.5, 1)) ** 2
        fine = framing.in_multiples_of(CELLS_MULTIPLE)
        close_ups = [
            (photo.picture, photo.mask, window)
            for photo, grid in grids
            for window in fine.close_ups([(grid, grid.coverage(photo.mask))])
        ]
        unet = pool.submit(fit_unet, close_ups, variety)
        stages = []
        for stage in range(STAGES):
            report(stage + 1, STAGES + 1)
            members, photos = _fit_stage(stage, framing, variety, photos, pool)
            stages.append(members)
            if stage == OVERVIEWS - 1:
                faintest = min(peak(photo.belief) for photo in photos if photo.mask.any())
    report(STAGES + 1, STAGES + 1)
    segmenter = LearnedSegmenter(
        long_side_px,
        framing,
        tuple(stages),
        _best_threshold(photos),
        _least_peak(photos),
        min(0.02, faintest / 4),
        unet.result(),
    )

    def held_out(example: Example, photo: _Marked) -> Mask:
        mask = segmenter.decide([photo.belief], photo.mask.shape, example.mask().shape)
        return mask & (peak(photo.belief) >= segmenter.least_peak)

    return segmenter, [
        replace(e, mask=partial(held_out, e, photo)) for e, photo in zip(examples, photos, strict=True)
    ]


def _read(examples: Sequence[Example], pool: Executor) -> tuple[int, list[_Marked]]:
    sides = sorted(max(example.mask().shape) for example in examples[:: len(examples) // 9 + 1])
    side = sides[len(sides) // 2] if sides else 1
    long_side_px = side // -(-side // MAX_LONG_SIDE_PX)
    tools = [example.tool for example in examples]
    rank = {tool: index for index, tool in enumerate(dict.fromkeys(tools))}
    groups = [rank[tool] for tool in tools] if len(rank) >= FOLDS else range(len(tools))

    def read(example: Example, group: int) -> _Marked:
        picture = Picture.of(example.photo(), long_side_px)
        mask = example.mask().astype(np.uint8) * np.uint8(255)
        small = cv2.resize(mask, picture.grey.shape[::-1], interpolation=cv2.INTER_AREA)
        return _Marked(picture, np.asarray(small, np.uint8), group % FOLDS)

    return long_side_px, list(pool.map(read, examples, groups))


def _fit_stage(
    stage: int, framing: Framing, variety: float, photos: list[_Marked], pool: Executor
) -> tuple[tuple[Member, ...], list[_Marked]]:
    views = -(-_VIEWS[stage] // len(photos))
    cells = max(4, _CELLS[stage] // (views * len(photos)))

    def sample(index: int) -> tuple[Floats, NDArray[np.bool_]]:
        photo, random = photos[index], np.random.default_rng([stage, index])
        windows = windows_of(stage, framing, photo.picture, photo.belief)
        drawn = [
            _sample(photo, windows[(index + n) % len(windows)], stage, variety, cells, random)
            for n in range(views)
        ]
        return np.concatenate([rows for rows, _ in drawn]), np.concatenate([worn for _, worn in drawn])

    samples = list(pool.map(sample, range(len(photos))))
    rows, worn = (np.concatenate(part) for part in zip(*samples, strict=True))
    folds = np.repeat([photo.fold for photo in photos], views * cells)

    def fit(fold: int) -> Member:
        # With very few photos, the other folds may show no wear.
        used = folds != fold if worn[folds != fold].any() else slice(None)
        return fit_trees(rows[used], worn[used], _TREES[stage], fold), fit_network(
            rows[used], worn[used], fold
        )

    members = tuple(pool.map(fit, range(FOLDS)))

    def advance(photo: _Marked) -> _Marked:
        return replace(photo, belief=look(stage, [members[photo.fold]], framing, photo.picture, photo.belief))

    return members, list(pool.map(advance, photos))


def _sample(
    photo: _Marked, window: Window, stage: int, variety: float, count: int, random: np.random.Generator
) -> tuple[Floats, NDArray[np.bool_]]:
    """Cells of one view, moved and lit at random. Every photo gives as many, however small its wear."""
    close_up = stage >= OVERVIEWS
    # Given the same belief in every view, a stage would learn each photo by heart.
    dx, dy = window.to_photo[:2, :2] @ random.normal(0, (6, 2 * variety) if close_up else (0.5, 0.5))
    power = random.lognormal(0, 0.5)
    belief = [(replace(seen, x=seen.x + dx, y=seen.y + dy), found**power) for seen, found in photo.belief]
    shift = random.normal(0, 0.03 * min(window.length_px, window.width_px), 2)
    spread = 0.22 * variety if close_up else 0.1
    window = window.varied(shift[0], shift[1], spread, 0.4 if close_up else 0, random)
    coverage = window.coverage(photo.mask)
    # In an overview, a thin band may fill no cell by half.
    worn = coverage > (0.5 if close_up else 0.4 * coverage.max())
    suspect = worn | (redraw(belief, window) > 0.2)
    near = cv2.dilate(suspect.astype(np.uint8), np.ones((7, 7), np.uint8))
    chance = (near / max(1, near.sum()) + (0.3 if close_up else 1.0) / near.size).ravel()
    cells = random.choice(chance.size, count, p=chance / chance.sum())
    gain, gamma = random.lognormal(0, 0.2, 2)
    return describe(photo.picture, window, belief, gain, gamma)[:, cells].T, worn.ravel()[cells]


def _best_threshold(photos: Sequence[_Marked]) -> float:
    """The one with the best mean F on the photos held out of the last stage."""
    thresholds = np.linspace(0.4, 0.6, 5)
    scores = np.zeros(len(thresholds))
    for photo in photos:
        window, probability = photo.belief[0]
        coverage = window.coverage(photo.mask)
        found = probability > thresholds[:, None, None]
        scores += (found * coverage).sum(axis=(1, 2)) / (found.sum(axis=(1, 2)) + coverage.sum() + 1e-6)
    return float(thresholds[scores.argmax()])


def _least_peak(photos: Sequence[_Marked]) -> float:
    """Above the new tools if it can be, but always below the worn ones: missed wear is the costly error."""
    worn = np.quantile([peak(photo.belief) for photo in photos if photo.mask.any()], 0.1)
    new = max((peak(photo.belief) for photo in photos if not photo.mask.any()), default=0.0)
    return float(np.clip(new + 0.05, 0.6 * worn, 0.85 * worn))
