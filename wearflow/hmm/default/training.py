"""Fits the default model, then leaves training tools out to learn how far it can be trusted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wearflow.errors import InputError
from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.chain import fit_chains
from wearflow.hmm.default.curves import WearCurve, wear_curve
from wearflow.hmm.default.model import Calibration, DefaultModel
from wearflow.hmm.default.pace import fit_pace
from wearflow.hmm.default.selection import fit_index, spread_rows
from wearflow.hmm.interface import ToolHistory

MOST_FOLDS = 6
TRIAL_CUTS = 60
T0 = 0.7
TK = 1.0


def train(histories: Sequence[ToolHistory], features: Sequence[str] | None = None) -> DefaultModel:
    """`features` restricts the candidates; the model chooses among them."""
    maybe = [wear_curve(history) for history in histories]
    curves = [curve for curve in maybe if curve is not None]
    if not curves:
        raise InputError(
            "no tool has a wear reading, so there is nothing to learn from; "
            "add at least one reading, taken after a cut, to wear.csv"
        )
    unread = [history for history, curve in zip(histories, maybe, strict=True) if curve is None]
    known = histories[0].feature_names
    names = known if features is None else tuple(dict.fromkeys(features))
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"the data has no feature {unknown[0]!r}; choose from {', '.join(known)}")

    model = _fit(curves, unread, names)
    folds = min(len(curves), MOST_FOLDS) if len(curves) > 1 else 0
    trials = []
    for fold in range(folds):
        inner = _fit([curve for i, curve in enumerate(curves) if i % folds != fold], unread, names)
        trials += [_trial(inner, curve) for curve in curves[fold::folds]]
    return replace(model, calibration=_calibrate(model, trials))


def _fit(curves: Sequence[WearCurve], unread: Sequence[ToolHistory], names: Sequence[str]) -> DefaultModel:
    pace = fit_pace(curves)
    chains = fit_chains(curves, pace)
    index = fit_index(curves, unread, names, chains.grid_um)
    return DefaultModel(chains, pace, index, Calibration(1.0 if index.names else 0.0, 0.0, 0.0))


def _trial(model: DefaultModel, curve: WearCurve) -> Floats:
    history = curve.history
    scored = spread_rows(len(history.cuts), TRIAL_CUTS)
    rows = np.union1d(scored, np.arange(min(model.index.first_cuts, len(history.cuts))))
    state, estimates = None, []
    for observation in replace(
        history, cuts=history.cuts[rows], features=history.features[rows]
    ).observations():
        state, estimate = model.step(state, observation)
        estimates.append((estimate.wear_um, model.chains.counted_um(state["clock"])))
    cuts = history.cuts[scored].astype(float)
    return np.vstack(
        [np.reshape(estimates, (-1, 2))[np.isin(rows, scored)].T, curve.at(cuts), curve.doubt_um(cuts)]
    )


def _calibrate(model: DefaultModel, trials: Sequence[Floats]) -> Calibration:
    trials = [trial for trial in trials if trial.size]
    sighted = bool(model.index.names)
    if not trials:
        return Calibration(T0 * sighted, 0.5, 0.6)
    tools = len(trials)
    filtered, counted, true, doubt = np.hstack(trials)
    share = np.concatenate([np.full(t.shape[1], 1 / t.shape[1] / tools) for t in trials])
    offered = filtered - counted
    best = np.clip(share @ (offered * (true - counted)) / (share @ offered**2 + 1e-9), 0, 1)
    trust = float((tools * best + TK * T0) / (tools + TK)) * sighted

    def width(wear_um: Floats) -> float:
        errors = np.hypot(wear_um - true, 1.645 * doubt) / model.error_scale_um(wear_um)
        seen = np.quantile(errors, 0.9, weights=share, method="inverted_cdf")
        return float(np.sqrt((tools * seen**2 + 0.3**2) / tools))

    return Calibration(trust, width(counted + trust * offered), width(counted))
