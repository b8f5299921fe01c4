"""Datasets as the messages that instruments would have sent."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from wearflow.datasets.example import Example
from wearflow.datasets.force import ForceDataset
from wearflow.errors import InputError
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.frames import MAX_FRAME_BYTES, FrameStamp, Kind, encode_frame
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


def frame_messages(stamp: FrameStamp, path: Path) -> list[Message]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FRAME_BYTES + 1)
        return [Message(stamp.tool, part) for part in encode_frame(stamp, data)]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def frame_stamps(examples: Sequence[Example], kind: Kind | None) -> list[FrameStamp]:
    """A tool's photos with the same `order`, or with none, are the edges of one inspection."""
    ranks = {order: rank for rank, order in enumerate(sorted({example.order or 0 for example in examples}))}
    edges: Counter[tuple[str, int]] = Counter()
    stamps = []
    for example in examples:
        rank = ranks[example.order or 0]
        edges[example.tool, rank] += 1
        stamps.append(
            FrameStamp(
                tool=example.tool,
                kind=kind,
                time=EARLIEST_TIME + timedelta(minutes=rank),
                inspection=f"dataset-{rank + 1}",
                edge=edges[example.tool, rank],
                pixel_size_um=example.pixel_size_um,
                file=example.file,
            )
        )
    return stamps
