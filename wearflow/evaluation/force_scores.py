"""What an evaluation of force methods finds, and how curves become scores."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ttest_rel

from wearflow.force.readings import SuspectReading
from wearflow.hmm.interface import Estimate, ToolHistory

COUNTER = "counter"
MINUTE_COUNTER = "counter-minutes"
LEAVE_ONE_OUT = "leave-one-out"
HALVES = "halves"
Outcome = Literal["beats", "leads", "ties", "trails", "loses"]

CHANCE = 0.05
"""A lead counts as more than chance below this p."""

_RUN_IN_CUTS = 19  # the paper scores from cut 20, where every window is full
_MIN_CUTS_FOR_RUN_IN = 100


@dataclass(frozen=True, eq=False)
class Curve:
    """One method's estimates for a tool that it did not train on. The counter has no interval."""

    cuts: NDArray[np.int64]
    wear_um: NDArray[np.float64]
    wear_low_um: NDArray[np.float64] | None = None
    wear_high_um: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class ToolCurves:
    """A tool's readings, of its worst flute, and each method's leave-one-out curve."""

    tool: str
    reading_cuts: NDArray[np.int64]
    readings_um: NDArray[np.float64]
    curves: Mapping[str, Curve]


@dataclass(frozen=True)
class Score:
    rmse_um: float
    mse_um2: float
    mre: float | None
    """The mean of |error| / reading, over readings above zero."""
    coverage: float | None
    """The share of readings inside the 90% interval."""
    width_um: float | None


@dataclass(frozen=True)
class PairedTest:
    """Two-sided t-tests over trials. None where the differences do not vary, so that there is no test."""

    p_mse: float | None
    p_mre: float | None


@dataclass(frozen=True)
class Comparison:
    """One method against a counter, on tools left out in turn."""

    method: str
    rival: str
    rmse_um: float
    rival_rmse_um: float
    wins: int
    """The tools on which the method has the smaller error."""
    tools: int
    p: float | None
    """Two-sided, of a paired t-test on the logarithm of each tool's RMSE. None where there is no test."""
    outcome: Outcome
    """`beats` and `loses` are more than chance; `leads` and `trails` may be chance."""


@dataclass(frozen=True)
class MethodResult:
    method: str
    split: str
    trials: int
    score: Score
    """The mean over tools."""
    tools: Mapping[str, Score]
    """Each tool's mean over the trials that left it out."""
    tests: Mapping[str, PairedTest]
    """By the method tested against."""


@dataclass(frozen=True)
class SweepPoint:
    method: str
    split: str
    parameter: str
    value: int
    score: Score
    tools: int
    """How many were scored, which in a large dataset is not all."""


@dataclass(frozen=True)
class Failure:
    """A method that could not be trained in some trial, and so has no score on that split."""

    method: str
    split: str
    problem: str


@dataclass(frozen=True, eq=False)
class ToolLife:
    """A left-out tool that reached the limit after `life_cuts`, and the cuts said to be left at each cut."""

    tool: str
    life_cuts: float
    cuts: NDArray[np.int64]
    remaining: NDArray[np.float64]
    """Shape (cuts, 3): the default's estimate, low and high."""
    counter_remaining: NDArray[np.float64]


@dataclass(frozen=True)
class LifeResult:
    method: str
    error_cuts: float
    """Of the remaining life: the mean absolute error up to the limit, then the mean over tools."""
    coverage: float | None
    life_used: float
    """The mean share of life used, when tools are changed at `change_um` or `change_cuts`."""
    passed_limit: int
    """The tools that are then changed too late."""


@dataclass(frozen=True)
class LifeEvaluation:
    limit_um: float
    results: tuple[LifeResult, ...]
    """The default, then the counter. Empty if no tool reached the limit."""
    tools: tuple[ToolLife, ...]
    change_um: float | None
    """The estimate at which the default changes a tool."""
    change_cuts: int | None
    """The count at which the counter does."""


@dataclass(frozen=True)
class CorrectedResult:
    """A method that is given a noisy reading about every sixth of a life."""

    method: str
    noise_um: float
    score: Score
    tools: Mapping[str, Score]


