"""Simulated files of any size, in each form that the commands read."""

import atexit
import json
import shutil
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import cv2
import h5py
import nptdms
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.io
import soundfile

from connectors.simulator.files import write_image_dataset
from connectors.simulator.milling import Process, SimulatedTool
from connectors.simulator.photos import render_microtool

RATE_HZ = 10_000
DEVICES = """<MTConnectDevices><Devices><Device name="mill"><Components>
<Path><DataItems>
<DataItem id="exec" type="EXECUTION"/><DataItem id="prog" type="PROGRAM"/><DataItem id="line" type="LINE"/>
<DataItem id="tool" type="TOOL_NUMBER"/><DataItem id="feed" type="PATH_FEEDRATE"/>
</DataItems></Path>
<Rotary><DataItems>
<DataItem id="rpm" type="ROTARY_VELOCITY"/><DataItem id="load" type="LOAD"/>
</DataItems></Rotary>
</Components></Device></Devices></MTConnectDevices>"""


@cache
def scratch() -> Path:
    """A folder that lasts as long as the run."""
    folder = Path(tempfile.mkdtemp(prefix="wearflow-bench-"))
    atexit.register(shutil.rmtree, folder)
    return folder


def recording(cuts: int, cut_s: float = 1.0) -> pd.DataFrame:
    """A time and five channels, with air between the cuts, to the four decimals that an export has."""
    process = Process(RATE_HZ, cut_s=cut_s, air_s=0.6 * cut_s, life_cuts=10 * cuts)
    tool = SimulatedTool("", process, cuts)
    samples = np.hstack([tool.pass_signal(cut) for cut in range(1, cuts + 1)]).astype(np.float64).round(4)
    channels = dict(zip(process.channels, samples, strict=True))
    return pd.DataFrame({"time_s": np.arange(samples.shape[1]) / RATE_HZ, **channels})


def write_csv(frame: pd.DataFrame, path: Path, separator: str = ",") -> None:
    pyarrow.csv.write_csv(pa.table(frame), path, pyarrow.csv.WriteOptions(delimiter=separator))


def _write_lvm(frame: pd.DataFrame, path: Path) -> None:
    write_csv(frame, path, "\t")
    names = "\t".join(["X_Value", *frame.columns[1:], "Comment"])
    path.write_text(f"LabVIEW Measurement\t\n{names}\n" + path.read_text().partition("\n")[2])


