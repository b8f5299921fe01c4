"""Learns the health index: which features follow wear, alike on every tool, and how."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.curves import WearCurve
from wearflow.hmm.default.index import FEWEST_FOR_A_MEDIAN, HealthIndex, baseline_of, median
from wearflow.hmm.interface import ToolHistory

MOST_FEATURES = 32
MOST_FIRST_CUTS = 20
FIRST_SHARE = 0.05
ROWS_A_TOOL = 100
POWER = 4
DUP = 1
LINK = 0.5
PROP = 0.5
FLOOR = 0.05


def spread_rows(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def fit_index(
    curves: Sequence[WearCurve], unread: Sequence[ToolHistory], names: Sequence[str], grid_um: Floats
) -> HealthIndex:
    """`unread` tools have no readings, but still show which features trend over a life."""
    curves = [c for c in curves if np.sum(c.history.cuts <= c.life_cuts) >= 2]
    if not curves or not names:
        return _blind(grid_um)
    tools = [c.history for c in curves] + [h for h in unread if len(h.cuts) >= 2]
    columns = [tools[0].feature_names.index(name) for name in names]
    typical_cuts = np.median([len(c.history.cuts) for c in curves])
    first_cuts = int(np.clip(np.ceil(FIRST_SHARE * typical_cuts), 1, MOST_FIRST_CUTS))

    rows = [spread_rows(len(h.cuts), ROWS_A_TOOL) for h in tools]
    around = [_neighbours(h, r, columns) for h, r in zip(tools, rows, strict=True)]
    spike = np.nan_to_num(8 * median(np.vstack([np.abs(a[2] - a[1]) for a in around])))
    values = [median(a.reshape(3, -1)).reshape(a.shape[1:]) for a in around]
    head = max(first_cuts, FEWEST_FOR_A_MEDIAN)
    baselines = np.array([baseline_of(h.features[:head, columns], first_cuts, spike) for h in tools])
    stacked = np.vstack([*values, baselines])
    amplitude = ((stacked <= 0).mean(axis=0) < 0.02) & (np.fmin.reduce(baselines) > 0)
    usual = np.where(amplitude, median(baselines), 1.0)

    read = len(curves)
    wear_um = np.concatenate(
        [c.at(c.history.cuts[r].astype(float)) for c, r in zip(curves, rows, strict=False)]
    )
    tool = np.repeat(np.arange(read), [len(r) for r in rows[:read]])
    share = 1.0 / np.bincount(tool)[tool] / read
    start_um = np.array([c.at(c.history.cuts[:first_cuts].astype(float)).mean() for c in curves])[tool]
    moved = np.vstack(values[:read]) - baselines[tool]
    gain = np.where(amplitude, baselines / usual, 1.0)[tool]

    worn_um = wear_um - start_um
    plain, scaled = (_correlation(x, worn_um, share) ** 2 for x in (moved, moved / gain))
    odds = ((1.001 - plain) / (1.001 - scaled)) ** (read - 1) * PROP / (1 - PROP)
    proportional = odds / (1 + odds)
    moved = moved / gain**proportional
    fit = _correlation(moved, worn_um, share)
    trends = [
        _correlation(v, h.cuts[r].astype(float), np.full(len(r), 1 / len(r)))
        for v, h, r in zip(values, tools, rows, strict=True)
    ]
    quality = np.maximum(fit * np.mean(trends, axis=0), 0.0)
    chosen = np.argsort(-quality, kind="stable")[:MOST_FEATURES]
    chosen = np.sort(
        chosen[(quality[chosen] > 0.05) & (quality[chosen] ** POWER > 0.02 * quality.max() ** POWER)]
    )
    if not len(chosen):
        return _blind(grid_um)

    moved = moved[:, chosen]
    centred = _centred(moved, share)
    um_per_unit = (share @ _centred(worn_um[:, None], share) ** 2) / ((share * worn_um) @ centred)
    unit = centred / np.sqrt(share @ centred**2)
    twins = (((unit.T * share) @ unit) ** 8).sum(axis=1)
    weight = quality[chosen] ** POWER / twins**DUP
    weight /= weight.sum()

    changes_um = moved * um_per_unit
    expected_um = np.array([_response(x + start_um, wear_um, share, grid_um) for x in changes_um.T])
    foreseen_um = np.array(
        [np.interp(wear_um, grid_um, e) - np.interp(start_um, grid_um, e) for e in expected_um]
    )
    misses_um = np.nan_to_num(changes_um - foreseen_um.T) @ weight
    return HealthIndex(
        names=tuple(names[i] for i in chosen),
        first_cuts=first_cuts,
        weight=weight,
        um_per_unit=um_per_unit,
        spike=spike[chosen],
        weakest=np.where(amplitude, np.fmin.reduce(baselines), 0.0)[chosen],
        usual=usual[chosen],
        proportional=proportional[chosen],
        expected_um=expected_um,
        noise_um=float(np.sqrt(share @ misses_um**2 + (FLOOR * wear_um.max()) ** 2 / read + grid_um[1] ** 2)),
    )


def _blind(grid_um: Floats) -> HealthIndex:
    none = np.zeros(0)
    return HealthIndex((), 1, none, none, none, none, none, none, np.zeros((0, len(grid_um))), 1.0)


def _neighbours(history: ToolHistory, rows: NDArray[np.int64], columns: list[int]) -> Floats:
    """The features one cut before, at and one cut after each row, shape (3, rows, columns)."""
    near = np.clip(rows + np.array([[-1], [0], [1]]), 0, len(history.cuts) - 1)
    return history.features[near][:, :, columns]


def _centred(x: Floats, share: Floats) -> Floats:
    """Each column less its mean, and zero where it has no number."""
    known = x == x
    mean = share @ np.where(known, x, 0.0) / np.maximum(share @ known, 1e-12)
    return np.where(known, x - mean, 0.0)


def _correlation(x: Floats, y: Floats, share: Floats) -> Floats:
    """Of each column with `y`; gaps lower it, and a constant has none."""
    varies = np.fmax.reduce(x) > np.fmin.reduce(x)
    x, y = _centred(x, share), y - share @ y
    scale = np.sqrt((share @ x**2) * (share @ y**2))
    return np.divide((share * y) @ x, scale, out=np.zeros(x.shape[1]), where=varies & (scale > 0))


def _response(reads_um: Floats, wear_um: Floats, share: Floats, grid_um: Floats) -> Floats:
    """What a feature reads at each wear: a rising curve, drawn towards a straight line."""
    known = reads_um == reads_um
    excess_um, wear_um, share = (reads_um - wear_um)[known], wear_um[known], share[known]
    held_um = np.clip(grid_um, wear_um.min(), wear_um.max())
    width_um = 0.08 * np.ptp(wear_um) + grid_um[1]
    near = share * np.exp(-0.5 * ((held_um[:, None] - wear_um) / width_um) ** 2)
    bent_um = isotonic_regression(grid_um + near @ excess_um / near.sum(axis=1)).x
    return LINK * bent_um + (1 - LINK) * grid_um
