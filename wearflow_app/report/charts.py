"""Charts as inline SVG, whose marks differ in form as well as in colour."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from wearflow.evaluation.force_scores import COUNTER, ToolCurves, ToolLife
from wearflow.plots.look import BLUE, INK, PALE_BLUE, RED

_RASTER_DPI = 160  # of the parts of a chart that have too many points to keep as shapes
_BAND_STEPS = 200
LOOK: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "wearflow",
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a94a0",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e4e8ec",
    "ytick.left": False,
    "path.simplify_threshold": 0.3,
}


@style.context(LOOK, after_reset=True)
def wear_chart(tool: ToolCurves, method: str) -> Markup:
    axes = _axes("cut", "wear, µm")
    if method != COUNTER:
        curve = tool.curves[method]
        if curve.wear_low_um is not None and curve.wear_high_um is not None:
            # A long life's band is drawn by its outer bounds over runs of cuts, which keeps the file small.
            starts = np.unique(np.linspace(0, len(curve.cuts) - 1, _BAND_STEPS).round().astype(int))
            low_um = np.minimum.reduceat(curve.wear_low_um, starts)
            high_um = np.maximum.reduceat(curve.wear_high_um, starts)
            axes.fill_between(curve.cuts[starts], low_um, high_um, color=PALE_BLUE, linewidth=0)
        axes.plot(curve.cuts, curve.wear_um, color=BLUE, linewidth=1.5, zorder=3)
    counter = tool.curves[COUNTER]
    axes.plot(counter.cuts, counter.wear_um, "--", color=RED, linewidth=1.2)
    size, layer = (3.0, 4) if len(tool.reading_cuts) < 60 else (1.5, 2.5)
    axes.plot(tool.reading_cuts, tool.readings_um, "o", color=INK, markersize=size, mew=0, zorder=layer)
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    return svg(axes)


@style.context(LOOK, after_reset=True)
def coverage_chart(coverages: Sequence[float]) -> Markup:
    axes = _axes("tools, from the least covered", "readings inside the interval", width_in=8.0)
    places, shares = np.arange(len(coverages)) + 1, sorted(coverages)
    axes.vlines(places, shares, 0.9, color=PALE_BLUE, linewidth=2)
    axes.plot(places, shares, "o", color=BLUE, markersize=6 if len(shares) < 60 else 2.5, clip_on=False)
    axes.axhline(0.9, color=INK, linestyle=":", linewidth=1.2)
    axes.set(xlim=(0.4, len(coverages) + 0.6), ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return svg(axes)


@style.context(LOOK, after_reset=True)
def life_charts(tools: Sequence[ToolLife]) -> list[Markup]:
    """The default's, then the counter's, on one scale."""
    longest = max(tool.life_cuts for tool in tools)
    ours, counted = [tool.remaining[:, 0] for tool in tools], [tool.counter_remaining for tool in tools]
    top = 1.05 * max(longest, *(float(said.max()) for said in ours + counted))
    charts = []
    for answers, colour, dashes in ((ours, BLUE, "-"), (counted, RED, "--")):
        axes = _axes("cuts truly left", "cuts said to be left")
        for tool, said in zip(tools, answers, strict=True):
            alive = tool.cuts <= tool.life_cuts
            left = tool.life_cuts - tool.cuts[alive]
            axes.plot(left, said[alive], dashes, color=colour, lw=1, alpha=0.9 if len(tools) < 20 else 0.3)
        axes.plot([0, longest], [0, longest], ":", color=INK, linewidth=1.2)
        axes.set(xlim=(longest, 0), ylim=(0, top))
        charts.append(svg(axes))
    return charts


def _axes(x_label: str, y_label: str, width_in: float = 4.0) -> Axes:
    # Fixed margins, since a layout engine would draw each chart twice.
    axes = Figure(figsize=(width_in, 2.3)).add_axes((0.6 / width_in, 0.18, 1 - 0.75 / width_in, 0.78))
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return axes


def svg(axes: Axes) -> Markup:
    text, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(
        text, format="svg", dpi=_RASTER_DPI, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    drawn = text.getvalue()
    return Markup(" ".join(drawn[drawn.index("<svg") :].split()))
