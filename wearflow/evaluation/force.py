"""The m2HMM paper's protocol: every method beside the counters, on tools that it did not train on.

Each measured tool is left out in turn; with many tools, a trial leaves out several. The halves train on half
of the tools, in seeded splits. Every cut first passes the reference of live use, and readings that cannot be
right are left out. A tool's error is that of the latest estimate against each reading's worst flute, and the
score is the mean over tools. The verdict is a two-sided paired t-test over the tools left out, on the
logarithm of each one's RMSE. The paper's own t-tests are over trials, which share tools, so their p-values
flatter.
"""

import bisect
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
from wearflow.force.channels import arranged
from wearflow.force.readings import screen_readings
from wearflow.force.recorded import as_recorded, relative_history
from wearflow.force.step import follow
from wearflow.hmm.interface import ToolHistory
from wearflow.hmm.paper import METHODS, PaperModel
from wearflow.hmm.paper.methods import parse_method

__all__ = ["Evaluation", "count_cuts", "evaluate"]

_COUNTERS = (COUNTER, MINUTE_COUNTER)
MAX_TRIALS = 20
"""In a split."""
_GROUPS = 5
"""With more tools than trials, they are left out in so many groups, since each trial trains anew."""
_HALVES_BUDGET_CUTS, _HALVES_BUDGET_TOOLS = 40_000, 120
"""Over all half splits. The paper's 20, of 6 tools with 320 cuts, just fit."""
_MIN_HALF_SPLITS = 3
_SWEEP_BUDGET_CUTS = 2_000
"""The paper's 6 × 320 cuts just fit. A larger dataset is swept only on the first tools left out."""
_SWEPT_VALUES = (1, 3, 5, 10, 13, 20)
_SWEEPS = (
    ("pshmco-windowed-printed", "window"),
    ("m2hmm-bh-windowed-printed", "window"),
    ("m2hmm-dh-windowed-printed", "window"),
    ("m2hmm-snph-windowed-printed", "window"),
    ("m2hmm-snph-windowed", "window"),
    ("m2hmm-snph", "r"),
)

_Splits = dict[str, list[tuple[str, ...]]]
"""The tools that each trial of a split leaves out."""
_Trial = Mapping[str, Score]
"""The scores of the tools that one trial left out."""


@dataclass(frozen=True)
class _Run:
    method: str
    split: str
    setting: tuple[str, int] | None = None


class _Trainer:
    """One trial's models. The paper's methods mostly differ only in how they weigh the same modes."""

    def __init__(
        self, histories: Sequence[ToolHistory], left_out: tuple[str, ...], columns: Sequence[str]
    ) -> None:
        self.left_out, self._columns = left_out, columns
        self.training = [history for history in histories if history.tool not in left_out]
        self._fitted: dict[tuple[bool, ...], model.ForceModel] = {}

    def trained(self, run: _Run) -> model.ForceModel:
        if run.method == model.DEFAULT_METHOD:
            return model.train(self.training)
        settings = parse_method(run.method, **dict([run.setting] if run.setting else []))
        if settings.modes_kind not in self._fitted:
            self._fitted[settings.modes_kind] = model.train(self.training, run.method, self._columns)
        fitted = self._fitted[settings.modes_kind]
        assert isinstance(fitted.hmm, PaperModel)
        return replace(fitted, method=run.method, hmm=replace(fitted.hmm, settings=settings))


