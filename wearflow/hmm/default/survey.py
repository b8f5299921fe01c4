"""What the training tools' signals show without their wear readings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logsumexp

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.columns import correlation, even, spread_rows
from wearflow.hmm.default.index import FEWEST_FOR_A_MEDIAN, LARGEST_FEATURE, baseline_of, median
from wearflow.hmm.interface import ToolHistory

FIRST_SHARE = 0.05
"""The share of a typical life that makes a tool's baseline."""
MOST_FIRST_CUTS = 20
ROWS_A_TOOL = 100
STRETCHES = 10
SPIKE = 8
"""In median steps from one cut to the next."""


@dataclass(frozen=True)
class ToolSignals:
    first_cuts: Floats
    baseline: Floats
    cuts: Floats
    """Spread over the tool's life."""
    values: Floats
    """The features at `cuts`, each the median of three cuts."""
    trend: Floats
    """Each feature's correlation with the cut number."""
    rises: Floats
    """Each feature's change from one stretch of the life to the next, with a mean square of one."""


@dataclass(frozen=True)
class Survey:
    names: tuple[str, ...]
    first_cuts: int
    spike: Floats
    restless: Floats
    tools: Mapping[str, ToolSignals]

    def without(self, tools: Collection[str]) -> "Survey":
        return replace(self, tools={name: tool for name, tool in self.tools.items() if name not in tools})

    def chance_of_a_trend(self) -> float:
        """That any feature truly trends over a life. Among many that only wander, some will seem to.

        A wandering feature's rises have a mean of zero; this is a Bayesian t test of that, at even odds.
        """
        if not self.tools:
            return 0.0
        rises = np.vstack([tool.rises for tool in self.tools.values()])
        count = len(rises)
        steady = rises.mean(axis=0) ** 2 / np.maximum((rises**2).mean(axis=0), 1e-12)
        log_odds = -0.5 * np.log1p(count) - 0.5 * count * np.log1p(-steady * count / (count + 1))
        return float(expit(logsumexp(log_odds) - np.log(len(self.names))))


def take_survey(histories: Sequence[ToolHistory], names: Sequence[str]) -> Survey:
    histories = [history for history in histories if len(history.cuts) >= 2]
    if not histories or not names:
        return Survey((), 1, np.zeros(0), np.zeros(0), {})
    typical_cuts = np.median([len(history.cuts) for history in histories])
    first_cuts = int(np.clip(np.ceil(FIRST_SHARE * typical_cuts), 2, MOST_FIRST_CUTS))
    place = {name: i for i, name in enumerate(histories[0].feature_names)}
    columns = [place[name] for name in names]

    rows = [spread_rows(len(history.cuts), ROWS_A_TOOL) for history in histories]
    # The features one cut before, at and one cut after each row.
    around = [
        _usable(history.features[np.clip(r + np.c_[-1:2], 0, r[-1])][:, :, columns])
        for history, r in zip(histories, rows, strict=True)
    ]
    steps = np.vstack([np.abs(near[2] - near[1])[:-1] for near in around])
    restless = ((steps == 0).mean(axis=0) < 0.02).astype(np.float64)
    spike = np.nan_to_num(SPIKE * median(np.where(steps > 0, steps, np.nan)))

    tools = {}
    for history, r, near in zip(histories, rows, around, strict=True):
        values = median(near.reshape(3, -1)).reshape(near.shape[1:])
        cuts = history.cuts[r].astype(np.float64)
        measured = np.flatnonzero(np.isfinite(history.features).any(axis=1))
        head = (measured if len(measured) else r)[: max(first_cuts, FEWEST_FOR_A_MEDIAN)]
        first = _usable(history.features[head][:, columns])
        levels = [median(stretch) for stretch in np.array_split(near[1], min(STRETCHES, len(r)))]
        rises = np.nan_to_num(np.diff(levels, axis=0))
        size = np.sqrt((rises**2).mean(axis=0))
        tools[history.tool] = ToolSignals(
            first_cuts=history.cuts[head[:first_cuts]].astype(np.float64),
            baseline=baseline_of(first, first_cuts, spike),
            cuts=cuts,
            values=values,
            trend=correlation(values, cuts, even(len(r))),
            rises=rises / np.where(size > 0, size, 1.0),
        )
    return Survey(tuple(names), first_cuts, spike, restless, tools)


def _usable(features: Floats) -> Floats:
    return np.where(np.abs(features) <= LARGEST_FEATURE, features, np.nan)
