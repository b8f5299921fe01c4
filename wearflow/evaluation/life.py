"""What a shop gains on tools left out: remaining life, the share of life used, and corrected wear.

Corrected wear takes a real reading about every sixth of a life, with noise added. A reading counts from the
next cut on, so it is never scored against itself, and the counter gets the same readings and fusion. A life
ends where the readings, made to rise, meet the limit; tools that never do are left out. For the share of life
used, each rule is one value for all tools, set in hindsight as late as lets at most one tool in ten pass the
limit. That flatters both, and the worst tool decides.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from wearflow.evaluation.force_scores import (
    COUNTER,
    CorrectedResult,
    Curve,
    LifeEvaluation,
    LifeResult,
    ToolLife,
    curve_of,
    mean_score,
    score_curve,
)
from wearflow.force.model import DEFAULT_METHOD
from wearflow.hmm.default.curves import wear_curve
from wearflow.hmm.interface import Estimate, ToolHistory
from wearflow.life import fusion
from wearflow.life.remaining import remaining_cuts
from wearflow.records.outlook import Outlook

READING_NOISE_UM = 10.0
_READINGS_A_LIFE = 6
_NOISE_SEEDS = 10
_COUNTER_HALF_WIDTH = 0.3  # of its wear; fusion needs an interval, and the counter has none
_TOOLS_A_MISS = 10  # margins let one tool in this many pass the limit


@dataclass(frozen=True, eq=False)
class Replay:
    """The default method on a tool that it did not train on, with an entry for each of the tool's cuts."""

    history: ToolHistory
    training: Sequence[ToolHistory]
    estimates: Sequence[Estimate]
    outlooks: Sequence[Outlook]
    counted_um: NDArray[np.float64]


def common_limit_um(histories: Sequence[ToolHistory]) -> float:
    """A round limit that at least three quarters of these tools reach."""
    last_um = [curve.last_um for history in histories if (curve := wear_curve(history))]
    reached_um = max(float(np.quantile(last_um or [0.0], 0.25, method="lower")), 1.0)
    step_um = 10.0 ** (math.floor(math.log10(reached_um)) - 1)
    return round(math.floor(round(reached_um / step_um, 6)) * step_um, 6)


def cuts_to_limit(history: ToolHistory, limit_um: float) -> float | None:
    """When the readings, made to rise and joined by straight lines, reach the limit. None if never."""
    curve = wear_curve(history)
    if curve is None or not curve.wear_um[0] < limit_um <= curve.last_um:
        return None
    after = int(np.argmax(curve.wear_um >= limit_um))
    around = slice(after - 1, after + 1)
    return float(np.interp(limit_um, curve.wear_um[around], curve.cuts[around]))


def score_life(replays: Sequence[Replay], limit_um: float) -> LifeEvaluation:
    """Only tools that reach the limit have a known life, so only they count."""
    lived = [(life, replay) for replay in replays if (life := _tool_life(replay, limit_um))]
    if not lived:
        return LifeEvaluation(limit_um, (), (), None, None)
    tools, misses = [tool for tool, _ in lived], len(lived) // _TOOLS_A_MISS
    estimated = [(tool, np.array([e.wear_um for e in replay.estimates])) for tool, replay in lived]
    # The latest rules that still change all but `misses` of these tools in time.
    change_um = sorted(float(um[tool.cuts <= tool.life_cuts].max()) for tool, um in estimated)[misses]
    stops = [min(tool.cuts[um >= change_um].tolist(), default=math.inf) for tool, um in estimated]
    fixed_cuts = math.floor(sorted(tool.life_cuts for tool in tools)[misses])

    errors, counter_errors, coverages = [], [], []
    for tool in tools:
        alive = tool.cuts <= tool.life_cuts
        true_cuts = tool.life_cuts - tool.cuts[alive]
        expected, low, high = tool.remaining[alive].T
        errors.append(np.abs(expected - true_cuts).mean())
        counter_errors.append(np.abs(tool.counter_remaining[alive] - true_cuts).mean())
        coverages.append(np.mean((low <= true_cuts) & (true_cuts <= high)))
    ours = LifeResult(DEFAULT_METHOD, fmean(errors), fmean(coverages), *_used(tools, stops))
    counter = LifeResult(COUNTER, fmean(counter_errors), None, *_used(tools, [fixed_cuts] * len(tools)))
    return LifeEvaluation(limit_um, (ours, counter), tuple(tools), change_um, fixed_cuts)


