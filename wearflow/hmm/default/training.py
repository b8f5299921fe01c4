"""Fits the default model, then leaves training tools out to learn how to weigh its modes of evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

import numpy as np

from wearflow.errors import InputError
from wearflow.hmm.arrays import Floats
from wearflow.hmm.default.calibration import Calibration, Trial, calibrate
from wearflow.hmm.default.chain import COUNTER, LAW, Worn, fit_chains, fit_power_law
from wearflow.hmm.default.curves import WearCurve, wear_curve
from wearflow.hmm.default.forest import fit_forest
from wearflow.hmm.default.index import HealthIndex
from wearflow.hmm.default.model import DefaultModel
from wearflow.hmm.default.readings import READINGS, Cuts, Reader, Trees, tree_inputs
from wearflow.hmm.default.selection import fit_index
from wearflow.hmm.default.survey import TrainingTool, chance_of_a_trend, survey
from wearflow.hmm.default.tuning import Tuning
from wearflow.hmm.default.work import Pace, fit_pace
from wearflow.hmm.interface import ToolHistory

TUNING = Tuning()
_UNCALIBRATED = Calibration(0.0, 1.0, np.full(READINGS, 1 / READINGS), 0.0, 0.0)
_MOST_CONDITIONS = 64


@dataclass(frozen=True)
class _Shared:
    """What all folds of one training have in common."""

    features: tuple[str, ...]
    conditions: tuple[str, ...]
    reference_cuts: int
    cut_s: float | None
    smoothing: float
    tuning: Tuning


def reference_cuts(histories: Sequence[ToolHistory], tuning: Tuning = TUNING) -> int:
    """How many of a tool's first cuts should make its reference."""
    fewest, most = tuning.reference_cuts
    return min(max(math.ceil(tuning.reference_lives * _typical_cuts(histories)), fewest), most)


