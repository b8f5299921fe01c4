"""A replay for people and for programs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.text import Text

from wearflow.datasets.force import ForceDataset
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.replays.engine import Input
from wearflow.replays.results import Raised, ToolReplay, clock
from wearflow_app.terminal import output
from wearflow_app.terminal.tables import history_table, plain


def show(tool: ToolReplay, as_json: bool) -> None:
    if as_json:
        for line in tool.lines:
            output.print_json(line.fields())
        return
    starts = [clock(line.start_s) for line in tool.lines if line.start_s is not None]
    output.console.print(history_table(tool.tool, [line.record for line in tool.lines], starts))
    for raised in tool.raised:
        output.console.print(_sentence(raised), soft_wrap=True)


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


def _sentence(raised: Raised) -> Text:
    alert, when = raised.alert, "" if raised.time_s is None else f", {clock(raised.time_s)}"
    return plain(f"{alert.kind.upper()} at cut {alert.cut}{when}: {alert.cause}")
