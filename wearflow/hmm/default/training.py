"""Fits the default model, then leaves training tools out to learn how far it can be trusted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wearflow.errors import InputError
from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.calibration import Calibration, Trial, calibrate
from wearflow.hmm.default.chain import fit_chains
from wearflow.hmm.default.columns import spread_rows
from wearflow.hmm.default.curves import WearCurve, wear_curve
from wearflow.hmm.default.model import DefaultModel
from wearflow.hmm.default.pace import fit_pace
from wearflow.hmm.default.scale import fit_scale
from wearflow.hmm.default.selection import fit_index
from wearflow.hmm.default.survey import Survey, take_survey
from wearflow.hmm.interface import ToolHistory

MOST_FOLDS = 6
TRIAL_CUTS = 60
"""A tool left out is followed over its first cuts and this many more, spread over its life."""


def train(histories: Sequence[ToolHistory], features: Sequence[str] | None = None) -> DefaultModel:
    """`features` restricts the candidates; the model chooses among them."""
    curves = [curve for history in histories if (curve := wear_curve(history)) is not None]
    if not curves:
        raise InputError(
            "no tool has a wear reading, so there is nothing to learn from; "
            "add at least one reading, taken after a cut, to wear.csv"
        )
    known = histories[0].feature_names
    names = known if features is None else tuple(dict.fromkeys(features))
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"the data has no feature {unknown[0]!r}; choose from {', '.join(known)}")

    survey = take_survey(histories, names)
    model = _fit(curves, survey)
    folds = min(len(curves), MOST_FOLDS) if len(curves) > 1 else 0
    trials = []
    for fold in range(folds):
        left_out = curves[fold::folds]
        kept = [curve for i, curve in enumerate(curves) if i % folds != fold]
        inner = _fit(kept, survey.without({curve.history.tool for curve in left_out}))
        trials += [_trial(inner, curve) for curve in left_out if len(curve.history.cuts)]
    chance = survey.chance_of_a_trend() if model.feature_names else 0.0
    return replace(model, calibration=calibrate(trials, chance, model.chains.grid_um[-1]))


def _fit(curves: Sequence[WearCurve], survey: Survey) -> DefaultModel:
    """Uncalibrated: it trusts the signals fully."""
    pace = fit_pace(curves)
    chains = fit_chains(curves, pace)

    def counted_um(curve: WearCurve, cuts: Floats) -> Floats:
        return np.array([chains.counted_um(clock) for clock in cuts * pace.of(curve.history.conditions)[0]])

    index = fit_index(survey, curves, counted_um, chains.grid_um)
    scale = fit_scale(index, [curve.history for curve in curves])
    return DefaultModel(chains, pace, index, scale, Calibration(1.0, 0.0, 0.0))


def _trial(model: DefaultModel, curve: WearCurve) -> Trial:
    history = curve.history
    scored = spread_rows(len(history.cuts), TRIAL_CUTS)
    rows = np.union1d(scored, np.arange(min(model.index.first_cuts, len(history.cuts))))
    thinned = replace(history, cuts=history.cuts[rows], features=history.features[rows])
    state, estimates_um = None, []
    for observation in thinned.observations():
        state, estimate = model.step(state, observation)
        estimates_um.append((estimate.wear_um, model.chains.counted_um(state.clock)))
    filtered_um, counted_um = np.array(estimates_um)[np.isin(rows, scored)].T
    cuts = history.cuts[scored].astype(np.float64)
    return Trial(filtered_um, counted_um, curve.at(cuts), curve.doubt_um(cuts))
