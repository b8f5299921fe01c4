"""A dataset through the same flows that run on Kafka."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bytewax.testing import run_main

from connectors.datasets import tool_messages
from connectors.memory import MemorySink, MemorySource
from flows.force import force_flow
from flows.life import life_flow
from wearflow.datasets.force import ForceDataset
from wearflow.datasets.tool_names import misspelt
from wearflow.datasets.wear import read_wear
from wearflow.errors import InputError
from wearflow.force.model import ForceModel
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.message import Message, Rejection
from wearflow.records.results import WearRecord
from wearflow.settings.catalogue import ByToolType, LifeRules


def read_readings(
    path: Path, error_um: float, tools: Sequence[str], encoding: str | None
) -> dict[str, list[ToolEvent]]:
    table = read_wear(path, tools, encoding)
    if pair := misspelt(table, set(tools)):
        raise InputError(f"{path}: the dataset spells the tool {pair[0]} as {pair[1]}; write it so")
    if table and table.keys().isdisjoint(tools):
        raise InputError(
            f"{path}: its tools, such as {min(table)}, are not the dataset's, such as {tools[0]}"
        )
    return {
        tool: [
            ToolEvent(
                kind="reading",
                tool=tool,
                time=EARLIEST_TIME,
                cut=cut,
                vb_um=_worst(flutes),
                error_um=error_um,
            )
            for cut, flutes in readings.items()
        ]
        for tool, readings in table.items()
    }


def replay_tool(
    dataset: ForceDataset,
    tool: str,
    model: ForceModel | None,
    readings: Sequence[ToolEvent] = (),
    rules: LifeRules | None = None,
    on_cut: Callable[[], object] = lambda: None,
) -> list[WearRecord]:
    """The tool's record after each of its cuts."""
    cuts: list[Message] = []
    wear: list[Message] = []
    rejected: list[Message] = []
    refuse = MemorySink(rejected.append)
    samples = MemorySource("samples", tool_messages(dataset, tool, on_cut))
    run_main(
        force_flow(ByToolType(model), samples, MemorySource("events", ()), MemorySink(cuts.append), refuse)
    )
    samples.raise_error()
    # All of it is at hand, so nothing can come too late.
    rules = replace(rules or LifeRules(), horizon=math.inf)
    inputs = {"cuts": cuts, "inspections": [], "events": [record_message(reading) for reading in readings]}
    sources = [MemorySource(topic, messages, batch=sys.maxsize) for topic, messages in inputs.items()]
    run_main(
        life_flow(
            rules,
            sources[0],
            sources[1],
            sources[2],
            MemorySink(wear.append),
            MemorySink(lambda alert: None),
            refuse,
        )
    )
    if rejected:
        raise InputError(f"tool {tool}: {Rejection.model_validate_json(rejected[0].value).reason}")
    lines = _line_a_cut(WearRecord.model_validate_json(message.value) for message in wear)
    if model and lines and all(line.wear_um is None for line in lines):
        raise InputError(f"the model does not fit tool {tool}. {lines[0].notes[0]}")
    return lines


def _line_a_cut(records: Iterable[WearRecord]) -> list[WearRecord]:
    """A reading shows in the line of its cut. One for a cut that was not recorded shows in the next."""
    latest: Mapping[str, WearRecord] = {
        r.point: r for r in sorted(records, key=lambda record: record.revision)
    }
    lines: list[WearRecord] = []
    carried: tuple[str, ...] = ()
    for record in sorted(latest.values(), key=lambda record: (record.cut, record.source != "cut")):
        if record.source != "cut" and not (lines and lines[-1].cut == record.cut):
            carried += record.alerts
            continue
        earlier = carried if record.source == "cut" else lines.pop().alerts
        lines.append(record.model_copy(update={"alerts": tuple(dict.fromkeys(earlier + record.alerts))}))
        carried = ()
    return lines


def _worst(flutes_um: Sequence[float]) -> float:
    return max(wear_um for wear_um in flutes_um if not math.isnan(wear_um))
