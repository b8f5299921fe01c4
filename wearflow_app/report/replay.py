"""The report on a replay: a recording's cuts, their operations and the alerts, and each tool's wear."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure
from rich.table import Table

from wearflow.plots.recording import MOST_CHANNELS, around, draw_recording
from wearflow.plots.tables import alerts_table, lines_table
from wearflow.plots.wear import draw_trace, draw_wear
from wearflow.recordings.overview import Overview
from wearflow.replays.results import Raised, ToolReplay, all_raised, clock
from wearflow_app.report import charts
from wearflow_app.report.page import render, short_name
from wearflow_app.terminal.tables import cell

# However long the shift, the page stays small and quick.
MOST_DRAWN_ALERTS, MOST_DRAWN_TOOLS, MOST_ROWS = 8, 12, 200
_CLOSE_CUTS = 12
_WIDE_IN, _HALF_IN = 8.0, 4.0


@dataclass(frozen=True)
class _Shown:
    """An alert with its pictures."""

    raised: Raised
    when: str
    signal: Markup | None
    trace: Markup | None


@style.context(charts.LOOK | {"axes.grid": False}, after_reset=True)
def replay_page(tools: Sequence[ToolReplay], overview: Overview, path: Path) -> str:
    lines, alerts = lines_table(tools), alerts_table(tools)
    raised = all_raised(tools)
    drawn = sorted(raised, key=lambda one: one.alert.kind != "breakage")[:MOST_DRAWN_ALERTS]
    timed = bool(overview.channels) or bool(len(lines) and "start_s" in lines)
    close = bool(overview.channels) and len(lines) > 2 * _CLOSE_CUTS
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in a font of its own
        return render(
            "replay.html",
            short_name(path),
            verdict=_verdict(lines, alerts),
            failures=[],
            tool_count=len(tools),
            length=clock(overview.length_s) if overview.channels else None,
            channels=overview.channels,
            most_channels=MOST_CHANNELS,
            whole=_recording(overview, lines, alerts) if timed else None,
            start=_recording(overview, lines, alerts, lines[:_CLOSE_CUTS], overview.channels[:3])
            if close
            else None,
            alert_table=[_alert_table(raised)] if len(raised) > len(drawn) else [],
            alerts=[_shown(one, overview, lines, alerts) for one in raised if any(one is d for d in drawn)],
            tables=[_tool_table(tools), _operation_table(lines)] if tools else [],
            curves=list(_curves(lines)),
        )


def _verdict(lines: pd.DataFrame, alerts: pd.DataFrame) -> str:
    if lines.empty:
        return "No cut was found, so nothing was watched."
    operations = len(lines[["tool", "operation"]].drop_duplicates())
    kinds = ", ".join(f"{count} {kind}" for kind, count in alerts["kind"].value_counts().items())
    found = f"{_count(len(lines), 'cut')} by {_count(lines['tool'].nunique(), 'tool')}"
    raised = f"Alerts: {kinds}" if kinds else "No alert"
    if not kinds and lines["load_growth"].isna().all():
        raised += ", but no tool's load could be compared with its earlier cuts"
    return f"{found}, in {_count(operations, 'operation')}. {raised}."


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _figure(width_in: float) -> Figure:
    return Figure(figsize=(width_in, 2.2), layout="constrained")


def _recording(
    overview: Overview,
    lines: pd.DataFrame,
    alerts: pd.DataFrame,
    cuts: pd.DataFrame | None = None,
    channels: Sequence[str] = (),
) -> Markup:
    """All of it, or the stretch around some `cuts`."""
    span_s = None if cuts is None else around(cuts, overview)
    return charts.svg(draw_recording(_figure(_WIDE_IN), overview, lines, alerts, span_s, channels)[0])


def _shown(raised: Raised, overview: Overview, lines: pd.DataFrame, alerts: pd.DataFrame) -> _Shown:
    alert, time_s, signal, trace = raised.alert, raised.time_s, None, None
    if time_s is not None and overview.channels and (alert.channels or alert.kind == "breakage"):
        at = int((lines["start_s"] <= time_s).sum())
        cuts = lines[max(at - _CLOSE_CUTS + 3, 0) : at + 3]
        cuts = cuts.assign(end_s=cuts["end_s"].clip(lower=time_s))  # a cut that never came ends no line
        channels = [name for name in alert.channels if name in overview.channels] or overview.channels
        signal = _recording(overview, lines, alerts, cuts, channels[:2])
    if alert.trace:
        draw_trace(axes := _figure(_HALF_IN).add_subplot(), alert.trace)
        trace = charts.svg(axes)
    return _Shown(raised, "" if time_s is None else clock(time_s), signal, trace)


def _curves(lines: pd.DataFrame) -> Iterator[tuple[str, Markup]]:
    """Of the tools that cut most."""
    known = lines[lines["wear_um"].notna() | lines["load_growth"].notna()]
    for tool in known["tool"].value_counts(sort=False).nlargest(MOST_DRAWN_TOOLS).index:
        draw_wear(axes := _figure(_HALF_IN).add_subplot(), lines[lines["tool"] == tool])
        yield tool, charts.svg(axes)


def _table(title: str, names: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(*names, title=title)
    for row in rows[:MOST_ROWS]:
        table.add_row(*row)
    if len(rows) > MOST_ROWS:
        table.caption = f"The first {MOST_ROWS} of {len(rows):,}; --json has them all."
    return table


def _alert_table(raised: Sequence[Raised]) -> Table:
    rows = [
        [
            one.alert.tool,
            str(one.alert.cut),
            "–" if one.time_s is None else clock(one.time_s),
            one.alert.operation or "–",
            one.alert.kind,
            ", ".join(one.alert.channels[:3]) or "–",
        ]
        for one in raised
    ]
    return _table("All alerts", ["tool", "cut", "at", "operation", "alert", "channels"], rows)


def _tool_table(tools: Sequence[ToolReplay]) -> Table:
    rows = [
        [
            tool.tool,
            str(len(tool.lines)),
            cell(last.used_minutes, ".1f"),
            cell(last.used_parts, "d"),
            cell(last.wear_um, ".0f"),
            cell(last.load_growth, "+.0%"),
            "retired" if tool.retired else last.state,
        ]
        for tool in tools
        for last in [tool.lines[-1].record]
    ]
    return _table("At the end", ["tool", "cuts", "minutes", "parts", "wear, µm", "load", "state"], rows)


def _operation_table(lines: pd.DataFrame) -> Table:
    lengths_s = lines["end_s"] - lines["start_s"] if "start_s" in lines else float("nan")
    cuts = lines.assign(
        length_s=lengths_s, alerted=lines["alerts"].map(len), operation=lines["operation"].fillna("–")
    )
    rows = [
        [
            str(tool),
            str(operation),
            str(len(own)),
            f"{own['length_s'].median():.1f}".replace("nan", "–"),
            str(own["alerted"].sum()),
        ]
        for (tool, operation), own in cuts.groupby(["tool", "operation"], sort=False)
    ]
    return _table("Operations", ["tool", "operation", "cuts", "usual seconds", "alerts"], rows)
