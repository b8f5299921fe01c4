"""Simulated tools written as datasets and recordings."""

import csv
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from connectors.simulator.milling import IDLE, Process, SimulatedTool
from connectors.simulator.photos import Render, render_insert_edge, render_microtool
from connectors.simulator.program import BRACKET, Pocket, ProgramTool
from connectors.simulator.shift import write_shift
from wearflow.errors import InputError
from wearflow.recordings.photo import encode_png
from wearflow.records.samples import Samples

_NOTE = "# Simulated by `wearflow simulate`. Accuracy on it says nothing about real tools.\n"


def write_simulated(
    out: Path, tools: int, cuts: int, seed: int, progress: Callable[[int, int], None]
) -> dict[str, Path]:
    written = {
        "force dataset": out / "force",
        "part-program dataset": out / "program",
        "recording": out / "recording.csv",
        "shift's recording": out / "shift.parquet",
        "insert dataset": out / "insert",
        "microtool dataset": out / "microtool",
    }
    for path in written.values():
        if path.exists():
            raise InputError(f"{path} exists already, and is left as it is; choose another folder")
    process = Process(life_cuts=cuts)
    cutters = [SimulatedTool(f"sim-{n + 1}", process, 1000 * seed + n) for n in range(tools)]
    write_force_dataset(written["force dataset"], process, cutters, progress)
    rougher = BRACKET.pockets[0]
    rougher = replace(rougher, life_parts=math.ceil(cuts / len(rougher.operations)))
    write_program_dataset(written["part-program dataset"], rougher, range(1000 * seed, 1000 * seed + tools))
    _write_recording(written["recording"], process, cutters[0])
    write_shift(written["shift's recording"], seed)
    write_image_dataset(written["insert dataset"], render_insert_edge, tools, seed)
    write_image_dataset(written["microtool dataset"], render_microtool, tools, seed)
    return written


def write_force_dataset(
    folder: Path, process: Process, tools: list[SimulatedTool], progress: Callable[[int, int], None]
) -> None:
    """Tools that repeat one cut, as in a laboratory."""
    _start_dataset(folder, process)
    cuts = range(1, process.life_cuts + 1)
    schema = pa.schema([("cut", pa.int32()), *((channel, pa.float32()) for channel in process.channels)])
    for index, tool in enumerate(tools):
        with pq.ParquetWriter(
            folder / "signals" / f"{tool.name}.parquet", schema, use_dictionary=["cut"]
        ) as file:
            for cut in cuts:
                signal = _with_idle_power(tool.cut_signal(cut))
                file.write(pa.table([np.full(signal.shape[1], cut, np.int32), *signal], schema=schema))
                progress(index * len(cuts) + cut, len(tools) * len(cuts))
    _write_wear(
        folder, process, ([tool.name, cut, *tool.wear_um(cut).round(1)] for tool in tools for cut in cuts)
    )


def write_program_dataset(folder: Path, pocket: Pocket, seeds: Sequence[int]) -> None:
    """The successive tools of one pocket of a part program, each measured after every part."""
    process, each = pocket.process, len(pocket.operations)
    _start_dataset(folder, process)
    tools = {f"{pocket.tool_type}-{n}": ProgramTool(pocket, seed) for n, seed in enumerate(seeds, 1)}
    cuts = range(1, pocket.life_parts * each + 1)
    labels = [("cut", pa.int32()), ("operation", pa.string()), ("part", pa.int32())]
    schema = pa.schema([*labels, *((channel, pa.float32()) for channel in process.channels)])
    for name, tool in tools.items():
        path = folder / "signals" / f"{name}.parquet"
        with pq.ParquetWriter(path, schema, use_dictionary=[label for label, _ in labels]) as file:
            for cut in cuts:
                part, index = divmod(cut - 1, each)
                signal = _with_idle_power(tool.cut_signal(cut))
                said = (cut, pocket.operations[index].name, part + 1)
                columns = [pa.repeat(value, signal.shape[1]) for value in said]
                file.write(pa.table([*columns, *signal], schema=schema))
    feeds = {operation.name: pocket.process_of(operation).feed_mm_per_min for operation in pocket.operations}
    conditions = ([name, operation, round(feed)] for name in tools for operation, feed in feeds.items())
    _write_table(folder / "conditions.csv", ["tool", "operation", "feed_mm_per_min"], conditions)
    measured = itertools.product(tools.items(), cuts[each - 1 :: each])
    _write_wear(folder, process, ([name, cut, *tool.wear_um(cut).round(1)] for (name, tool), cut in measured))


def _with_idle_power(cut_signal: Samples) -> Samples:
    """A cut as a dataset holds it: the forces are zeroed, and the drive is as it was measured."""
    return cut_signal + IDLE.astype(np.float32)[:, None]


def _start_dataset(folder: Path, process: Process) -> None:
    (folder / "signals").mkdir(parents=True)
    (folder / "dataset.toml").write_text(
        f"{_NOTE}sample_rate_hz = {process.sample_rate_hz:g}\n"
        f"spindle_rpm = {process.spindle_rpm:g}\nflutes = {process.flutes}\nzeroed = true\n"
    )


def _write_wear(folder: Path, process: Process, rows: Iterable[list[object]]) -> None:
    flutes = [f"flute{n + 1}_um" for n in range(process.flutes)]
    _write_table(folder / "wear.csv", ["tool", "cut", *flutes], rows)


def _write_table(path: Path, header: list[str], rows: Iterable[list[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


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
