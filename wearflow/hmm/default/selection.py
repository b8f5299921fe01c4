"""Learns the health index: which features follow wear, alike on every tool, and how."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.columns import centred, correlation, even, slope
from wearflow.hmm.default.curves import WearCurve
from wearflow.hmm.default.index import (
    HealthIndex,
    median,
    plausible_start_um,
)
from wearflow.hmm.default.survey import Survey

MOST_FEATURES = 48
LEAST_EXPLAINED = 0.05
"""The share of the wear's variance that a feature must explain."""
BENT = 0.9
"""The weight of a feature's fitted curve. A straight line has the rest, so no two states look alike."""


def fit_index(
    survey: Survey,
    curves: Sequence[WearCurve],
    counted_um: Callable[[WearCurve, Floats], Floats],
    grid_um: Floats,
) -> HealthIndex:
    """The survey may hold tools beside those of `curves`: ones with no readings."""
    curves = [curve for curve in curves if curve.history.tool in survey.tools]
    if not curves:
        return _blind_index(grid_um)
    tools = [survey.tools[curve.history.tool] for curve in curves]
    pairs = list(zip(curves, tools, strict=True))
    owner = np.repeat(np.arange(len(tools)), [len(tool.cuts) for tool in tools])
    share = 1.0 / np.bincount(owner)[owner] / len(tools)
    wear_um = np.concatenate([curve.at(tool.cuts) for curve, tool in pairs])
    start_um = np.array([curve.at(tool.first_cuts).mean() for curve, tool in pairs])[owner]

    baselines = np.array([tool.baseline for tool in survey.tools.values()])
    usual = median(baselines)
    sides = np.vstack([tool.values for tool in survey.tools.values()]) * np.sign(usual)
    amplitude = ((sides <= 0).mean(axis=0) < 0.02) & (np.fmin.reduce(baselines * np.sign(usual)) > 0)
    scale = np.where(amplitude, usual, np.nan)
    seen_gains = np.c_[np.fmin.reduce(baselines / scale) / 1.5, np.fmax.reduce(baselines / scale) * 1.5]
    own = np.array([tool.baseline for tool in tools])
    gains = np.where(amplitude, own / scale, 1.0)

    trend = np.mean([tool.trend for tool in survey.tools.values()], axis=0)
    slopes = np.array([slope(t.values, curve.at(t.cuts), even(len(t.cuts))) for curve, t in pairs])
    proportional = _proportional(slopes, gains, trend**4 * amplitude)
    moved = (np.vstack([tool.values for tool in tools]) - own[owner]) / (gains**proportional)[owner]
    chosen, weight = _choose(moved, wear_um - start_um, share, trend)
    if not len(chosen):
        return _blind_index(grid_um)

    um_per_unit = 1 / slope(moved[:, chosen], wear_um - start_um, share)
    changes_um = moved[:, chosen] * um_per_unit
    expected_um = np.array([_response(x + start_um, wear_um, share, grid_um) for x in changes_um.T])

    # In use, a new tool's wear is not known, and the counter stands in for it.
    guessed_um = np.array([counted_um(curve, tool.first_cuts).mean() for curve, tool in pairs])[owner]
    foreseen_um = [np.interp(wear_um, grid_um, e) - np.interp(guessed_um, grid_um, e) for e in expected_um]
    short_um = np.nan_to_num(np.transpose(foreseen_um) - changes_um) @ weight
    above_um = plausible_start_um(
        np.nan_to_num((own - usual)[:, chosen] * um_per_unit) @ weight, grid_um[-1]
    )[owner]
    # A prior of a half, worth one tool whose baseline is a twentieth of the grid from the usual.
    doubt = (0.05 * grid_um[-1]) ** 2 / len(tools)
    spread_um = above_um - share @ above_um
    head_start = np.clip(
        (share @ (spread_um * short_um) + 0.5 * doubt) / (share @ spread_um**2 + doubt), 0, 1
    )
    short_um -= head_start * above_um
    offset_um = share @ short_um
    return HealthIndex(
        names=tuple(survey.names[i] for i in chosen),
        first_cuts=survey.first_cuts,
        weight=weight,
        um_per_unit=um_per_unit,
        spike=survey.spike[chosen],
        restless=survey.restless[chosen],
        usual=usual[chosen],
        gains=np.nan_to_num(seen_gains[chosen]),
        proportional=proportional[chosen],
        expected_um=expected_um,
        start_um=float(share @ guessed_um),
        offset_um=float(offset_um),
        head_start=float(head_start),
        noise_um=float(np.sqrt(share @ (short_um - offset_um) ** 2 + doubt / 2 + grid_um[1] ** 2)),
    )


def _blind_index(grid_um: Floats) -> HealthIndex:
    none = np.zeros(0)
    gains, expected_um = np.zeros((0, 2)), np.zeros((0, len(grid_um)))
    return HealthIndex((), 1, none, none, none, none, none, gains, none, expected_um, 0.0, 0.0, 0.0, 1.0)


def _choose(moved: Floats, worn_um: Floats, share: Floats, trend: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The columns to use and their weights.

    One line is fitted through all tools, so a feature whose slope differs between them scores low.
    With so few tools, averaging all fair features carries over better than fitting their weights.
    """
    fit = correlation(moved, worn_um, share)
    explained = np.maximum(fit * trend, 0.0)
    quality = explained / (1.3 - fit**2)
    fair = np.flatnonzero((explained > LEAST_EXPLAINED) & (quality > 0.1 * quality.max()))
    chosen = np.sort(fair[np.argsort(-quality[fair], kind="stable")[:MOST_FEATURES]])
    unit = centred(moved[:, chosen], share)
    unit /= np.sqrt(share @ unit**2)
    # Near-duplicates share one vote.
    weight = quality[chosen] / (((unit.T * share) @ unit) ** 8).sum(axis=1)
    return chosen, weight / max(weight.sum(), 1e-12)


def _proportional(slopes: Floats, gains: Floats, relevance: Floats) -> Floats:
    """The power of a tool's baseline that its slope goes by, drawn towards that of all the features."""
    agreeing = slopes * np.sign(np.median(slopes, axis=0)) > 0
    x = centred(np.log(np.where(agreeing, gains, np.nan)), even(len(slopes)))
    y = centred(np.log(np.where(agreeing, np.abs(slopes), np.nan)), even(len(slopes)))
    xx, xy = (x * x).sum(axis=0), (x * y).sum(axis=0)
    relevance = relevance / (relevance.sum() + 1e-9)
    # The added terms are priors: a half for all features, and the common power for each.
    common = (relevance @ xy + 0.5 * 0.03) / (relevance @ xx + 0.03)
    return np.clip((xy + common * 0.3) / (xx + 0.3), 0.0, 1.0)


def _response(reads_um: Floats, wear_um: Floats, share: Floats, grid_um: Floats) -> Floats:
    """What a feature reads at each wear: a smooth rising curve, which goes on straight past the data."""
    known = reads_um == reads_um
    excess_um, wear_um, share = (reads_um - wear_um)[known], wear_um[known], share[known]
    held_um = np.clip(grid_um, wear_um.min(), wear_um.max())
    width_um = 0.08 * np.ptp(wear_um) + grid_um[1]
    near = share * np.exp(-0.5 * ((held_um[:, None] - wear_um) / width_um) ** 2)
    bent_um = isotonic_regression(grid_um + near @ excess_um / near.sum(axis=1)).x
    return BENT * bent_um + (1 - BENT) * grid_um