def _write_tdms(frame: pd.DataFrame, path: Path) -> None:
    """In a segment every tenth of a second, as a logger writes it."""
    columns = {name: frame[name].to_numpy() for name in frame.columns[1:]}
    step = {"wf_increment": 1 / RATE_HZ}
    with nptdms.TdmsWriter(path) as file:
        for start in range(0, len(frame), RATE_HZ // 10):
            part = slice(start, start + RATE_HZ // 10)
            file.write_segment([nptdms.ChannelObject("log", n, x[part], step) for n, x in columns.items()])


def _write_hdf5(frame: pd.DataFrame, path: Path) -> None:
    with h5py.File(path, "w") as file:
        file.update({name: column.to_numpy() for name, column in frame.items()})


WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "csv": write_csv,
    "lvm": _write_lvm,
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "tdms": _write_tdms,
    "h5": _write_hdf5,
    "mat": lambda frame, path: scipy.io.savemat(path, {name: x.to_numpy() for name, x in frame.items()}),
    "npy": lambda frame, path: np.save(path, frame.to_numpy()),
    "wav": lambda frame, path: soundfile.write(path, frame.to_numpy()[:, 1:3] / 2000, RATE_HZ),
}
"""By extension."""


def write_signals(folder: Path, cuts: int, file_a_cut: bool) -> Path:
    """A dataset of one tool, with cuts of a fifth of a second."""
    tool = SimulatedTool("T1", Process(RATE_HZ, cut_s=0.2, life_cuts=cuts), 0)
    frames = {
        cut: pd.DataFrame(tool.cut_signal(cut).T.round(2), columns=Process.channels)
        for cut in range(1, cuts + 1)
    }
    (signals := folder / "signals" / ("T1" if file_a_cut else "")).mkdir(parents=True)
    (folder / "dataset.toml").write_text(f"sample_rate_hz = {RATE_HZ}\n")
    if file_a_cut:
        for cut, frame in frames.items():
            write_csv(frame, signals / f"cut_{cut}.csv")
    else:
        pd.concat(frames, names=["cut"]).droplevel(1).reset_index().to_parquet(signals / "T1.parquet")
    return folder


def write_features(folder: Path, tools: int, cuts: int) -> Path:
    """A dataset whose 24 features follow the wear more or less closely. Every fifth cut has a reading."""
    random, numbers = np.random.default_rng(cuts), np.arange(1, cuts + 1)
    kinds = ("mean", "std", "rms", "max", "p2p", "peak")
    names = [f"{channel}__{kind}" for channel in Process.channels[:4] for kind in kinds]
    slopes, features, readings = random.uniform(0, 0.005, len(names)), [], []
    for seed in range(tools):
        tool = SimulatedTool(f"T{seed}", Process(life_cuts=cuts), seed)
        wear_um = np.array([tool.wear_um(cut).max() for cut in numbers])
        values = 100 * (1 + np.outer(wear_um, slopes)) * random.lognormal(0, 0.02, (cuts, len(names)))
        labels = {"tool": tool.name, "cut": numbers}
        features.append(pd.DataFrame(labels | dict(zip(names, values.round(3).T, strict=True))))
        readings.append(pd.DataFrame(labels | {"wear_um": wear_um.round(1)})[4::5])
    folder.mkdir(parents=True)
    write_csv(pd.concat(features, ignore_index=True), folder / "features.csv")
    write_csv(pd.concat(readings, ignore_index=True), folder / "wear.csv")
    return folder


def write_adapter_log(path: Path, parts: int) -> Path:
    """Of the machine in `DEVICES`. A part takes two tools, each for two operations of ten seconds."""
    random, lines = np.random.default_rng(0), []
    for second in range(50 * parts):
        at, time = second % 50, datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=second)
        load = (30 + at // 10 * 10) * random.normal(1, 0.02)
        cutting = f"exec|ACTIVE|tool|{1 + at // 20}|line|{10 + at // 10}|rpm|3000|feed|10|load|{load:.1f}"
        lines.append(
            f"{time:%Y-%m-%dT%H:%M:%S}Z|prog|7|{cutting if at < 40 else 'exec|READY|rpm|0|feed|0'}\n"
        )
    path.write_text("".join(lines))
    return path


@cache
def photos(tools: int) -> Path:
    """A dataset with five marked photos of each micro tool."""
    write_image_dataset(folder := scratch() / f"photos of {tools}", render_microtool, tools, seed=tools)
    return folder


def write_marks(folder: Path, photos: int, form: str) -> Path:
    """Small blank photos, each with one triangle marked in `masks`, `Labelme`, `COCO` or `CVAT`."""
    blank, corners = np.zeros((120, 160), np.uint8), [[20, 20], [90, 25], [50, 60]]
    mask = cv2.fillPoly(blank.copy(), [np.array(corners)], [255])
    names, size = [f"{n}.png" for n in range(photos)], {"height": 120, "width": 160}
    (images := folder / "images").mkdir()
    (folder / "masks").mkdir()
    for name in names:
        cv2.imwrite(str(images / name), blank)
        if form == "masks":
            cv2.imwrite(str(folder / "masks" / name), mask)
        elif form == "Labelme":
            shape = {"label": "wear", "shape_type": "polygon", "points": corners}
            (images / name).with_suffix(".json").write_text(json.dumps({"shapes": [shape]}))
    if form == "COCO":
        region = {"category_id": 1, "segmentation": [np.ravel(corners).tolist()]}
        coco = {
            "images": [{"id": n, "file_name": name, **size} for n, name in enumerate(names)],
            "annotations": [{"image_id": n, **region} for n in range(photos)],
            "categories": [{"id": 1, "name": "wear"}],
        }
        (folder / "coco.json").write_text(json.dumps(coco))
    elif form == "CVAT":
        polygon = '<polygon label="wear" points="20,20;90,25;50,60"/>'
        marked = "".join(f'<image name="{name}" width="160" height="120">{polygon}</image>' for name in names)
        (folder / "cvat.xml").write_text(f"<annotations>{marked}</annotations>")
    return folder


def photo_model() -> Path:
    """The default, trained on `photos(1)`."""
    if not (path := scratch() / "microtool.model").exists():
        import wearflow

        wearflow.train(photos(1), "microtool").save(path)
    return path
