"""With a file a cut, a layout is worked out once, and a file that differs is read as it would be alone."""

import itertools

import numpy as np
import pytest

from wearflow.datasets.force import open_force_dataset
from wearflow.errors import InputError
from wearflow.recordings import csv_layout
from wearflow.recordings.columns import ReadOptions
from wearflow.recordings.reader import read_columns
from wearflow.recordings.recording import recording_from


def text(head="Time,Fx,Fy\ns,N,N\n", row="{t:.3f},{x:.2f},{y:.2f}", seed=0, tail=""):
    values = np.random.default_rng(seed).normal(0, 50, (40, 2))
    rows = (row.format(t=n / 1000, x=x, y=y, i=round(x), j=round(y)) for n, (x, y) in enumerate(values))
    return head + "\n".join(rows) + "\n" + tail


FORMS = {
    "plain": text(),
    "other values": text(seed=1),
    "swapped": text("Time,Fy,Fx\ns,N,N\n"),
    "other unit": text("Time,Fx,Fy\ns,kN,kN\n"),
    "numbered": text("Time,CH1,CH2\ns,N,N\n"),
    "numbered otherwise": text("Time,CH3,CH4\ns,N,N\n"),
    "stated rate": text("Sampling rate [Hz]:,1000\nFx,Fy\n", "{x:.2f},{y:.2f}"),
    "other stated rate": text("Sampling rate [Hz]:,2000\nFx,Fy\n", "{x:.2f},{y:.2f}"),
    "no names": text("", "{x:.2f},{y:.2f}"),
    "whole numbers": text("", "{i},{j}"),
    "pandas names": text("0,1\n", "{x:.2f},{y:.2f}"),
    "points": text("Time;Fx;Fy\n", "{t:.3f};{x:.2f};{y:.2f}"),
    "commas": text("Time;Fx;Fy\n", "{t:.3f};{x:.2f};{y:.2f}").replace(".", ","),
    "dead": text(row="{t:.3f},{x:.2f},"),
    "remarks": text(row="{t:.3f},{x:.2f},off"),
    "late sensor": text(row="{t:.3f},{x:.2f},off")
    .replace("off", "@", 2)
    .replace("off", "1.5")
    .replace("@", "off"),
    "footer": text(tail="EOF\n"),
    "slip": text(tail="0.040,1.x,2\n0.041,1,2\n"),
    "title of numbers": "Time,Fx,Fy\ns,N,N\n0.1,1.0,2.0\n0.2,1.0,2.0\n" + text("Time,Ax,Ay\n"),
    "rough": text("Time,Fx,operation\n", "{t:.3f},{x:.2f},op1"),
    "finish": text("Time,Fx,operation\n", "{t:.3f},{x:.2f},op2"),
    "empty": "",
}


def outcome(path, like):
    try:
        columns = read_columns(path, ReadOptions(), like)
        recording = recording_from(
            path, columns, None if "Time" in path.read_text() else columns.stated_rate_hz or 1, ReadOptions()
        )
    except InputError as error:
        return str(error)
    labels = [columns.labels.name(0)] if "operation" in columns.names else []
    return recording.describe(), recording.units, labels, np.hstack(list(recording.blocks())).tobytes()


def test_a_file_reads_the_same_after_any_other(tmp_path):
    paths = {name: tmp_path / f"{name}.csv" for name in FORMS}
    for name, path in paths.items():
        path.write_text(FORMS[name])
    alone = {name: outcome(path, None) for name, path in paths.items()}
    opened = {name: read_columns(path, ReadOptions()) for name, path in paths.items() if FORMS[name]}
    for before, name in itertools.product(opened, paths):
        assert outcome(paths[name], opened[before]) == alone[name], (before, name)


@pytest.mark.parametrize("odd_cut, layouts", [(None, 1), (3, 3)])
def test_a_layout_is_worked_out_only_where_it_changes(tmp_path, monkeypatch, odd_cut, layouts):
    folder = tmp_path / "signals" / "T1"
    folder.mkdir(parents=True)
    for cut in range(1, 13):
        names = "Fy,Fx" if cut == odd_cut else "Fx,Fy"
        (folder / f"{cut}.csv").write_text(text(f"Saved:,10:{cut}\nTime,{names}\n", seed=cut))
    calls, find = [], csv_layout.find_block
    monkeypatch.setattr(csv_layout, "find_block", lambda *given: calls.append(given) or find(*given))
    chunks = list(open_force_dataset(tmp_path).messages("T1"))
    assert len(calls) == layouts
    assert [chunk.header.cut for chunk in chunks if chunk.header.channels[0] == "Fy"] == [odd_cut] * bool(
        odd_cut
    )
