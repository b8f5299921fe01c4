"""Each reader and command on simulated files, and on ten times as much. The worst of them is the result.

Start-up is left out, as it would hide any growth. The ratio is 1 where time grows as the input does, and 0.83
where it grows twelvefold. `python benchmarks/scaling.py replay` runs only the cases with that word.
"""

import multiprocessing
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import scaling_runs
import user_files as files
from scaling_runs import Work
from timing import Result, note

from connectors.topics import open_topics
from wearflow.datasets.force import open_force_dataset
from wearflow.records.message import Message
from wearflow.replays.engine import ReplaySettings
from wearflow.replays.steps import through_steps
from wearflow.settings import Settings


@dataclass(frozen=True)
class Case:
    name: str
    size: int
    """Of the small input."""
    prepare: Callable[[Path, int], Work]
    """Writes an input of some size into a folder."""
    small_runs: int = 3
    """The first of several loads the libraries, and does not count."""


def _command(*arguments: object) -> Work:
    return partial(scaling_runs.command, *arguments)


def _features(extension: str, folder: Path, cuts: int) -> Work:
    frame = files.recording(cuts, 0.25 if extension == "xlsx" else 1.0)
    files.WRITERS[extension](frame, path := folder / f"recording.{extension}")
    return _command("features", path, "--rate-hz", files.RATE_HZ)


def _replay_recording(folder: Path, cuts: int) -> Work:
    files.recording(cuts, 0.5).to_parquet(path := folder / "recording.parquet")
    return _command("replay", path)


def _replay_signals(file_a_cut: bool, folder: Path, cuts: int) -> Work:
    return _command("replay", files.write_signals(folder, cuts, file_a_cut))


def _replay_with_model(folder: Path, cuts: int) -> Work:
    if not (model := files.scratch() / "force.model").exists():
        scaling_runs.command(
            "train", "force", files.write_features(folder / "trained", 4, 60), "--out", model
        )
    dataset = files.write_features(folder / "replayed", 1, cuts)
    return _command("replay", dataset, "--model", model, "--readings", dataset / "wear.csv")


def _replay_log(folder: Path, parts: int) -> Work:
    (devices := folder / "Devices.xml").write_text(files.DEVICES)
    return _command("replay", files.write_adapter_log(folder / "adapter.log", parts), "--devices", devices)


def _on_features(verb: str, grows: str, folder: Path, size: int) -> Work:
    dataset = files.write_features(folder / "tools", **{"tools": 3, "cuts": 40, grows: size})
    return _command(verb, "force", dataset, *(("--out", folder / "model") if verb == "train" else ()))


def _export(folder: Path, cuts: int) -> Work:
    dataset = open_force_dataset(files.write_features(folder / "tools", 1, cuts))
    measured = list(dataset.messages("T0"))
    records = {cut.cut: cut for cut in through_steps(measured, ReplaySettings()).cuts}
    whole = [records[cut.cut].model_copy(update={"features": cut.features}) for cut in measured]
    copies = (cut.model_copy(update={"tool": f"T{n}"}) for n in range(10) for cut in whole)
    messages = (Message(cut.tool, cut.model_dump_json().encode()) for cut in copies)
    open_topics(Settings(log=folder / "log.db")).send("cuts", *messages)
    return _command("export", folder / "{new}", "--config", _settings_with_log(folder))


def _publish(folder: Path, cuts: int) -> Work:
    files.recording(cuts).to_parquet(path := folder / "recording.parquet")
    return _command("publish", path, "--config", _settings_with_log(folder))


def _settings_with_log(folder: Path) -> Path:
    (path := folder / "wearflow.toml").write_text(f"log = '{folder / 'log.db'}'\n")
    return path


def _train_photos(folder: Path, tools: int) -> Work:
    out = files.scratch() / "microtool.model" if tools == 1 else folder / "model"
    return _command("train", "microtool", files.photos(tools), "--out", out)


def _evaluate_photos(folder: Path, tools: int) -> Work:
    """As the photos of one tool, which takes one training where several take four."""
    labels = shutil.copytree(files.photos(tools), folder / "photos") / "labels.csv"
    labels.write_text(re.sub(r",sim-\d+,", ",sim,", labels.read_text()))
    return _command("evaluate", "microtool", labels.parent, "--method", "default")


def _marks(form: str, folder: Path, photos: int) -> Work:
    return partial(scaling_runs.read_marks, files.write_marks(folder, photos, form))


def _inspect(folder: Path, tools: int) -> Work:
    return _command("inspect", files.photos(tools) / "images", "--model", files.photo_model())


def _image_flow(folder: Path, tools: int) -> Work:
    return partial(scaling_runs.image_flow, files.photos(tools), files.photo_model())


CASES = (
    *(Case(f"features of .{x}", 1 if x == "xlsx" else 10, partial(_features, x)) for x in files.WRITERS),
    Case("replay of a recording", 40, _replay_recording),
    Case("replay of a file a cut", 50, partial(_replay_signals, True)),
    Case("replay of a file a tool", 50, partial(_replay_signals, False)),
    Case("replay with a model and readings", 150, _replay_with_model),
    Case("replay of a control's log", 25, _replay_log),
    Case("train force, by tools", 3, partial(_on_features, "train", "tools")),
    Case("train force, by cuts", 40, partial(_on_features, "train", "cuts")),
    Case("evaluate force, by tools", 3, partial(_on_features, "evaluate", "tools")),
    Case("evaluate force, by cuts", 40, partial(_on_features, "evaluate", "cuts")),
    Case("export", 100, _export),
    Case("publish", 10, _publish),
    *(Case(f"marks in {form}", 250, partial(_marks, form)) for form in ("masks", "Labelme", "COCO", "CVAT")),
    Case("train on photos", 1, _train_photos, small_runs=1),
    Case("evaluate on photos", 1, _evaluate_photos, small_runs=1),
    Case("inspect", 1, _inspect),
    Case("image flow", 1, _image_flow),
)


def measure(word: str = "") -> Iterator[Result]:
    results = []
    for case in (case for case in CASES if word in case.name):
        works = []
        for size in (case.size, 10 * case.size):
            (folder := files.scratch() / f"{case.name} {size}").mkdir()
            works.append(case.prepare(folder, size))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            *small, (large_s, large_mb) = fresh.submit(
                scaling_runs.spend, [works[0]] * case.small_runs + works[1:]
            ).result()
        warm = small[1:] or small
        small_s = sum(cpu_s for cpu_s, _ in warm) / len(warm)
        note(
            f"{case.name}: {small_s:.2f} to {large_s:.2f} s of CPU, {large_s / small_s:.1f} times; "
            f"at most {small[-1][1]:.0f} and {large_mb:.0f} MB"
        )
        results.append(Result("scaling", 10 * small_s / large_s, large_s, 10 * small_s, "s of CPU"))
    yield min(results, key=lambda result: result.ratio)


if __name__ == "__main__":
    print(*measure(*sys.argv[1:]))
