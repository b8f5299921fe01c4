"""The m2HMM paper's protocol: every method beside the cut counter, on tools that it did not train on."""

import itertools
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.evaluation.force_scores import (
    COUNTER,
    HALVES,
    LEAVE_ONE_OUT,
    Curve,
    Evaluation,
    Failure,
    MethodResult,
    Score,
    SweepPoint,
    ToolCurves,
    curve_of,
    mean_score,
    paired_test,
    score_curve,
    scored_readings,
)
from wearflow.evaluation.life import Replay, common_limit_um, score_corrected, score_life
from wearflow.force import model
from wearflow.force.monitor import watch, without_faults
from wearflow.hmm.interface import Observation, ToolHistory
from wearflow.hmm.paper import METHODS
from wearflow.hmm.paper.methods import parse_method

__all__ = ["Evaluation", "count_cuts", "evaluate"]

MAX_TRIALS = 20
"""In a split. With more tools than this, several are left out at a time, each still once."""
_HALVES_BUDGET_CUTS = 40_000  # the paper's 20 half splits of 6 × 320 cuts just fit
_MIN_HALF_SPLITS = 3
_SWEPT_VALUES = (1, 3, 5, 10, 13, 20)
_SWEEPS = (
    ("pshmco-windowed-printed", "window"),
    ("m2hmm-bh-windowed-printed", "window"),
    ("m2hmm-dh-windowed-printed", "window"),
    ("m2hmm-snph-windowed-printed", "window"),
    ("m2hmm-snph-windowed", "window"),
    ("m2hmm-snph", "r"),
)

_Trial = Mapping[str, Score]
"""The scores of the tools that one trial left out."""


@dataclass(frozen=True)
class _Run:
    method: str
    split: str
    setting: tuple[str, int] | None = None


def evaluate(
    histories: Sequence[ToolHistory],
    features: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    sweeps: bool = True,
    progress: Callable[[int, int], None] | None = None,
    limit_um: float | None = None,
) -> Evaluation:
    """`features` are the columns for the paper's methods. `progress` gets trials done, and their total.

    Remaining life is scored to `limit_um`: by default, a limit that most of the measured tools reach.
    """
    if limit_um is not None and not 0 < limit_um < math.inf:
        raise InputError(f"the wear limit is {limit_um} µm; give a number above 0")
    measured = {history.tool: history for history in histories if scored_readings(history).any()}
    if len(measured) < 2:
        raise InputError(
            f"an evaluation needs wear readings of at least 2 tools, one to train on and one to test, and "
            f"this dataset has them for {len(measured)}; add readings to wear.csv"
        )
    columns = model.paper_columns(histories[0].feature_names, features)
    splits = _splits(measured)
    runs = [_Run(method, split) for split in splits for method in _method_order(methods)]
    if sweeps:
        swept = itertools.product(splits, _SWEEPS, _SWEPT_VALUES)
        runs += [_Run(method, split, (parameter, value)) for split, (method, parameter), value in swept]
    observations = {tool: _screened(history) for tool, history in measured.items()}

    trials: dict[_Run, list[_Trial]] = {run: [] for run in runs}
    problems: dict[_Run, str] = {}
    kept: dict[str, dict[str, Curve]] = {tool: {} for tool in measured}
    replays: dict[str, Replay] = {}
    replayed = _Run(model.DEFAULT_METHOD, LEAVE_ONE_OUT)
    work = [(run, left_out) for run in runs for left_out in splits[run.split]]
    for done, (run, left_out) in enumerate(work, 1):
        training = [history for history in histories if history.tool not in left_out]
        try:
            if run == replayed:
                trained = model.train(training)
                for tool in left_out:
                    replays[tool] = _replay(trained, training, measured[tool], observations[tool])
                curves = {tool: curve_of(measured[tool].cuts, replays[tool].estimates) for tool in left_out}
            else:
                curves = _curves(run, training, {tool: observations[tool] for tool in left_out}, columns)
        except InputError as error:
            problems.setdefault(run, f"without {', '.join(left_out)}: {error}")
        else:
            trials[run].append({tool: score_curve(measured[tool], curve) for tool, curve in curves.items()})
            if run.split == LEAVE_ONE_OUT and not run.setting:
                for tool, curve in curves.items():
                    kept[tool][run.method] = curve
        if progress:
            progress(done, len(work))

    whole = {run: scores for run, scores in trials.items() if run not in problems}
    for run in problems:
        if run.split == LEAVE_ONE_OUT and not run.setting:
            for curves in kept.values():
                curves.pop(run.method, None)
    results = {run: _result(run, whole, list(measured)) for run in whole}
    lived = [replays[tool] for tool in measured] if replayed in whole else []
    return Evaluation(
        paper_columns=columns,
        results=tuple(result for run, result in results.items() if not run.setting),
        sweeps=tuple(
            SweepPoint(run.method, run.split, *run.setting, result.score)
            for run, result in results.items()
            if run.setting
        ),
        failures=tuple(
            Failure(run.method, run.split, why) for run, why in problems.items() if not run.setting
        ),
        tools=tuple(ToolCurves(tool, h.reading_cuts, h.worst_um, kept[tool]) for tool, h in measured.items()),
        life=score_life(lived, limit_um or common_limit_um(list(measured.values()))) if lived else None,
        corrected=score_corrected(lived) if lived else (),
    )


