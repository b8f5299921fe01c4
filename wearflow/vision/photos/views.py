"""Tells photos of a model's own setup from those of another camera, view or kind of tool.

A photo's layout is how strongly lines of each direction run in each part of it. That hardly changes with the
light, the background's brightness, the resolution or the wear, and changes much with the tool and the view.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.datasets.example import Example, spread_out
from wearflow.recordings.photo import Photo, grey
from wearflow.vision.interface import check_arrays

UNFAMILIAR = (
    "the photo is unlike the training photos: another camera, view or kind of tool; "
    "use that setup's own model, or mark such photos and train again"
)

_SIDE_PX, _CELLS, _DIRECTIONS = 128, 16, 8
_SHIFT_CELLS = 2
"""How far a tool may stand from its place in a training photo."""
_MOST_KEPT = 60
_LEAST_SLACK, _MOST_SLACK = 0.15, 0.4
"""Bounds on how far a resemblance may fall below 1."""
_MARGIN = 2.0
"""On how far it falls among the training photos, from one tool to the others."""
_PATTERN_PX = 12


@dataclass(frozen=True)
class KnownViews:
    layouts: NDArray[np.float16]
    """Of some training photos, one a row."""
    least_resemblance: float

    def __post_init__(self) -> None:
        check_arrays("model", self, {"layouts": ("photos", "values")}, values=_CELLS**2 * _DIRECTIONS)
        if not 0 < self.least_resemblance < 1:
            raise ValueError(f"the model's least resemblance is {self.least_resemblance}, outside 0 to 1")

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "KnownViews":
        kept = spread_out(examples, _MOST_KEPT)
        layouts = [_layout(example.photo()) for example in kept]
        rows = _unit(np.array(layouts))
        tools = np.array([example.tool for example in kept])
        groups = tools if len(set(tools)) > 1 else np.arange(len(kept))
        left_out = [
            _resemblances(layout, rows)[groups != group].max(initial=-1)
            for layout, group in zip(layouts, groups, strict=True)
        ]
        slack = _LEAST_SLACK + _MARGIN * (1 - float(np.quantile(left_out, 0.1)))
        return cls(rows.astype(np.float16), 1 - min(slack, _MOST_SLACK))

    def resemblance(self, photo: Photo) -> float:
        """Its correlation with the training photo that is most like it."""
        return float(_resemblances(_layout(photo), self._rows).max())

    @cached_property
    def _rows(self) -> NDArray[np.float32]:
        return self.layouts.astype(np.float32)


@dataclass(frozen=True)
class MeanPattern:
    """All that a model of the first release knows of its view: enough to choose it, not to refuse a photo."""

    pattern: NDArray[np.float32]
    """The training photos' mean light and dark."""

    def __post_init__(self) -> None:
        check_arrays("model", self, {"pattern": ("cells",)}, cells=_PATTERN_PX**2)

    def resemblance(self, photo: Photo) -> float:
        small = cv2.resize(grey(photo), (_PATTERN_PX, _PATTERN_PX), interpolation=cv2.INTER_AREA)
        return float(self.pattern @ _unit(small[None].astype(np.float32))[0])


def _layout(photo: Photo) -> NDArray[Any]:
    levels = cv2.resize(grey(photo), (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA).astype(np.float32)
    tone = cv2.GaussianBlur(np.log(levels + 0.15 * levels.mean() + 1), (0, 0), 0.8)
    slope = (cv2.Sobel(tone, -1, 1, 0) + 1j * cv2.Sobel(tone, -1, 0, 1)).astype(np.complex64)
    steepness = np.abs(slope) + np.float32(1e-6)
    # It levels off, so that a faint outline counts nearly as much as one against a white background.
    strength = steepness / (steepness + 2 * steepness.mean() + np.float32(1e-3))
    turns = np.exp(-2j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS).astype(np.complex64)
    agreement = (1 + (np.square(slope / steepness)[..., None] * turns).real) / 2
    lines = np.square(np.square(agreement)) * strength[..., None]
    step = _SIDE_PX // _CELLS
    return cv2.GaussianBlur(lines.reshape(_CELLS, step, _CELLS, step, -1).mean(axis=(1, 3)), (0, 0), 1.5)


def _resemblances(layout: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """With each row, at the shift that suits it best."""
    padded = np.pad(layout, [(_SHIFT_CELLS, _SHIFT_CELLS)] * 2 + [(0, 0)], "edge")
    shifts = np.lib.stride_tricks.sliding_window_view(padded, layout.shape).reshape(-1, layout.size)
    return (_unit(shifts) @ rows.T).max(axis=0)


def _unit(pictures: NDArray[Any]) -> NDArray[Any]:
    rows = pictures.reshape(len(pictures), -1)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)
