"""The m2HMM paper's protocol: every method beside the counters, on tools that it did not train on."""

import itertools
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from wearflow.errors import InputError
from wearflow.evaluation.force_scores import (
    COUNTER,
    HALVES,
    LEAVE_ONE_OUT,
    MINUTE_COUNTER,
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
from wearflow.evaluation.rivals import Regressor, count_cuts, count_minutes, regress, timed
from wearflow.force import model
from wearflow.force.readings import screen_readings
from wearflow.force.recorded import as_recorded, relative_history
from wearflow.force.step import follow
from wearflow.hmm.interface import Estimate, ToolHistory
from wearflow.hmm.paper import METHODS
from wearflow.hmm.paper.methods import parse_method

__all__ = ["Evaluation", "count_cuts", "evaluate"]

_COUNTERS = (COUNTER, MINUTE_COUNTER)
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
    regressors: Mapping[str, Regressor] | None = None,
    halves: bool = True,
) -> Evaluation:
    """`features` are the columns for the paper's methods. `progress` gets trials done, and their total.

    Remaining life is scored to `limit_um`: by default, a limit that most of the measured tools reach.
    `regressors` are scikit-learn's or like them, by the names to score them under; see `rivals.regress`.
    `halves` also trains on half of the tools, as the paper does.
    """
    if limit_um is not None and not 0 < limit_um < math.inf:
        raise InputError(f"the wear limit is {limit_um} µm; give a number above 0")
    histories, suspects = screen_readings([as_recorded(history) for history in histories])
    measured = {history.tool: history for history in histories if scored_readings(history).any()}
    if len(measured) < 2:
        raise InputError(
            f"an evaluation needs wear readings of at least 2 tools, one to train on and one to test, and "
            f"this dataset has them for {len(measured)}; add readings to wear.csv"
        )
    columns = model.paper_columns(histories[0].feature_names, features)
    splits = _splits(measured, halves)
    seen = {history.tool: _with_times(history) for history in histories}
    counters = _COUNTERS[: 1 + all(timed(seen[t.tool]) for t in histories if len(t.reading_cuts))]
    regressors = dict(regressors or {})
    runs = [
        _Run(method, split) for split in splits for method in _method_order(methods, counters, regressors)
    ]
    if sweeps:
        swept = itertools.product(splits, _SWEEPS, _SWEPT_VALUES)
        runs += [_Run(method, split, (parameter, value)) for split, (method, parameter), value in swept]

    trials: dict[_Run, list[_Trial]] = {run: [] for run in runs}
    problems: dict[_Run, str] = {}
    kept: dict[str, dict[str, Curve]] = {tool: {} for tool in measured}
    replays: dict[str, Replay] = {}
    replayed = _Run(model.DEFAULT_METHOD, LEAVE_ONE_OUT)
    work = [(run, left_out) for run in runs for left_out in splits[run.split]]
    for done, (run, left_out) in enumerate(work, 1):
        training = [history for history in histories if history.tool not in left_out]
        tested = [measured[tool] for tool in left_out]
        try:
            if run.method in (*counters, *regressors):
                known = [seen[history.tool] for history in training if len(history.reading_cuts)]
                curves = {tool: _rival(run.method, regressors, known, seen[tool]) for tool in left_out}
            else:
                trained = _trained(run, training, columns)
                if run == replayed:
                    replays |= {tool.tool: _replay(trained, training, tool) for tool in tested}
                    estimates = [replays[tool].estimates for tool in left_out]
                else:
                    estimates = [_estimates(trained, tool) for tool in tested]
                curves = {t.tool: curve_of(t.cuts, said) for t, said in zip(tested, estimates, strict=True)}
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
        regressors=tuple(regressors),
        suspects=tuple(suspects),
    )