def count_cuts(training: Sequence[ToolHistory], cuts: NDArray[np.int64]) -> NDArray[np.float64]:
    """The counter: the training tools' mean wear at these cut numbers.

    A tool's wear runs straight from 0 at cut 0 through its readings, and stays at the last of them.
    """
    lines = []
    for history in training:
        if len(history.reading_cuts):
            start = [0] if history.reading_cuts[0] > 0 else []
            lines.append(np.interp(cuts, np.r_[start, history.reading_cuts], np.r_[start, history.worst_um]))
    return np.mean(lines, axis=0)


def _method_order(methods: Sequence[str] | None) -> list[str]:
    asked = list(methods or (model.DEFAULT_METHOD, *METHODS))
    others = [parse_method(name).name for name in asked if name not in (model.DEFAULT_METHOD, COUNTER)]
    first = [model.DEFAULT_METHOD] if model.DEFAULT_METHOD in asked else []
    return [*first, COUNTER, *dict.fromkeys(others)]


def _splits(measured: Mapping[str, ToolHistory]) -> dict[str, list[tuple[str, ...]]]:
    """The tools that each trial leaves out."""
    tools = list(measured)
    folds = min(len(tools), MAX_TRIALS)
    splits = {LEAVE_ONE_OUT: [tuple(tools[fold::folds]) for fold in range(folds)]}
    if len(tools) > 2:
        tested = math.ceil(len(tools) / 2)
        affordable = _HALVES_BUDGET_CUTS // sum(len(history.cuts) for history in measured.values())
        wanted = min(max(affordable, _MIN_HALF_SPLITS), MAX_TRIALS, math.comb(len(tools), tested))
        draws, halves = random.Random(0), set[tuple[str, ...]]()
        while len(halves) < wanted:
            halves.add(tuple(sorted(draws.sample(tools, tested))))
        splits[HALVES] = sorted(halves)
    return splits


def _screened(history: ToolHistory) -> list[Observation]:
    """The tool's cuts as live use gives them to a model: without the channels found faulty."""
    state, screened = None, []
    for observation in history.observations():
        state, health = watch(state, observation)
        screened.append(without_faults(observation, health))
    return screened


def _replay(
    trained: model.ForceModel, training: list[ToolHistory], history: ToolHistory, seen: list[Observation]
) -> Replay:
    state, estimates, outlooks = None, [], []
    for observation in seen:
        state, estimate = model.step(trained, state, observation)
        estimates.append(estimate)
        outlooks.append(model.outlook(trained, state, observation))
    return Replay(history, training, estimates, outlooks, count_cuts(training, history.cuts))


def _curves(
    run: _Run, training: list[ToolHistory], tested: Mapping[str, list[Observation]], columns: tuple[str, ...]
) -> dict[str, Curve]:
    cuts = {tool: np.array([seen.cut for seen in observations]) for tool, observations in tested.items()}
    if run.method == COUNTER:
        return {tool: Curve(cuts[tool], count_cuts(training, cuts[tool])) for tool in tested}
    features = None if run.method == model.DEFAULT_METHOD else columns
    trained = model.train(training, run.method, features, **dict([run.setting] if run.setting else []))
    curves = {}
    for tool, observations in tested.items():
        state, estimates = None, []
        for observation in observations:
            state, estimate = model.step(trained, state, observation)
            estimates.append(estimate)
        curves[tool] = curve_of(cuts[tool], estimates)
    return curves


def _result(run: _Run, trials: Mapping[_Run, list[_Trial]], tools: list[str]) -> MethodResult:
    def by_trial(of: _Run) -> list[Score]:
        return [mean_score(trial.values()) for trial in trials[of]]

    left_out = {tool: [trial[tool] for trial in trials[run] if tool in trial] for tool in tools}
    by_tool = {tool: mean_score(scores) for tool, scores in left_out.items() if scores}
    soft = run.method.replace("-hard", "")
    rivals = [] if run.setting or run.method == COUNTER else [COUNTER, "pshmco", "m2hmm-snph", soft]
    tests = {
        rival: paired_test(by_trial(run), by_trial(_Run(rival, run.split)))
        for rival in rivals
        if rival != run.method and _Run(rival, run.split) in trials
    }
    return MethodResult(run.method, run.split, len(trials[run]), mean_score(by_tool.values()), by_tool, tests)
