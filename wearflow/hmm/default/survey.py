"""The training tools as arrays, and what their signals show without any wear reading."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from wearflow.hmm.arrays import HUGE, Floats
from wearflow.hmm.default.columns import correlation, even, median, spread_rows
from wearflow.hmm.default.curves import WearCurve, wear_curve
from wearflow.hmm.default.kernels import smooth
from wearflow.hmm.default.tuning import Tuning
from wearflow.hmm.default.work import Tally, count, row_of
from wearflow.hmm.interface import ToolHistory

_STRETCHES = 10


@dataclass(frozen=True, eq=False)
class TrainingTool:
    """One tool's cuts. The features are kept only for `rows`, which are spread over its life."""

    curve: WearCurve | None
    cuts: Floats
    effort: Floats
    conditions: Floats
    learning: NDArray[np.bool_]
    rows: NDArray[np.int64]
    features: Floats
    smoothed: Floats
    references: Floats
    """As known at each of `rows`."""
    steady: Floats
    """Each the median of three cuts."""
    trend: Floats
    """Each feature's correlation with the cut number."""
    rises: Floats
    """Each feature's change from one stretch of the life to the next, with a mean square of one."""

    @property
    def first(self) -> NDArray[np.bool_]:
        """The cuts that make its reference, or else its first."""
        return self.learning if self.learning.any() else self.cuts == self.cuts[0]


def survey(
    history: ToolHistory,
    names: Sequence[str],
    conditions: Sequence[str],
    cut_s: float | None,
    smoothing: float,
    tuning: Tuning,
) -> TrainingTool:
    observations = list(history.observations())
    tally, effort = Tally(), []
    for observation in observations:
        tally, made = count(tally, observation, cut_s, tuning)
        effort.append(made.total)
    place = {name: column for column, name in enumerate(history.feature_names)}
    features = _usable(history.features[:, [place[name] for name in names]])
    cuts, rows = history.cuts.astype(np.float64), spread_rows(len(history.cuts), tuning.cuts_a_tool)
    around = features[np.clip(rows + np.c_[-1:2], 0, rows[-1])]
    steady = median(around.reshape(3, -1)).reshape(around.shape[1:])
    levels = [median(stretch) for stretch in np.array_split(around[1], min(_STRETCHES, len(rows)))]
    rises = np.nan_to_num(np.diff(levels, axis=0))
    size = np.sqrt((rises**2).sum(axis=0) / max(len(rises), 1))
    return TrainingTool(
        curve=wear_curve(history),
        cuts=cuts,
        effort=np.array(effort),
        conditions=_usable(np.array([row_of(seen.conditions, conditions) for seen in observations])),
        learning=np.array([seen.learning for seen in observations]),
        rows=rows,
        features=around[1],
        smoothed=smooth(np.full(len(names), np.nan), features, smoothing)[1][rows],
        references=_usable(np.array([row_of(observations[row].reference, names) for row in rows])),
        steady=steady,
        trend=correlation(steady, cuts[rows], even(len(rows))),
        rises=rises / np.where(size > 0, size, 1.0),
    )


def chance_of_a_trend(tools: Sequence[TrainingTool]) -> float:
    """That any feature truly trends over a life. Among many that only wander, some will seem to.

    A wandering feature's rises have a mean of zero; this is a Bayesian t test of that, at even odds.
    """
    rises = np.vstack([tool.rises for tool in tools])
    if not rises.size:
        return 0.0
    count = len(rises)
    steady = rises.mean(axis=0) ** 2 / np.maximum((rises**2).mean(axis=0), 1e-12)
    log_odds = -0.5 * np.log1p(count) - 0.5 * count * np.log1p(-steady * count / (count + 1))
    return float(scipy.special.expit(np.logaddexp.reduce(log_odds) - np.log(rises.shape[1])))


def _usable(values: Floats) -> Floats:
    return np.ascontiguousarray(np.where(np.abs(values) <= HUGE, values, np.nan))
