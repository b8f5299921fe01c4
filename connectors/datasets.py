"""Datasets as the messages that instruments would have sent."""

from collections.abc import Callable, Iterator

from wearflow.datasets.force import ForceDataset
from wearflow.records.message import Message
from wearflow.records.samples import MeasuredCut, SampleChunk, encode_samples


def sample_message(item: SampleChunk | MeasuredCut) -> Message:
    stamp = item if isinstance(item, MeasuredCut) else item.header
    return Message(stamp.machine, encode_samples(item))


def tool_messages(dataset: ForceDataset, tool: str, on_cut: Callable[[], object]) -> Iterator[Message]:
    for item in dataset.messages(tool):
        yield sample_message(item)
        if isinstance(item, MeasuredCut) or item.header.end_of_cut:
            on_cut()