def train(
    histories: Sequence[ToolHistory], features: Sequence[str] | None = None, tuning: Tuning = TUNING
) -> DefaultModel:
    """`histories` are relative to their first `reference_cuts`. The model chooses among `features`."""
    shared = _shared(histories, features, tuning)
    tools = [
        survey(
            _with_a_cut(history), shared.features, shared.conditions, shared.cut_s, shared.smoothing, tuning
        )
        for history in histories
        if len(history.cuts) or wear_curve(history)
    ]
    measured = [tool for tool in tools if tool.curve]
    if not measured:
        raise InputError(
            "no tool has a wear reading, so there is nothing to learn from; "
            "add at least one reading, taken after a cut, to wear.csv"
        )
    model = _fit(tools, shared)
    folds = min(len(measured), tuning.most_folds) if len(measured) > 1 else 0
    quicker = replace(shared, tuning=tuning.model_copy(update={"trees": (tuning.trees + 1) // 2}))
    trials = []
    for fold in range(folds):
        left_out = measured[fold::folds]
        inner = _fit([tool for tool in tools if tool not in left_out], quicker)
        trials += [_trial(inner, tool, tool.curve, shared) for tool in left_out if tool.curve]
    chance = chance_of_a_trend(tools) if model.reader else 0.0
    return replace(model, calibration=calibrate(trials, chance, model.chains.top_um, tuning))


def _typical_cuts(histories: Sequence[ToolHistory]) -> float:
    return median([len(history.cuts) for history in histories if len(history.cuts) > 1] or [1])


def _shared(histories: Sequence[ToolHistory], features: Sequence[str] | None, tuning: Tuning) -> _Shared:
    known = histories[0].feature_names if histories else ()
    names = known if features is None else tuple(dict.fromkeys(features))
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"the data has no feature {unknown[0]!r}; choose from {', '.join(known)}")
    seen = [list(_with_a_cut(history).observations()) for history in histories]
    conditions = sorted({name for cuts in seen for cut in cuts for name in cut.conditions})
    times_s = [[cut.cutting_s for cut in cuts if cut.cutting_s is not None] for cuts in seen]
    cut_s = fmean([fmean(own) for own in times_s if own] or [0.0])
    return _Shared(
        names,
        tuple(conditions[:_MOST_CONDITIONS]),
        reference_cuts(histories, tuning),
        cut_s if cut_s > 1e-9 else None,
        min(1 / (tuning.smoothing_lives * _typical_cuts(histories)), 1.0),
        tuning,
    )


def _with_a_cut(history: ToolHistory) -> ToolHistory:
    """A tool with readings and no recorded cut still shows wear against cuts."""
    if len(history.cuts):
        return history
    blank = np.full((1, len(history.feature_names)), np.nan)
    return replace(history, cuts=np.ones(1, np.int64), features=blank, relative=())


def _fit(tools: Sequence[TrainingTool], shared: _Shared) -> DefaultModel:
    tuning, measured = shared.tuning, [(tool, tool.curve) for tool in tools if tool.curve]
    law = fit_power_law([_worn(tool, curve, tool.effort.cumsum()) for tool, curve in measured], tuning)
    pace = fit_pace(
        shared.conditions, [tool.conditions for tool, _ in measured], law.levels / law.power, tuning
    )
    works = [_work(pace, tool, shared)[0] for tool, _ in measured]
    chains = fit_chains([_worn(*pair, work) for pair, work in zip(measured, works, strict=True)], tuning)
    model = DefaultModel(
        tuning, shared.reference_cuts, shared.cut_s, shared.smoothing, pace, chains, None, _UNCALIBRATED
    )
    counted_um = [_start_um(model, tool, work) for (tool, _), work in zip(measured, works, strict=True)]
    grid_um = np.linspace(0.0, chains.top_um, tuning.states)
    index = fit_index(shared.features, tools, np.array(counted_um), grid_um, tuning)
    if index is None:
        return model

    rows = []
    for tool, curve in measured:
        cuts = _cuts(model, index, tool, shared)
        law_um, wear_um = chains.at(cuts.work)[:, LAW], curve.at(tool.cuts[tool.rows])
        inputs = tree_inputs(index, cuts, law_um)
        read = np.isfinite(cuts.smoothed).any(axis=1)
        rest_um, share = (
            wear_um - tuning.law_in_trees * law_um,
            np.full(len(tool.rows), 1 / max(read.sum(), 1)),
        )
        rows.append([part[read] for part in (*inputs, rest_um, share)])
    levels, changes, rest_um, share = map(np.concatenate, zip(*rows, strict=True))
    trees = Trees(
        fit_forest(levels, rest_um, share, tuning),
        fit_forest(changes, rest_um, share, tuning),
    )
    return replace(model, reader=Reader(index, trees))


def _work(pace: Pace, tool: TrainingTool, shared: _Shared) -> tuple[Floats, Floats]:
    """The work done by the end of each cut, and each cut's conditions as the model takes them."""
    columns = [shared.conditions.index(name) for name in pace.names]
    conditions = pace.held(tool.conditions[:, columns], shared.tuning)
    return np.cumsum(tool.effort * pace.of(conditions)), conditions


def _worn(tool: TrainingTool, curve: WearCurve, work: Floats) -> Worn:
    """Cuts after the last recorded one are taken to be like those before."""
    cuts, work = np.r_[0.0, tool.cuts], np.r_[0.0, work + 1e-6 * tool.cuts]
    if curve.life_cuts > cuts[-1]:
        later = np.linspace(cuts[-1], curve.life_cuts, len(cuts))[1:]
        cuts, work = np.r_[cuts, later], np.r_[work, later * work[-1] / max(cuts[-1], 1.0)]
    return Worn(curve, cuts, work)


def _start_um(model: DefaultModel, tool: TrainingTool, work: Floats) -> float:
    return min(float(model.chains.at(work[tool.first])[:, COUNTER].mean()), model.chains.top_um)


def _cuts(model: DefaultModel, index: HealthIndex, tool: TrainingTool, shared: _Shared) -> Cuts:
    work, conditions = _work(model.pace, tool, shared)
    columns, each = [shared.features.index(name) for name in index.names], np.ones(len(tool.rows))
    unseen_lives = work[0] * (1 - 1 / max(tool.cuts[0], 1)) / model.chains.life
    start_um = _start_um(model, tool, work)
    return Cuts(
        work[tool.rows],
        conditions[tool.rows],
        tool.features.take(columns, axis=1),
        tool.smoothed.take(columns, axis=1),
        index.start(
            tool.references.take(columns, axis=1), start_um * each, unseen_lives * each, shared.tuning
        ),
        tool.learning[tool.rows] * each,
    )


def _trial(model: DefaultModel, tool: TrainingTool, curve: WearCurve, shared: _Shared) -> Trial:
    readings_um, familiarity = np.full((len(tool.rows), READINGS), np.nan), np.ones(len(tool.rows))
    if model.reader:
        cuts = _cuts(model, model.reader.index, tool, shared)
        _, filtered_um, seen = model.filter(model.new_banks(), model.reader, cuts)
        readings_um = np.where(np.maximum.accumulate(seen) > 0, filtered_um, np.nan)
        familiarity = cuts.start.familiarity
    work, numbers = _work(model.pace, tool, shared)[0][tool.rows], tool.cuts[tool.rows]
    counter_um, law_um = np.minimum(model.chains.at(work)[:, [COUNTER, LAW]], model.chains.top_um).T
    return Trial(
        counter_um,
        law_um,
        readings_um,
        familiarity,
        curve.at(numbers),
        curve.doubt_um(numbers),
        model.chains.top_um,
    )
