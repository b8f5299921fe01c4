"""A recording with its cuts, their operations and the alerts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from wearflow.datasets.folder import natural_order
from wearflow.plots.look import INK, PALE_BLUE, RED, SERIES, label
from wearflow.recordings.overview import Overview
from wearflow.replays.results import clock

MOST_CHANNELS, MOST_LANES, MOST_NUMBERED = 6, 20, 30
_MOST_MIXED_LANES = 8
_MOST_STEPS, _MOST_SHADED, _MOST_NAMED_ALERTS = 1500, 200, 6
_TICKS_S = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 6 * 3600)


def draw_recording(
    figure: Figure,
    overview: Overview,
    cuts: pd.DataFrame,
    alerts: pd.DataFrame | None = None,
    span_s: tuple[float, float] | None = None,
    channels: Sequence[str] = (),
) -> list[Axes]:
    """A row for each channel, and one for the operations if the cuts have them. It sets the figure's height.

    `cuts` has `tool`, `cut`, `start_s` and `end_s`; `alerts` has `kind` and `time_s`.
    """
    start_s, end_s = span_s or (0.0, overview.length_s or float(cuts["end_s"].max()))
    cuts = cuts[(cuts["end_s"] > start_s) & (cuts["start_s"] < end_s)]
    channels, lanes = list(channels or overview.channels[:MOST_CHANNELS]), _lanes(cuts)
    heights = [1.0] * len(channels) + ([0.25 + 0.2 * len(lanes)] if lanes else [])
    figure.set_figheight(0.8 + sum(heights))
    rows = list(
        figure.subplots(len(heights) or 1, sharex=True, squeeze=False, height_ratios=heights or None).flat
    )
    for axes, channel in zip(rows, channels, strict=False):
        at_s, low, high = overview.between(channel, start_s, end_s, _MOST_STEPS)
        axes.fill_between(at_s, low, high, color=INK, linewidth=0.4, zorder=2, rasterized=True)
        axes.set_ylabel(label(channel, 30, wrap=15), fontsize="small")
        if len(cuts) <= _MOST_SHADED:
            place = axes.get_xaxis_transform()
            axes.broken_barh(_bars(cuts), (0, 1), color=PALE_BLUE, linewidth=0, transform=place)
    _time_axis(rows[-1], start_s, max(end_s, start_s + 1e-3))
    if lanes:
        _draw_lanes(rows[-1], lanes)
    if alerts is not None:
        _draw_alerts(rows, alerts[alerts["time_s"].between(start_s, end_s)])
    if 0 < len(named := cuts[_middles_s(cuts).between(start_s, end_s)]) <= MOST_NUMBERED:
        numbers = rows[0].secondary_xaxis("top")
        numbers.set_xticks(_middles_s(named), [f"cut {n}" if len(named) <= 6 else n for n in named["cut"]])
        numbers.tick_params(length=0)
        numbers.spines["top"].set_visible(False)
    figure.align_ylabels(rows)
    return rows


def around(cuts: pd.DataFrame, overview: Overview) -> tuple[float, float]:
    """The span of these cuts, with some air on both sides."""
    start_s, end_s = float(cuts["start_s"].min()), float(cuts["end_s"].max())
    air_s = 0.3 * (end_s - start_s) / len(cuts)
    return max(start_s - air_s, 0.0), min(end_s + air_s, max(overview.length_s, end_s))


def _bars(cuts: pd.DataFrame) -> list[tuple[float, float]]:
    return list(zip(cuts["start_s"], (cuts["end_s"] - cuts["start_s"]), strict=True))


def _time_axis(axes: Axes, start_s: float, end_s: float) -> None:
    """Beyond the first minute it reads like a clock, as the times of alerts do."""
    axes.set(xlim=(start_s, end_s), xlabel="seconds")
    step_s = next((step_s for step_s in _TICKS_S if end_s - start_s <= 9 * step_s), (end_s - start_s) // 9)
    if end_s > 60 and end_s - start_s > 3:
        axes.xaxis.set_major_locator(MultipleLocator(step_s))
        axes.xaxis.set_major_formatter(lambda at_s, _: clock(at_s).removesuffix(".0"))
        axes.set_xlabel("hours:minutes:seconds" if end_s >= 3600 else "minutes:seconds")
    else:
        axes.ticklabel_format(axis="x", useOffset=False)


def _lanes(cuts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A lane for each operation or, if several tools have many, for each tool. The rarest share one."""
    if "operation" not in cuts or cuts.empty:
        return {}
    names = cuts["operation"].fillna("?").astype(str)
    cuts = cuts.assign(operation=names)
    if cuts["tool"].nunique() > 1:
        names = cuts["tool"] + " · " + names
        names = names if names.nunique() <= _MOST_MIXED_LANES else cuts["tool"]
    common = names.value_counts().index[: MOST_LANES - (names.nunique() > MOST_LANES)]
    lanes = {name: cuts[(names == name).to_numpy()] for name in sorted(common, key=natural_order)}
    rare = cuts[~names.isin(common).to_numpy()]
    return lanes if rare.empty else lanes | {"others": rare}


def _draw_lanes(axes: Axes, lanes: dict[str, pd.DataFrame]) -> None:
    """Operations differ in colour. Where they share a lane and there is room, each cut names its own."""
    every = pd.concat(lanes.values())
    operations = sorted(set(every["operation"]), key=natural_order)
    colours = {name: SERIES[at % len(SERIES)] for at, name in enumerate(operations)}
    many, mixed = len(every) > MOST_NUMBERED, any(cuts["operation"].nunique() > 1 for cuts in lanes.values())
    for lane, cuts in enumerate(lanes.values()):
        look: dict[str, Any] = {
            "color": [colours[name] for name in cuts["operation"]],
            "linewidth": 0.4,
            "rasterized": many,
        }
        axes.broken_barh(_bars(cuts), (lane - 0.38, 0.76), **look)
        for at_s, name in zip(_middles_s(cuts), cuts["operation"], strict=True) if mixed and not many else ():
            axes.text(
                at_s,
                lane,
                label(name, 8),
                color="white",
                ha="center",
                va="center",
                size="small",
                clip_on=True,
            )
    axes.set_yticks(np.arange(len(lanes)), [label(name, 20) for name in lanes], fontsize="small")
    axes.set_ylim(len(lanes) - 0.4, -0.6)
    axes.set_ylabel("operation", fontsize="small")


def _middles_s(cuts: pd.DataFrame) -> "pd.Series[float]":
    return (cuts["start_s"] + cuts["end_s"]) / 2


def _draw_alerts(rows: list[Axes], alerts: pd.DataFrame) -> None:
    for axes in rows if len(alerts) else ():
        place = axes.get_xaxis_transform()
        axes.vlines(alerts["time_s"], 0, 1, RED, linewidth=1.2, transform=place, zorder=3)
    if len(alerts) <= _MOST_NAMED_ALERTS:
        for at, (kind, time_s) in enumerate(zip(alerts["kind"], alerts["time_s"], strict=True)):
            early = time_s < np.average(rows[0].get_xlim(), weights=(3, 1))
            rows[at % len(rows)].annotate(
                kind,
                (time_s, 0.94),
                (3 if early else -3, 0),
                xycoords=("data", "axes fraction"),
                textcoords="offset points",
                ha="left" if early else "right",
                va="top",
                color=RED,
                fontsize="small",
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
            )