def score_corrected(replays: Sequence[Replay]) -> tuple[CorrectedResult, ...]:
    """Both methods get the same noisy readings, through the fusion of live use."""
    results = []
    for method in (DEFAULT_METHOD, COUNTER):
        by_tool = {}
        for number, replay in enumerate(replays):
            estimates = replay.estimates if method == DEFAULT_METHOD else _counter_estimates(replay)
            draws = np.random.default_rng(number)
            curves = (_corrected(replay, estimates, draws) for _ in range(_NOISE_SEEDS))
            by_tool[replay.history.tool] = mean_score(score_curve(replay.history, curve) for curve in curves)
        results.append(CorrectedResult(method, READING_NOISE_UM, mean_score(by_tool.values()), by_tool))
    return tuple(results)


def _tool_life(replay: Replay, limit_um: float) -> ToolLife | None:
    cuts, life_cuts = replay.history.cuts, cuts_to_limit(replay.history, limit_um)
    if life_cuts is None or life_cuts < max(cuts[0], 1):
        return None
    steps = zip(replay.outlooks, cuts.tolist(), replay.estimates, strict=True)
    remaining = np.array([remaining_cuts(outlook, cut, wear, limit_um) for outlook, cut, wear in steps])
    lives = [life for history in replay.training if (life := cuts_to_limit(history, limit_um))]
    counted_cuts = fmean(lives or [max(history.cuts.max(initial=0) for history in replay.training)])
    return ToolLife(replay.history.tool, life_cuts, cuts, remaining, np.maximum(counted_cuts - cuts, 0.0))


def _used(tools: Sequence[ToolLife], stop_cuts: Sequence[float]) -> tuple[float, int]:
    """The mean share of life used, and how many tools passed the limit."""
    shares = [stop / tool.life_cuts for tool, stop in zip(tools, stop_cuts, strict=True)]
    return fmean(min(share, 1.0) for share in shares), sum(bool(share > 1) for share in shares)


def _counter_estimates(replay: Replay) -> list[Estimate]:
    low, high = 1 - _COUNTER_HALF_WIDTH, 1 + _COUNTER_HALF_WIDTH
    return [Estimate(wear_um, low * wear_um, high * wear_um) for wear_um in replay.counted_um.tolist()]


def _given_readings(history: ToolHistory) -> NDArray[np.intp]:
    """The places of the first readings at or after every sixth of the life, to one significant figure."""
    every_cuts = max(int(float(f"{history.cuts[-1] / _READINGS_A_LIFE:.1g}")), 2)
    return np.flatnonzero(np.diff(history.reading_cuts // every_cuts, prepend=0) > 0)


def _corrected(replay: Replay, estimates: Sequence[Estimate], draws: np.random.Generator) -> Curve:
    """A reading counts from the next cut on, so that it is never scored against itself."""
    history, given = replay.history, _given_readings(replay.history)
    noisy_um = np.maximum(history.worst_um[given] + draws.normal(0, READING_NOISE_UM, len(given)), 0.0)
    waiting = list(zip(history.reading_cuts[given].tolist(), noisy_um.tolist(), strict=True))
    belief, fused = None, []
    for cut, estimate in zip(history.cuts.tolist(), estimates, strict=True):
        while waiting and waiting[0][0] < cut:
            belief = fusion.after_measurement(belief, waiting.pop(0)[1], READING_NOISE_UM)
        belief = fusion.after_cut(belief, cut, estimate, replay.outlooks[0].life_cuts)
        fused.append(fusion.current(belief) or estimate)
    return curve_of(history.cuts, fused)
