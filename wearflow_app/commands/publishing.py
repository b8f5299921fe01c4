"""The work of `wearflow publish`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from connectors.datasets import frame_messages, frame_stamps, sample_message, tool_messages
from connectors.topics import Topics
from wearflow.datasets.force import open_force_dataset
from wearflow.datasets.images import open_image_dataset, photo_path
from wearflow.errors import InputError
from wearflow.force.windows import CutWindower
from wearflow.recordings.chunking import pieces, start_time
from wearflow.recordings.options import RecordingOptions
from wearflow.records.frames import Kind
from wearflow.records.message import Message
from wearflow_app.terminal import output


def publish_recording(
    path: Path,
    how: RecordingOptions,
    machine: str | None,
    tool: str | None,
    topics: Topics,
    as_json: bool,
) -> None:
    recording = how.open(path)
    # Read through first, so that nothing is sent of a damaged file. Its time orders a tool's recordings.
    length = max(offset + samples.shape[1] for offset, samples in pieces(recording))
    chunks = how.chunks(
        recording, machine=machine, tool=tool, time=start_time(path, length / recording.rate_hz)
    )
    first = next(chunks)  # a wrong name is reported before any wait for the broker
    counts: Counter[str] = Counter()

    def messages(bar: output.Bar) -> Iterator[Message]:
        windower = CutWindower()  # only to say what the flow will find
        for chunk in chain([first], chunks):
            counts.update(cut.tool for cut in windower.push(chunk))
            yield sample_message(chunk)
            bar.advance()

    with closing(topics.writer("samples")) as writer, output.progress(f"Publishing {path.name}") as bar:
        writer.write_batch(messages(bar))
    for name, cuts in counts.items():
        output.report(as_json, {"tool": name, "cuts": cuts}, f"Published {cuts} cuts of {name}.")
    if not counts:
        output.say(f"{path} was published, but no cut was found in it. Try options with `wearflow features`.")


def publish_cuts(
    path: Path, tools: Sequence[str], encoding: str | None, topics: Topics, as_json: bool
) -> None:
    dataset = open_force_dataset(path, encoding)
    chosen = _choose(path, dataset.tools, tools)
    with closing(topics.writer("samples")) as writer:
        for tool in chosen:
            cuts = dataset.cut_count(tool)
            with output.progress(f"Publishing {tool}", cuts) as bar:
                writer.write_batch(tool_messages(dataset, tool, bar.advance))
            output.report(as_json, {"tool": tool, "cuts": cuts}, f"Published {cuts} cuts of {tool}.")


def publish_photos(
    path: Path,
    tools: Sequence[str],
    kind: Kind | None,
    encoding: str | None,
    topics: Topics,
    as_json: bool,
) -> None:
    examples = open_image_dataset(path, need_masks=False, encoding=encoding)
    chosen = set(_choose(path, list(dict.fromkeys(example.tool for example in examples)), tools))
    stamped = zip(examples, frame_stamps(examples, kind), strict=True)
    photos = sorted((pair for pair in stamped if pair[0].tool in chosen), key=lambda pair: pair[1].time)
    with closing(topics.writer("frames")) as writer, output.progress("Publishing", len(photos)) as bar:
        for example, stamp in photos:
            writer.write_batch(frame_messages(stamp, photo_path(path, example)))
            bar.advance()
    output.report(as_json, {"photos": len(photos)}, f"Published {len(photos)} photos.")


def _choose(path: Path, known: Sequence[str], asked: Sequence[str]) -> Sequence[str]:
    if unknown := [tool for tool in asked if tool not in known]:
        raise InputError(f"{path} has no tool {unknown[0]}; it has {', '.join(known[:20])}")
    return asked or known
