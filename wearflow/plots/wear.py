"""Tools' wear or load over their cuts, and the signal behind an alert."""

from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from wearflow.plots.look import BLUE, GREY, INK, PALE_BLUE, RED, SERIES, label
from wearflow.records.condition import Trace

_MOST_NAMED_ALERTS = 4


def draw_wear(axes: Axes, lines: pd.DataFrame) -> None:
    """Each tool's wear with its 90% interval, its readings, limit and alerts. With no wear, its load."""
    modelled = bool(lines["wear_um"].notna().any())
    shown, tools = "wear_um" if modelled else "load_growth", lines.groupby("tool", sort=False)
    keys: dict[str, Artist] = {}
    for at, (tool, own) in enumerate(tools):
        colour, many = SERIES[at % len(SERIES)], len(own) > 500
        (curve,) = axes.plot(own["cut"], own[shown], color=colour, linewidth=1.5, rasterized=many)
        if tools.ngroups <= len(SERIES):
            keys[f" {label(tool)}"] = curve  # the space keeps it apart from the keys below
            low_um, high_um = own["wear_low_um"], own["wear_high_um"]
            band = axes.fill_between(
                own["cut"], low_um, high_um, color=colour, alpha=0.2, lw=0, rasterized=many
            )
            keys |= {"90% interval": band} if modelled and tools.ngroups == 1 else {}
    if "measured_um" in lines and lines["measured_um"].notna().any():
        (keys["reading"],) = axes.plot(lines["cut"], lines["measured_um"], "o", color=INK, markersize=4)
    for limit_um in lines["limit_um"].dropna().unique() if modelled and "limit_um" in lines else ():
        keys["limit"] = axes.axhline(limit_um, color=GREY, linestyle="--", linewidth=1.2)
    if "alerts" in lines and len(alerted := lines[lines["alerts"].map(len) > 0]):
        (keys["alert"],) = axes.plot(alerted["cut"], alerted[shown].fillna(0), "v", color=RED, markersize=6)
        named = alerted if len(alerted) <= _MOST_NAMED_ALERTS else alerted[:0]
        for cut, height, kinds in zip(named["cut"], named[shown].fillna(0), named["alerts"], strict=True):
            look: dict[str, Any] = {"ha": "right", "color": RED, "fontsize": "small"}
            axes.annotate(", ".join(kinds), (cut, height), (-4, 4), textcoords="offset points", **look)
    axes.set(xlabel="cut", ylabel="flank wear, µm" if modelled else "load against the first cuts")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if modelled:
        axes.set_ylim(bottom=0)
    else:
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, -0.05), max(high, 0.1))  # or noise would fill the chart
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if keys:
        axes.legend(list(keys.values()), [key.strip() for key in keys], frameon=False, fontsize="small")


def draw_trace(axes: Axes, trace: Trace) -> None:
    """A channel's level against its band, up to an alert."""
    axes.fill_between(trace.at, trace.low, trace.high, color=PALE_BLUE, linewidth=0, label="usual")
    axes.plot(trace.at, trace.level, color=BLUE, linewidth=1.5, label="level")
    axes.plot(trace.at[-1:], trace.level[-1:], "v", color=RED)
    along = "seconds into the cut" if trace.along == "seconds" else "cuts, back from the alert"
    axes.set(xlabel=along, ylabel=label(trace.channel, 16))
    axes.legend(frameon=False, fontsize="small", ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
