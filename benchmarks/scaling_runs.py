"""What `scaling` runs in a fresh process. It imports little, so that the peak memory is the command's."""

import logging
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import psutil

from wearflow_app.cli import main

Work = Callable[[], object]


def spend(works: Sequence[Work]) -> list[tuple[float, float]]:
    """For each in turn: the seconds of CPU, threads and children included, and the peak MB so far."""
    spent = []
    for work in works:
        before_s = _cpu_s()
        work()
        peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        spent.append((_cpu_s() - before_s, int(peak_kb) / 1e3))
    for helper in psutil.Process().children():  # the MATLAB reader's, which would outlive this pool
        helper.terminate()
    return spent


def command(*arguments: object) -> None:
    """`wearflow ...`, less the start of Python and the imports. `{new}` stands for a name not yet taken."""
    logging.disable(logging.WARNING)
    for path in (word for word in arguments if isinstance(word, Path) and word.is_file()):
        path.touch()  # or the workbook that was read last would still be in memory
    words = [str(word).replace("{new}", str(time.monotonic_ns())) for word in arguments]
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        main(words, standalone_mode=False)


def read_marks(folder: Path) -> None:
    from wearflow.datasets.images import open_image_dataset

    assert all(example.mask().any() for example in open_image_dataset(folder))


def image_flow(folder: Path, model_path: Path) -> None:
    from bytewax.testing import run_main

    from connectors.datasets import frame_messages, frame_stamps
    from connectors.memory import MemorySink, MemorySource
    from flows import image
    from wearflow.datasets.images import open_image_dataset, photo_path
    from wearflow.settings.catalogue import ByToolType
    from wearflow.vision.model import load

    logging.disable(logging.WARNING)
    examples, done, rejected = open_image_dataset(folder), [], []
    stamped = zip(examples, frame_stamps(examples, "microtool"), strict=True)
    frames = (part for one, stamp in stamped for part in frame_messages(stamp, photo_path(folder, one)))
    models = {"microtool": ByToolType(load(model_path))}
    sinks = MemorySink(done.append), MemorySink(rejected.append)
    run_main(image.image_flow(models, MemorySource("frames", frames, batch=1), *sinks))
    assert (len(done), rejected) == (len(examples), [])


def _cpu_s() -> float:
    children = psutil.Process().children(recursive=True)
    return time.process_time() + sum(os.times()[2:4]) + sum(sum(child.cpu_times()[:2]) for child in children)