def evaluate(
    histories: Sequence[ToolHistory],
    features: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    sweeps: bool = True,
    progress: Callable[[int, int], None] | None = None,
    limit_um: float | None = None,
    regressors: Mapping[str, Regressor] | None = None,
    halves: bool = True,
    life: bool = True,
) -> Evaluation:
    """`features` are the columns for the paper's methods. `progress` gets trials done, and their total.

    Remaining life is scored to `limit_um`: by default, a limit that most of the measured tools reach.
    `regressors` are scikit-learn's or like them, by the names to score them under; see `rivals.regress`.
    `halves` also trains on half of the tools, as the paper does. `life` also scores the remaining life, and
    the wear as readings correct it.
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
    swept = _swept_splits(measured, splits) if sweeps else {}
    settings = itertools.product(swept, _SWEEPS, _SWEPT_VALUES)
    runs += [_Run(method, split, (parameter, value)) for split, (method, parameter), value in settings]
    left_outs = {run: (swept if run.setting else splits)[run.split] for run in runs}

    trials: dict[_Run, list[_Trial]] = {run: [] for run in runs}
    problems: dict[_Run, str] = {}
    kept: dict[str, dict[str, Curve]] = {tool: {} for tool in measured}
    replays: dict[str, Replay] = {}
    replayed = _Run(model.DEFAULT_METHOD, LEAVE_ONE_OUT) if life else None
    trainers = ((split, _Trainer(histories, out, columns)) for split in splits for out in splits[split])
    work = (
        (run, trainer)
        for split, trainer in trainers
        for run in runs
        if run.split == split and trainer.left_out in left_outs[run]
    )
    total = sum(map(len, left_outs.values()))
    for done, (run, trainer) in enumerate(work, 1):
        left_out, training = trainer.left_out, trainer.training
        tested = [measured[tool] for tool in left_out]
        try:
            if run.method in (*counters, *regressors):
                known = [seen[history.tool] for history in training if len(history.reading_cuts)]
                curves = {tool: _rival(run.method, regressors, known, seen[tool]) for tool in left_out}
            else:
                trained = trainer.trained(run)
                if run == replayed:
                    replays |= {tool.tool: _replay(trained, training, tool) for tool in tested}
                    curves = {t.tool: curve_of(t.cuts, replays[t.tool].estimates) for t in tested}
                else:
                    curves = {tool.tool: _curve(trained, tool) for tool in tested}
        except InputError as error:
            problems.setdefault(run, f"without {', '.join(left_out)}: {error}")
        else:
            trials[run].append({tool: score_curve(measured[tool], curve) for tool, curve in curves.items()})
            if run.split == LEAVE_ONE_OUT and not run.setting:
                for tool, curve in curves.items():
                    kept[tool][run.method] = curve
        if progress:
            progress(done, total)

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
            SweepPoint(run.method, run.split, *run.setting, result.score, len(result.tools))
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


def _splits(measured: Mapping[str, ToolHistory], with_halves: bool) -> _Splits:
    tools = list(measured)
    folds = len(tools) if len(tools) <= MAX_TRIALS else _GROUPS
    splits = {LEAVE_ONE_OUT: [tuple(tools[fold::folds]) for fold in range(folds)]}
    if with_halves and len(tools) > 2:
        tested = math.ceil(len(tools) / 2)
        cuts = sum(len(history.cuts) for history in measured.values())
        affordable = min(_HALVES_BUDGET_CUTS // cuts, _HALVES_BUDGET_TOOLS // len(tools))
        wanted = min(max(affordable, _MIN_HALF_SPLITS), MAX_TRIALS, math.comb(len(tools), tested))
        draws, halves = random.Random(0), set[tuple[str, ...]]()
        while len(halves) < wanted:
            halves.add(tuple(sorted(draws.sample(tools, tested))))
        splits[HALVES] = sorted(halves)
    return splits


def _swept_splits(measured: Mapping[str, ToolHistory], splits: _Splits) -> _Splits:
    trials = splits[LEAVE_ONE_OUT]
    so_far = list(itertools.accumulate(sum(len(measured[tool].cuts) for tool in out) for out in trials))
    affordable = bisect.bisect_right(so_far, _SWEEP_BUDGET_CUTS)
    return splits if affordable == len(trials) else {LEAVE_ONE_OUT: trials[: max(affordable, 1)]}


def _with_times(history: ToolHistory) -> ToolHistory:
    """The features as measured, with each cut's own time and conditions in `observations()`."""
    return replace(relative_history(history, model.PAPER_REFERENCE_CUTS), features=history.features)


def _rival(
    method: str, regressors: Mapping[str, Regressor], known: list[ToolHistory], tool: ToolHistory
) -> Curve:
    if method in regressors:
        return regress(method, regressors[method], known, tool)
    return Curve(tool.cuts, count_cuts(known, tool.cuts) if method == COUNTER else count_minutes(known, tool))


def _replay(trained: model.ForceModel, training: list[ToolHistory], tool: ToolHistory) -> Replay:
    """Through the whole live step."""
    said = [(cut.estimate, cut.outlook) for cut in follow(trained, tool) if cut.estimate and cut.outlook]
    if len(said) < len(tool.cuts):
        raise InputError(f"the first cuts of {tool.tool} have none of the features that the model needs")
    estimates, outlooks = zip(*said, strict=True)
    return Replay(tool, training, estimates, outlooks, count_cuts(training, tool.cuts))


def _curve(trained: model.ForceModel, tool: ToolHistory) -> Curve:
    """The live step's wear. Its judging needs no model, so that part is done once for all the trials."""
    seen = relative_history(tool, trained.reference_cuts)
    if isinstance(trained.hmm, PaperModel):
        features = arranged(seen.features, seen.feature_names, trained.feature_names)
        return Curve(tool.cuts, *trained.hmm.follow(None, tool.cuts.tolist(), features)[1].T[:3])
    state, estimates = None, []
    for observation in seen.observations():
        state, estimate = model.step(trained, state, observation)
        estimates.append(estimate)
    return curve_of(tool.cuts, estimates)


def _result(run: _Run, trials: Mapping[_Run, list[_Trial]], tools: list[str]) -> MethodResult:
    def by_trial(of: _Run) -> list[Score]:
        if of.split == LEAVE_ONE_OUT:  # tools that were left out together are still compared one by one
            return [score for trial in trials[of] for score in trial.values()]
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
