"""Simulated tools written as datasets and recordings."""

import csv
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from connectors.simulator.milling import Process, SimulatedTool
from connectors.simulator.photos import Render, render_insert_edge, render_microtool
from wearflow.errors import InputError
from wearflow.recordings.photo import encode_png

_NOTE = "# Simulated by `wearflow simulate`. Accuracy on it says nothing about real tools.\n"


def write_simulated(
    out: Path, tools: int, cuts: int, seed: int, progress: Callable[[int, int], None]
) -> dict[str, Path]:
    written = {
        "force dataset": out / "force",
        "recording": out / "recording.csv",
        "insert dataset": out / "insert",
        "microtool dataset": out / "microtool",
    }
    for path in written.values():
        if path.exists():
            raise InputError(f"{path} exists already, and is left as it is; choose another folder")
    process = Process(life_cuts=cuts)
    cutters = [SimulatedTool(f"sim-{n + 1}", process, 1000 * seed + n) for n in range(tools)]
    write_force_dataset(written["force dataset"], process, cutters, progress)
    _write_recording(written["recording"], process, cutters[0])
    write_image_dataset(written["insert dataset"], render_insert_edge, tools, seed)
    write_image_dataset(written["microtool dataset"], render_microtool, tools, seed)
    return written


def write_force_dataset(
    folder: Path, process: Process, tools: list[SimulatedTool], progress: Callable[[int, int], None]
) -> None:
    (folder / "signals").mkdir(parents=True)
    (folder / "dataset.toml").write_text(
        f"{_NOTE}sample_rate_hz = {process.sample_rate_hz:g}\n"
        f"spindle_rpm = {process.spindle_rpm:g}\nflutes = {process.flutes}\n"
    )
    cuts = range(1, process.life_cuts + 1)
    schema = pa.schema([("cut", pa.int32()), *((channel, pa.float32()) for channel in process.channels)])
    for index, tool in enumerate(tools):
        with pq.ParquetWriter(
            folder / "signals" / f"{tool.name}.parquet", schema, use_dictionary=["cut"]
        ) as file:
            for cut in cuts:
                signal = tool.cut_signal(cut)
                file.write(pa.table([np.full(signal.shape[1], cut, np.int32), *signal], schema=schema))
                progress(index * len(cuts) + cut, len(tools) * len(cuts))
    with (folder / "wear.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["tool", "cut", *(f"flute{n + 1}_um" for n in range(process.flutes))])
        table.writerows([tool.name, cut, *tool.wear_um(cut).round(1)] for tool in tools for cut in cuts)


def _write_recording(path: Path, process: Process, tool: SimulatedTool) -> None:
    """Three cuts with air around them."""
    signal = np.hstack([*(tool.pass_signal(cut) for cut in (1, 2, 3)), tool.air_signal(4)])
    time_s = np.arange(signal.shape[1]) / process.sample_rate_hz
    header = ",".join(["time_s", *process.channels])
    np.savetxt(path, np.vstack([time_s, signal]).T, fmt="%.6g", delimiter=",", header=header, comments="")


def write_image_dataset(folder: Path, render: Callable[[float, int], Render], tools: int, seed: int) -> None:
    """Each tool is photographed five times, from new to worn out."""
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True)
    random = np.random.default_rng(seed)
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "tool", "order", "wear_class", "pixel_size_um", "vb_um"])
        for tool, order in itertools.product(range(1, tools + 1), range(5)):
            shot = render(70 * order * random.uniform(0.8, 1.2), int(random.integers(2**31)))
            name = f"sim-{tool}_{order}.png"
            (folder / "images" / name).write_bytes(encode_png(shot.photo))
            (folder / "masks" / name).write_bytes(encode_png(shot.mask))
            wear_class = "low" if shot.vb_max_um < 100 else "medium" if shot.vb_max_um < 200 else "high"
            table.writerow(
                [name, f"sim-{tool}", order, wear_class, shot.pixel_size_um, round(shot.vb_max_um, 1)]
            )
