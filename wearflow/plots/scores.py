"""An evaluation's methods side by side."""

import pandas as pd
from matplotlib.axes import Axes

from wearflow.evaluation.force_scores import COUNTER, MINUTE_COUNTER
from wearflow.evaluation.photos import USUAL_REGION
from wearflow.plots.look import BLUE, GREY, label

_NAIVE = (COUNTER, MINUTE_COUNTER, USUAL_REGION)


def draw_scores(axes: Axes, scores: pd.DataFrame) -> None:
    """A bar for each row, the best on top. The naive baselines are grey."""
    of_wear = "rmse_um" in scores
    scores = scores.sort_values(column := "rmse_um" if of_wear else "f", ascending=not of_wear)
    bars = axes.barh(
        range(len(scores)),
        scores[column],
        color=[GREY if method in _NAIVE else BLUE for method in scores["method"]],
        tick_label=[label(method) for method in scores["method"]],
    )
    axes.bar_label(bars, fmt="%.1f" if of_wear else "%.2f", padding=3)
    axes.margins(x=0.1)
    axes.set_xlabel("RMSE on tools left out, µm" if of_wear else "overlap with the marked wear, F")
