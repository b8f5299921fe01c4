"""Replays a dataset tool by tool, or all that one machine recorded."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice

from wearflow.datasets.force import ForceDataset
from wearflow.errors import InputError
from wearflow.force.model import require_own_features
from wearflow.recordings.chunking import BULK_SAMPLES
from wearflow.records.events import ToolEvent
from wearflow.records.samples import SampleChunk
from wearflow.replays.engine import Engine, Input, ReplaySettings, Sent
from wearflow.replays.readings import ReadingsFile
from wearflow.replays.results import ToolReplay, by_tool
from wearflow.replays.steps import through_steps

Watch = Callable[[str, Iterable[Input]], Iterable[Input]]
"""Passes on a tool's inputs, to show progress."""

log = logging.getLogger("wearflow")


@dataclass(frozen=True)
class Replayer:
    settings: ReplaySettings
    readings: ReadingsFile | None = None
    engine: Engine = through_steps
    say: Callable[[str], object] = log.warning
    """Takes remarks for the user."""

    def dataset(self, dataset: ForceDataset, watch: Watch = lambda tool, cuts: cuts) -> Iterator[ToolReplay]:
        """Each tool as it is done. It has a machine to itself, as when the dataset is published."""
        read = self.readings.read(dataset.tools, self.say) if self.readings else {}
        for tool in dataset.tools:
            self._say_late(read, tool, dataset.sources[tool].cuts[-1])
            inputs = chain(watch(tool, dataset.messages(tool, BULK_SAMPLES)), read.get(tool, ()))
            yield from self._fitting(by_tool(self._run(inputs)))

    def machine(self, recorded: Iterable[Input]) -> list[ToolReplay]:
        """One long recording, or a control's log. Its seconds count from its first sample."""
        first_times: dict[str, datetime] = {}
        read: dict[str, list[ToolEvent]] = {}

        def inputs() -> Iterator[Input]:
            for item in recorded:
                if not isinstance(item, ToolEvent):
                    stamp = item.header if isinstance(item, SampleChunk) else item
                    first_times.setdefault(stamp.tool, stamp.time)
                yield item
            if self.readings and first_times:  # only now are the tools' names known
                read.update(self.readings.read(list(first_times), self.say))
            yield from (event for events in read.values() for event in events)

        sent = self._run(inputs())
        tools = list(self._fitting(by_tool(sent, next(iter(first_times.values()), None))))
        for tool in tools:
            self._say_late(read, tool.tool, tool.lines[-1].record.cut)
        return tools

    def _say_late(self, read: dict[str, list[ToolEvent]], tool: str, last_cut: int) -> None:
        late = ", ".join([str(event.cut) for event in read.get(tool, ()) if (event.cut or 0) > last_cut][:10])
        if self.readings and late:
            self.say(f"{self.readings.path}: not used, as {tool} ends at cut {last_cut}: cut {late}")

    def _run(self, inputs: Iterable[Input]) -> Sent:
        first = list(islice(inputs := iter(inputs), 1))
        if first and isinstance(first[0], SampleChunk):  # measured cuts bring their features along
            require_own_features(self.settings.models, self.settings.own)
        return self.engine(chain(first, inputs), self.settings)

    def _fitting(self, tools: Iterable[ToolReplay]) -> Iterator[ToolReplay]:
        for tool in tools:
            records = [line.record for line in tool.lines if not line.record.age_unknown]
            if self.settings.given_model and records and all(record.wear_um is None for record in records):
                raise InputError(f"the model does not fit tool {tool.tool}. {records[0].notes[0]}")
            yield tool