@dataclass(frozen=True)
class Evaluation:
    paper_columns: tuple[str, ...]
    """What the paper's methods were given. The default picks its own columns."""
    results: tuple[MethodResult, ...]
    """By split, leave-one-out first; in each, the default, the counters, then the others."""
    sweeps: tuple[SweepPoint, ...]
    failures: tuple[Failure, ...]
    tools: tuple[ToolCurves, ...]
    life: LifeEvaluation | None
    """None, and `corrected` is empty, unless the default method has a leave-one-out score."""
    corrected: tuple[CorrectedResult, ...]
    regressors: tuple[str, ...] = ()
    """The methods that are a researcher's own."""
    suspects: tuple[SuspectReading, ...] = ()
    """Readings that were neither trained on nor scored."""

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        """Each method with a leave-one-out score against each counter."""
        results = [result for result in self.results if result.split == LEAVE_ONE_OUT]
        counters = [result for result in results if result.method in (COUNTER, MINUTE_COUNTER)]
        return tuple(compare(ours, theirs) for ours in results if ours not in counters for theirs in counters)


def compare(ours: MethodResult, theirs: MethodResult) -> Comparison:
    """A tool is one observation, since its cuts' errors run together. Ratios keep one from deciding."""
    pairs = [(score.rmse_um, theirs.tools[tool].rmse_um) for tool, score in ours.tools.items()]
    p = _p_value([(math.log1p(own), math.log1p(other)) for own, other in pairs])
    lead_um = round(theirs.score.rmse_um, 1) - round(ours.score.rmse_um, 1)
    # The test and the means must point the same way.
    sure = p is not None and p < CHANCE and lead_um * sum(math.log1p(b) - math.log1p(a) for a, b in pairs) > 0
    outcome: Outcome = (
        "ties"
        if not lead_um
        else ("beats" if sure else "leads")
        if lead_um > 0
        else "loses"
        if sure
        else "trails"
    )
    wins = sum(own < other for own, other in pairs)
    return Comparison(
        ours.method, theirs.method, ours.score.rmse_um, theirs.score.rmse_um, wins, len(pairs), p, outcome
    )


def curve_of(cuts: NDArray[np.int64], estimates: Iterable[Estimate]) -> Curve:
    return Curve(cuts, *np.array([(e.wear_um, e.wear_low_um, e.wear_high_um) for e in estimates]).T)


def scored_readings(history: ToolHistory) -> NDArray[np.bool_]:
    """Readings that follow a recorded cut, less those in a long-lived tool's first cuts if it has others."""
    cuts_before = np.searchsorted(history.cuts, history.reading_cuts, side="right")
    late = cuts_before > _RUN_IN_CUTS
    return late if len(history.cuts) >= _MIN_CUTS_FOR_RUN_IN and late.any() else cuts_before > 0


def score_curve(history: ToolHistory, curve: Curve) -> Score:
    """Sets each reading against the latest estimate made by then."""
    scored = scored_readings(history)
    true_um = history.worst_um[scored]
    latest = np.searchsorted(curve.cuts, history.reading_cuts[scored], side="right") - 1
    errors_um = curve.wear_um[latest] - true_um
    mse_um2, worn = float(np.mean(errors_um**2)), true_um > 0
    mre = float(np.mean(np.abs(errors_um[worn]) / true_um[worn])) if worn.any() else None
    if curve.wear_low_um is None or curve.wear_high_um is None:
        return Score(math.sqrt(mse_um2), mse_um2, mre, None, None)
    low_um, high_um = curve.wear_low_um[latest], curve.wear_high_um[latest]
    coverage = float(np.mean((low_um <= true_um) & (true_um <= high_um)))
    return Score(math.sqrt(mse_um2), mse_um2, mre, coverage, float(np.mean(high_um - low_um)))


def mean_score(scores: Iterable[Score]) -> Score:
    scores = list(scores)
    rmse_um, mse_um2, *others = (
        [x for score in scores if (x := getattr(score, field.name)) is not None] for field in fields(Score)
    )
    return Score(fmean(rmse_um), fmean(mse_um2), *(fmean(values) if values else None for values in others))


def paired_test(ours: Sequence[Score], theirs: Sequence[Score]) -> PairedTest:
    pairs = list(zip(ours, theirs, strict=True))
    return PairedTest(
        _p_value([(a.mse_um2, b.mse_um2) for a, b in pairs]),
        _p_value([(a.mre, b.mre) for a, b in pairs if a.mre is not None and b.mre is not None]),
    )


def _p_value(pairs: list[tuple[float, float]]) -> float | None:
    ours, theirs = np.reshape(pairs, (-1, 2)).T
    if len(pairs) < 2 or np.ptp(ours - theirs) <= 1e-9 * np.max(pairs):
        return None
    return float(ttest_rel(ours, theirs).pvalue)
