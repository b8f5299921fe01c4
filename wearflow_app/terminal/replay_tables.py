"""A replay for people and for programs."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wearflow.datasets.force import ForceDataset
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.replays.engine import Input
from wearflow.replays.results import ToolReplay, all_raised, clock, in_order
from wearflow_app.terminal import output
from wearflow_app.terminal.history_table import history_table
from wearflow_app.terminal.log_summary import summary_table
from wearflow_app.terminal.tables import plain


def show(tools: Sequence[ToolReplay], as_json: bool) -> None:
    """A table for each tool and then all the alerts, or a line for each cut in the order of time."""
    if as_json:
        for line in in_order(tools):
            output.print_json(line.fields())
        return
    for tool in tools:
        starts = [clock(line.start_s) for line in tool.lines if line.start_s is not None]
        output.console.print(history_table(tool.tool, [line.record for line in tool.lines], starts))
    _show_alerts(tools)


def show_log(tools: Sequence[ToolReplay], as_json: bool) -> None:
    """A control's log covers days, so people get a row for each tool."""
    if as_json:
        show(tools, as_json)
    else:
        retired = [tool.tool for tool in tools if tool.retired]
        output.console.print(summary_table([line.record for line in in_order(tools)], retired))
        _show_alerts(tools)


def counting_cuts(dataset: ForceDataset, tool: str, inputs: Iterable[Input]) -> Iterator[Input]:
    with output.progress(f"Replaying {tool}", dataset.cut_count(tool)) as bar:
        for item in inputs:
            yield item
            if isinstance(item, MeasuredCut) or (isinstance(item, SampleChunk) and item.header.end_of_cut):
                bar.advance()


def counting_seconds(path: Path, inputs: Iterable[Input]) -> Iterator[Input]:
    with output.progress(plain(f"Replaying {path.name}, seconds").plain) as bar:
        for item in inputs:
            yield item
            if isinstance(item, SampleChunk):
                bar.advance(item.samples.shape[1] / item.header.sample_rate_hz)


def _show_alerts(tools: Sequence[ToolReplay]) -> None:
    for raised in all_raised(tools):
        alert, when = raised.alert, "" if raised.time_s is None else f", {clock(raised.time_s)}"
        sentence = f"{alert.tool}: {alert.kind.upper()} at cut {alert.cut}{when}: {alert.cause}"
        output.console.print(plain(sentence), soft_wrap=True)