def _method_order(
    methods: Sequence[str] | None, counters: Sequence[str], regressors: Mapping[str, Regressor]
) -> list[str]:
    asked = list(methods or (model.DEFAULT_METHOD, *METHODS))
    ours = (model.DEFAULT_METHOD, *_COUNTERS)
    others = [parse_method(name).name for name in asked if name not in ours]
    for name, regressor in regressors.items():
        if not isinstance(name, str) or name in (*ours, *METHODS, *others) or "-hard" in name:
            raise InputError(f"a regressor cannot be named {name!r}; give it a name that no method has")
        if isinstance(regressor, type) or not all(hasattr(regressor, call) for call in ("fit", "predict")):
            raise InputError(
                f"{name!r} is no regressor; give an object with fit and predict, such as Ridge()"
            )
    first = [model.DEFAULT_METHOD] if model.DEFAULT_METHOD in asked else []
    return [*first, *counters, *regressors, *dict.fromkeys(others)]


def _splits(measured: Mapping[str, ToolHistory], with_halves: bool) -> dict[str, list[tuple[str, ...]]]:
    """The tools that each trial leaves out."""
    tools = list(measured)
    folds = min(len(tools), MAX_TRIALS)
    splits = {LEAVE_ONE_OUT: [tuple(tools[fold::folds]) for fold in range(folds)]}
    if with_halves and len(tools) > 2:
        tested = math.ceil(len(tools) / 2)
        affordable = _HALVES_BUDGET_CUTS // sum(len(history.cuts) for history in measured.values())
        wanted = min(max(affordable, _MIN_HALF_SPLITS), MAX_TRIALS, math.comb(len(tools), tested))
        draws, halves = random.Random(0), set[tuple[str, ...]]()
        while len(halves) < wanted:
            halves.add(tuple(sorted(draws.sample(tools, tested))))
        splits[HALVES] = sorted(halves)
    return splits


def _with_times(history: ToolHistory) -> ToolHistory:
    """The features as measured, with each cut's own time and conditions in `observations()`."""
    return replace(relative_history(history, model.PAPER_REFERENCE_CUTS), features=history.features)


def _rival(
    method: str, regressors: Mapping[str, Regressor], known: list[ToolHistory], tool: ToolHistory
) -> Curve:
    if method in regressors:
        return regress(method, regressors[method], known, tool)
    return Curve(tool.cuts, count_cuts(known, tool.cuts) if method == COUNTER else count_minutes(known, tool))


def _trained(run: _Run, training: list[ToolHistory], columns: tuple[str, ...]) -> model.ForceModel:
    features = None if run.method == model.DEFAULT_METHOD else columns
    return model.train(training, run.method, features, **dict([run.setting] if run.setting else []))


def _replay(trained: model.ForceModel, training: list[ToolHistory], tool: ToolHistory) -> Replay:
    """Through the whole live step."""
    said = [(cut.estimate, cut.outlook) for cut in follow(trained, tool) if cut.estimate and cut.outlook]
    if len(said) < len(tool.cuts):
        raise InputError(f"the first cuts of {tool.tool} have none of the features that the model needs")
    estimates, outlooks = zip(*said, strict=True)
    return Replay(tool, training, estimates, outlooks, count_cuts(training, tool.cuts))


def _estimates(trained: model.ForceModel, tool: ToolHistory) -> list[Estimate]:
    """The live step's wear. Its judging needs no model, so that part is done once for all the trials."""
    state, estimates = None, []
    for observation in relative_history(tool, trained.reference_cuts).observations():
        state, estimate = model.step(trained, state, observation)
        estimates.append(estimate)
    return estimates


def _result(run: _Run, trials: Mapping[_Run, list[_Trial]], tools: list[str]) -> MethodResult:
    def by_trial(of: _Run) -> list[Score]:
        return [mean_score(trial.values()) for trial in trials[of]]

    left_out = {tool: [trial[tool] for trial in trials[run] if tool in trial] for tool in tools}
    by_tool = {tool: mean_score(scores) for tool, scores in left_out.items() if scores}
    soft = run.method.replace("-hard", "")
    rivals = [] if run.setting or run.method in _COUNTERS else [*_COUNTERS, "pshmco", "m2hmm-snph", soft]
    tests = {
        rival: paired_test(by_trial(run), by_trial(_Run(rival, run.split)))
        for rival in rivals
        if rival != run.method and _Run(rival, run.split) in trials
    }
    return MethodResult(run.method, run.split, len(trials[run]), mean_score(by_tool.values()), by_tool, tests)
