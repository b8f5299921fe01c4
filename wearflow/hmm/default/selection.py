"""Learns the health index: which features follow wear, alike on every tool, and how."""

from collections.abc import Sequence

import numpy as np
import scipy  # its parts load on use, and a flow never fits
from numpy.typing import NDArray

from wearflow.hmm.arrays import Floats
from wearflow.hmm.default.columns import centred, correlation, median, slope
from wearflow.hmm.default.index import HealthIndex, largest_head_start_um
from wearflow.hmm.default.survey import TrainingTool
from wearflow.hmm.default.tuning import Tuning


def fit_index(
    names: Sequence[str], tools: Sequence[TrainingTool], counted_um: Floats, grid_um: Floats, tuning: Tuning
) -> HealthIndex | None:
    """None if no feature follows wear. Tools with no readings show what is usual, and what trends.

    `counted_um` is the counter while each measured tool's reference was taken.
    """
    references = np.array([tool.references[-1] for tool in tools])
    usual = median(references)
    sides = np.vstack([tool.steady for tool in tools]) * np.sign(usual)
    amplitude = ((sides <= 0).mean(axis=0) < tuning.stray_signs) & (
        np.fmin.reduce(references * np.sign(usual)) > 0
    )
    gains = references / np.where(amplitude, usual, np.nan)
    trend = np.mean([tool.trend for tool in tools], axis=0)

    measured = [(tool, tool.curve) for tool in tools if tool.curve]
    owner = np.repeat(np.arange(len(measured)), [len(tool.rows) for tool, _ in measured])
    share = 1.0 / np.bincount(owner)[owner] / len(measured)
    wear_um = np.concatenate([curve.at(tool.cuts[tool.rows]) for tool, curve in measured])
    start_um = np.array([curve.at(tool.cuts[tool.first]).mean() for tool, curve in measured])[owner]
    own = np.array([tool.references[-1] for tool, _ in measured])
    moved = np.vstack([tool.steady for tool, _ in measured]) - own[owner]
    moved /= np.where(amplitude, own / np.where(amplitude, usual, 1.0), 1.0)[owner]
    chosen, weight = _choose(moved, wear_um - start_um, share, trend, tuning)
    if not len(chosen):
        return None

    um_per_unit = 1 / slope(moved[:, chosen], wear_um - start_um, share)
    changes_um = moved[:, chosen] * um_per_unit
    expected_um = np.array([_response(x + start_um, wear_um, share, grid_um, tuning) for x in changes_um.T])

    # In use, a new tool's wear is not known, and the counter stands in for it.
    guessed_um = counted_um[owner]
    foreseen_um = [np.interp(wear_um, grid_um, e) - np.interp(guessed_um, grid_um, e) for e in expected_um]
    short_um = np.nan_to_num(np.transpose(foreseen_um) - changes_um) @ weight
    above_um = np.nan_to_num((own - usual)[:, chosen] * um_per_unit)
    largest_um = largest_head_start_um(grid_um[-1], tuning)
    above_um = (above_um.clip(-largest_um, largest_um) @ weight)[owner]
    # A prior of a half, worth one tool whose reference is `start_doubt` from the usual.
    doubt = (tuning.start_doubt * grid_um[-1]) ** 2 / len(measured)
    spread_um = above_um - share @ above_um
    head_start = np.clip(
        (share @ (spread_um * short_um) + 0.5 * doubt) / (share @ spread_um**2 + doubt), 0, 1
    )
    short_um -= head_start * above_um
    offset_um = share @ short_um
    noise_um = np.sqrt(share @ (short_um - offset_um) ** 2 + doubt / 2 + grid_um[1] ** 2)
    return HealthIndex(
        names=tuple(names[i] for i in chosen),
        weight=weight,
        um_per_unit=um_per_unit,
        usual=usual[chosen],
        gains=np.nan_to_num(np.c_[np.fmin.reduce(gains), np.fmax.reduce(gains)][chosen]),
        expected_um=expected_um,
        top_um=float(grid_um[-1]),
        start_um=float(share @ guessed_um),
        offset_um=float(offset_um),
        head_start=float(head_start),
        noise_um=tuning.index_noise * float(noise_um),
    )


def _choose(
    moved: Floats, worn_um: Floats, share: Floats, trend: Floats, tuning: Tuning
) -> tuple[NDArray[np.intp], Floats]:
    """The columns to use and their weights.

    One line is fitted through all tools, so a feature whose slope differs between them scores low.
    With so few tools, weighing each feature by itself carries over better than fitting them together.
    """
    fit = correlation(moved, worn_um, share)
    explained = np.maximum(fit * trend, 0.0)
    quality = explained / (tuning.fit_ceiling - fit**2)
    good = quality > tuning.least_quality * quality.max(initial=0.0)
    fair = np.flatnonzero((explained > tuning.least_explained) & good)
    chosen = np.sort(fair[np.argsort(-quality[fair], kind="stable")[: tuning.most_features]])
    unit = centred(moved[:, chosen], share)
    unit /= np.sqrt(share @ unit**2)
    duplicates = (((unit.T * share) @ unit) ** (2 * tuning.duplicate_power)).sum(axis=1)
    weight = quality[chosen] ** tuning.quality_power / duplicates
    return chosen, weight / max(weight.sum(), 1e-300)


def _response(reads_um: Floats, wear_um: Floats, share: Floats, grid_um: Floats, tuning: Tuning) -> Floats:
    """What a feature reads at each wear: a smooth rising curve, which goes on straight past the data."""
    known = reads_um == reads_um
    excess_um, wear_um, share = (reads_um - wear_um)[known], wear_um[known], share[known]
    held_um = np.clip(grid_um, wear_um.min(), wear_um.max())
    width_um = tuning.response_smoothing * np.ptp(wear_um) + grid_um[1]
    near = share * np.exp(-0.5 * ((held_um[:, None] - wear_um) / width_um) ** 2)
    bent_um = scipy.optimize.isotonic_regression(grid_um + near @ excess_um / near.sum(axis=1)).x
    return (1 - tuning.straightening) * bent_um + tuning.straightening * grid_um
