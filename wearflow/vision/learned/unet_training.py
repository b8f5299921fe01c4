"""Fits the U-Net to close-ups of the marked regions, each moved, stretched and relit at random."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from wearflow.vision.learned.convolution import Maps
from wearflow.vision.learned.features import Picture, channels
from wearflow.vision.learned.unet import UNet
from wearflow.vision.learned.windows import Window

CloseUp = tuple[Picture, NDArray[np.uint8], Window]
"""A picture, its mask (255 is wholly worn), and a window around one of its regions."""

_STEPS, _VIEWS_PER_STEP = 650, 3
_KERNEL_RATE, _OTHER_RATE, _WEIGHT_DECAY = 0.02, 0.01, 0.05
_MOMENTUM = 0.85
_SPREAD = 0.25
_GREY_SHARE = 0.25
"""Of the views that lose their colour, so that it helps but is not needed."""


def fit_unet(close_ups: Sequence[CloseUp], variety: float) -> UNet:
    """By Muon, which in so few steps learns more than Adam. The rate rises, holds, and falls to zero."""
    random = np.random.default_rng(0)
    unet = UNet.untrained(random)
    means = [np.zeros_like(one) for one in unet.weights]
    for step in range(1, _STEPS + 1):
        views = []
        for index in random.integers(len(close_ups), size=_VIEWS_PER_STEP):
            maps, coverage = _view(close_ups[index], variety, random)
            log_odds, trace = unet.log_odds(maps)
            views.append(unet.gradients(_loss_gradient(expit(log_odds), coverage), trace))
        slopes = [sum(parts[1:], parts[0]) for parts in zip(*views, strict=True)]
        size = max(1.0, sum(float(np.vdot(slope, slope)) for slope in slopes) ** 0.5)
        rate = min(30 * step / _STEPS, 1, (1 - step / _STEPS) / 0.7)
        for weight, slope, mean in zip(unet.weights, slopes, means, strict=True):
            slope /= size
            mean *= _MOMENTUM
            mean += slope
            ahead = slope + _MOMENTUM * mean
            if weight.ndim == 2:
                weight -= rate * _KERNEL_RATE * (_evened(ahead) + _WEIGHT_DECAY * weight)
            else:
                weight -= rate * _OTHER_RATE * ahead
    return unet


def _evened(slope: Maps) -> Maps:
    """A kernel's gradient with its singular values brought near 1, so that faint directions count too."""
    rows = np.hstack(np.split(slope, 3))  # one for each output
    rows /= np.linalg.norm(rows) + 1e-12
    for _ in range(5):  # Newton and Schulz's iteration, with Muon's coefficients
        gram = rows @ rows.T
        rows = 3.4445 * rows + (2.0315 * gram @ gram - 4.775 * gram) @ rows
    return np.vstack(np.hsplit(rows, 3))


def _loss_gradient(found: Maps, coverage: Maps) -> Maps:
    """By the log odds, of three times the mean cross entropy less a smooth F."""
    total = found.sum() + coverage.sum() + 10
    f = (2 * (found * coverage).sum() + 10) / total
    return 3 * (found - coverage) / found.size + found * (1 - found) * (f - 2 * coverage) / total


def _view(close_up: CloseUp, variety: float, random: np.random.Generator) -> tuple[Maps, Maps]:
    picture, mask, window = close_up
    dx, dy = window.to_photo[:2, :2] @ random.normal(0, (5, 3))
    window = window.varied(dx, dy, _SPREAD * variety, 0.4, random)
    if random.random() < _GREY_SHARE:
        picture = replace(picture, hues=None)
    return channels(picture, window, *random.lognormal(0, 0.2, 2)), window.coverage(mask)
