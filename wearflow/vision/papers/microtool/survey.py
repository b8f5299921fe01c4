"""Finds from marked photos where a rig's two lines lie and which thresholds show them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.recordings.photo import Mask
from wearflow.vision.papers.microtool.area import RIM, Frame, flank_edges, main_peaks
from wearflow.vision.papers.microtool.lines import Line, Points, fit_line, outermost, points_of
from wearflow.vision.papers.microtool.rig import Layout, LineSearch

THRESHOLDS = (0.6, 1.2, 0.3, 2.4, 0.15)
"""From the middle outwards, so that a tie goes to a value with room on both sides."""
PEAK_SHARES = (0.4, 0.6, 0.25, 1.0)
MAX_TURN_DEG = 15.0
ANGLE_MARGIN_DEG = 3.0
PLACE_MARGIN = 0.08
"""Of the long side: how much further than in training a tool may stand from its usual place."""
LENGTH_MARGIN = 0.4
CURE = "the paper's methods need side views of a tool from one fixed camera; use the default segmenter"


@dataclass(frozen=True)
class Marked:
    frame: Frame
    mask: Mask


@dataclass(frozen=True)
class _Side:
    """One long side of a marked region, its normal pointing into the region."""

    line: Line
    ends: Points
    roughness_px: float
    depth_px: float


def survey(worn: list[Marked], long_side_px: int) -> Layout:
    """The cutting edge is the straighter long side of the marks."""
    regions = [points_of(marked.mask).astype(float) for marked in worn]
    scatter = sum((np.cov(region.T) for region in regions), np.zeros((2, 2)))
    across = np.linalg.eigh(scatter)[1][:, 0]
    choices = [
        [_side(region, float(np.arctan2(normal[1], normal[0]))) for region in regions]
        for normal in (across, -across)
    ]
    sides = min(choices, key=lambda sides: sum(side.roughness_px for side in sides))
    main, edges, shift_px = _main_search(worn, sides, long_side_px)
    secondary = _secondary_search(worn, sides, edges, main, long_side_px)
    return Layout(long_side_px=long_side_px, main=main, edge_shift_px=shift_px, secondary=secondary)


def _side(region: Points, angle_rad: float) -> _Side:
    line = Line(angle_rad, 0.0)
    along = region @ line.tangent
    columns = (along - along.min()).astype(int)
    depths = np.full(columns.max() + 1, np.inf)
    np.minimum.at(depths, columns, line.depth_px(region))
    seen = np.flatnonzero(np.isfinite(depths))
    border = np.outer(seen + along.min(), line.tangent) + np.outer(depths[seen], line.normal)
    line = fit_line(border, line)
    for _ in range(4):  # chips and the mark's ends stray from the edge
        misses = np.abs(line.depth_px(border))
        line = fit_line(border[misses <= np.quantile(misses, 0.7)], line)
    ends = border[[0, -1]] - np.outer(line.depth_px(border[[0, -1]]), line.normal)
    return _Side(line, ends, float(np.abs(line.depth_px(border)).mean()), float(line.depth_px(region).max()))


def _main_search(
    worn: list[Marked], sides: list[_Side], long_side_px: int
) -> tuple[LineSearch, list[Line | None], float]:
    angles_deg = np.degrees([side.line.angle_rad for side in sides])
    centre = np.median([side.ends.mean(axis=0) for side in sides], axis=0)
    wide = LineSearch(
        angle_deg=np.median(angles_deg),
        angle_slack_deg=min(_reach(angles_deg) + ANGLE_MARGIN_DEG, MAX_TURN_DEG),
        x_px=centre[0],
        y_px=centre[1],
        slack_px=max(abs(float(side.line.depth_px(centre))) for side in sides) + PLACE_MARGIN * long_side_px,
        threshold=THRESHOLDS[0],
        peak_share=1,
        min_length_px=0.05 * long_side_px,
    )
    step_px = worn[0].frame.step_px
    tolerances_px = np.array([max(side.depth_px / 2, RIM * step_px) for side in sides])
    trials = []
    for threshold in THRESHOLDS:
        peaks = [
            main_peaks(marked.frame, wide.model_copy(update={"threshold": threshold})) for marked in worn
        ]
        for share in PEAK_SHARES:
            search = wide.model_copy(update={"threshold": threshold, "peak_share": share})
            lines = [outermost(found, search) for found in peaks]
            misses_px = np.array(
                [
                    line.depth_px(side.ends) if line else [np.inf] * 2
                    for line, side in zip(lines, sides, strict=True)
                ]
            )
            errors = np.abs(misses_px).mean(axis=1).clip(step_px) / tolerances_px
            trials.append((errors.clip(max=1).mean(), search, lines, misses_px, errors < 1))
    _, search, lines, misses_px, hit = min(trials, key=lambda trial: trial[0])
    if hit.mean() < 0.5:
        raise InputError(
            f"the marked wear follows a common straight edge in {hit.sum()} of {len(worn)} photos; {CURE}"
        )
    shift_px = (
        float(np.median(misses_px[hit])) - 0.5
    )  # a mark begins half a pixel before its first pixel's centre
    edges = [
        Line(line.angle_rad, line.offset_px + shift_px, line.length_px) if line and good else None
        for line, good in zip(lines, hit, strict=True)
    ]
    shortest_px = min(edge.length_px for edge in edges if edge)
    return search.model_copy(update={"min_length_px": LENGTH_MARGIN * shortest_px}), edges, shift_px


def _secondary_search(
    worn: list[Marked], sides: list[_Side], edges: list[Line | None], main: LineSearch, long_side_px: int
) -> LineSearch:
    """The line beyond the marks on which most photos agree; the nearest one, if there are several."""
    reach_px = 0.2 * long_side_px
    wide = main.model_copy(
        update={
            "angle_deg": 90.0,
            "angle_slack_deg": MAX_TURN_DEG,
            "x_px": 0.0,
            "y_px": reach_px,
            "slack_px": reach_px,
        }
    )
    usable = [(marked, side, edge) for marked, side, edge in zip(worn, sides, edges, strict=True) if edge]
    usable = usable[:: len(usable) // 7 + 1]
    rim_px = RIM * worn[0].frame.step_px
    trials = []
    for threshold in THRESHOLDS:
        search = wide.model_copy(update={"threshold": threshold})
        found = np.array(
            [
                (
                    photo,
                    line.offset_px / line.normal[1],
                    np.degrees(line.angle_rad),
                    line.length_px / edge.length_px,
                )
                for photo, (marked, side, edge) in enumerate(usable)
                for line in flank_edges(marked.frame, edge, main, search)[1]
                if line.offset_px > side.depth_px + rim_px and line.length_px > 0.15 * edge.length_px
            ]
        )
        for _, depth_px, angle_deg, _ in found:
            alike = found[(np.abs(found[:, 1] / depth_px - 1) < 0.2) & (np.abs(found[:, 2] - angle_deg) < 3)]
            alike = alike[np.unique(alike[:, 0], return_index=True)[1]]
            support = float(np.minimum(alike[:, 3], 0.5).sum())
            trials.append((support / np.sqrt(np.median(alike[:, 1])), threshold, alike))
    trials = [trial for trial in trials if len(trial[2]) >= len(usable) / 2]
    if not trials:
        raise InputError(f"the photos show no common secondary line beyond the marked wear; {CURE}")
    best = max(trial[0] for trial in trials)
    _, threshold, alike = next(trial for trial in trials if trial[0] >= 0.95 * best)
    return LineSearch(
        angle_deg=np.median(alike[:, 2]),
        angle_slack_deg=_reach(alike[:, 2]) + ANGLE_MARGIN_DEG,
        x_px=0,
        y_px=np.median(alike[:, 1]),
        slack_px=_reach(alike[:, 1]) + 0.25 * np.median(alike[:, 1]),
        threshold=threshold,
        peak_share=1,
        min_length_px=alike[:, 3].min() * main.min_length_px,
    )


def _reach(values: NDArray[np.float64]) -> float:
    return float(np.abs(values - np.median(values)).max())
