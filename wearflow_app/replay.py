"""A dataset through the same flows that run on Kafka."""

from collections.abc import Callable

from bytewax.testing import run_main

from connectors.datasets import tool_messages
from connectors.memory import MemorySink, MemorySource
from flows.force import force_flow
from flows.life import life_flow
from wearflow.catalogue import ByToolType
from wearflow.datasets.force import ForceDataset
from wearflow.errors import InputError
from wearflow.force.model import ForceModel
from wearflow.records.message import Message, Rejection
from wearflow.records.results import WearRecord


def replay_tool(
    dataset: ForceDataset, tool: str, model: ForceModel | None, on_cut: Callable[[], object] = lambda: None
) -> list[WearRecord]:
    """The tool's record after each of its cuts."""
    cuts: list[Message] = []
    wear: list[Message] = []
    rejected: list[Message] = []
    samples = MemorySource("samples", tool_messages(dataset, tool, on_cut))
    run_main(force_flow(ByToolType(model), samples, MemorySink(cuts.append), MemorySink(rejected.append)))
    samples.raise_error()
    run_main(life_flow(MemorySource("cuts", cuts), MemorySink(wear.append), MemorySink(rejected.append)))
    if rejected:
        raise InputError(f"tool {tool}: {Rejection.model_validate_json(rejected[0].value).reason}")
    records = [WearRecord.model_validate_json(message.value) for message in wear]
    if model and records and all(record.wear_um is None for record in records):
        raise InputError(f"the model does not fit tool {tool}. {records[0].notes[0]}")
    return records
