import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wearflow.datasets.force import open_force_dataset
from wearflow.datasets.wear import read_wear
from wearflow.errors import InputError
from wearflow.records.base import EARLIEST_TIME

CUTS = {
    cut: np.random.default_rng(cut).normal(size=(count, 2)).astype(np.float32)
    for cut, count in {2: 2500, 3: 40, 10: 1024}.items()
}
CUTS[2][1500:1510, 1] = np.nan
TOML = "sample_rate_hz = 1000\nspindle_rpm = 6000\nflutes = 2\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def as_csv(rows, header="Fx,Fy\n"):
    return header + "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist())


def as_files(folder):
    files = {f"signals/T1/run7_cut{cut}.csv": as_csv(rows) for cut, rows in CUTS.items()}
    return write(folder, files | {"dataset.toml": TOML})


def as_parquet(folder, order):
    cuts = np.concatenate([np.full(len(rows), cut) for cut, rows in CUTS.items()])
    x, y = np.concatenate(list(CUTS.values())).T
    within = np.concatenate([np.arange(len(rows)) for rows in CUTS.values()])
    by = {"rising": cuts, "falling": -cuts, "interleaved": within}[order]
    (folder / "signals").mkdir(parents=True)
    table = pa.table({"Cut": cuts, "Fx": x, "Fy": y}).take(np.argsort(by, kind="stable"))
    pq.write_table(table, folder / "signals" / "T1.parquet", row_group_size=700)
    return write(folder, {"dataset.toml": TOML})


def content(folder):
    chunks = open_force_dataset(folder).messages("T1")
    return [(chunk.header.model_dump(exclude={"stream"}), chunk.samples.tolist()) for chunk in chunks]


def stream(folder):
    first = next(open_force_dataset(folder).messages("T1"))
    return getattr(first, "header", first).stream


def test_chunks_carry_cuts_flags_and_conditions(tmp_path):
    write(as_files(tmp_path), {"conditions.csv": "Tool;Spindle RPM;Feed;material\nT1;5000;0,05;Ti\n"})
    dataset = open_force_dataset(tmp_path)
    headers = [chunk.header for chunk in dataset.messages("T1")]
    assert dataset.cut_count("T1") == 3
    assert [(h.cut, h.first_sample, h.end_of_cut, h.end_of_stream) for h in headers] == [
        (2, 0, False, False),
        (2, 1024, False, False),
        (2, 1510, True, False),
        (3, 2500, True, False),
        (10, 2540, True, True),
    ]
    assert [(h.time - headers[0].time).total_seconds() for h in headers] == [0, 1.024, 1.51, 2.5, 2.54]
    assert all(h.conditions == {"spindle_rpm": 5000, "feed": 0.05} and h.flutes == 2 for h in headers)


@pytest.mark.parametrize("order", ["rising", "falling", "interleaved"])
def test_both_signal_forms_give_the_same_chunks(tmp_path, order):
    assert content(as_parquet(tmp_path / "a", order)) == content(as_files(tmp_path / "b"))


def test_stray_files_letter_case_and_a_broken_wear_file_change_nothing(tmp_path):
    clean = content(as_files(tmp_path))
    strays = [
        ".DS_Store",
        "._run7_cut2.csv",
        "~$run7_cut3.csv",
        "Thumbs.db",
        "notes 2.csv",
        "day 3.txt",
        "4.jpg",
    ]
    write(tmp_path, {f"signals/{place}{name}": "x" for name in strays for place in ("", "T1/")})
    write(tmp_path, {"wear.csv": "\0", "signals/T1/run7_cut3.csv": as_csv(CUTS[3], "FX,fy\n")})
    assert open_force_dataset(tmp_path).tools == ("T1",)
    assert content(tmp_path) == clean


@pytest.mark.parametrize("name", ["features.csv", "signals/T1/1.csv"])
def test_the_stream_follows_the_data_and_not_the_place(tmp_path, name):
    here = write(tmp_path / "here", {name: "tool,cut,x\nT1,1,0.5\n", "dataset.toml": TOML})
    there = shutil.copytree(here, tmp_path / "there")
    assert stream(here) == stream(there)
    assert stream(here) != stream(write(there, {name: "tool,cut,x\nT1,1,0.6\n"}))


def test_features_come_in_cut_order(tmp_path):
    write(
        tmp_path,
        {"features.csv": "tool,cut,rms,peak,note\nT10,1,1,2,\nT2,9,3,,dull\nT2,4.0,5,inf,\nT2,9,3,,\n"},
    )
    dataset = open_force_dataset(tmp_path)
    first, second = dataset.messages("T2")
    assert dataset.tools == ("T2", "T10")
    assert [(m.cut, m.first_sample, m.features) for m in (first, second)] == [
        (4, 0, {"rms": 5}),
        (9, 1, {"rms": 3}),
    ]
    assert EARLIEST_TIME < first.time < second.time


@pytest.mark.parametrize("inner", ["c1", "c1/c1"])
@pytest.mark.parametrize("wear", ["c1_wear.csv", "c1/c1_wear.csv"])
def test_the_phm_download(tmp_path, inner, wear):
    rows = np.random.default_rng(1).normal(size=(30, 7)).round(3)
    write(tmp_path, {f"{inner}/c_1_{cut:03}.csv": as_csv(rows, "") for cut in (1, 2)})
    write(tmp_path, {wear: "cut,flute_1,flute_2,flute_3\n1,32.3,48.9,37.7\n"})
    _, last = open_force_dataset(tmp_path).messages("c1")
    header = last.header
    assert (header.cut, header.sample_rate_hz, header.flutes, header.conditions) == (
        2,
        50_000,
        3,
        {"spindle_rpm": 10_400},
    )
    assert (header.channels[0], header.channels[-1]) == ("force_x_n", "ae_rms_v")
    np.testing.assert_array_equal(last.samples, rows.T.astype(np.float32))
    assert read_wear(tmp_path) == {"c1": {1: (32.3, 48.9, 37.7)}}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"dataset.toml": "sample_rate = 1000"}, "unknown key 'sample_rate'; the keys are sample_rate_hz"),
        ({"dataset.toml": "sample_rate_hz = 1,5"}, "dataset.toml.*line 1"),
        ({"dataset.toml": "sample_rate_hz = -1"}, "dataset.toml: sample_rate_hz"),
        ({"dataset.toml": ""}, "cut2.csv.*sample_rate_hz in dataset.toml"),
        ({"features.csv": "tool,cut,x\nT1,1,1"}, "both features.csv and signals"),
        ({"signals/T1/002.csv": ""}, "both cut 2"),
        ({"signals/T1/cut0.csv": ""}, "from 1"),
        ({"signals/T1/11.csv": "a,b\n1,2\n"}, "11.csv: has the channels a, b"),
        ({"signals/T1.parquet": ""}, "signals twice"),
        ({"dataset.toml": 'encoding = "ansi-1"'}, "dataset.toml: encoding: 'ansi-1' is not an encoding"),
        ({"dataset.toml": '[roles]\nFx = "strong"'}, "roles.Fx: Input should be 'force'"),
        ({"conditions.csv": "tool,operation,feed\nT1,a,1\nT1,b,2"}, "by operation, but cut 2 names none"),
        ({"conditions.csv": "tool,feed\nt01,1"}, "'t01', but the cuts are of 'T1'"),
        ({"conditions.csv": "tool,spindle_rpm\nT1,0"}, "line 2, column 'spindle_rpm'"),
    ],
)
def test_faults_of_a_dataset_are_explained(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        content(write(as_files(tmp_path), files))


def test_a_folder_with_no_cuts_says_what_to_add(tmp_path):
    with pytest.raises(InputError, match=r"no cuts found; add features\.csv"):
        open_force_dataset(tmp_path)


def test_a_row_of_units_a_slip_of_case_and_a_wear_column_are_not_features(tmp_path, caplog):
    text = "tool,cut,rms,VB\n,,N,µm\nT1,1,1,50\nt1,2,2,60\nT1,3,3,70\na,1,4,50\nA,1,5,50\n"
    dataset = open_force_dataset(write(tmp_path, {"features.csv": text}))
    assert dataset.tools == ("A", "a", "T1")
    assert [m.features for m in dataset.messages("T1")] == [{"rms": 1}, {"rms": 2}, {"rms": 3}]
    assert "'VB' is wear" in caplog.text


@pytest.mark.parametrize(
    "header", ["tool,RPM,feed", "tool,Spindle speed,feed\n,1/min,mm/rev", "tool,n (rpm),feed"]
)
def test_the_spindle_speed_under_other_names(tmp_path, header):
    write(as_files(tmp_path), {"conditions.csv": f"{header}\nt1,5000,0.1\n"})
    assert open_force_dataset(tmp_path).conditions("T1") == {"spindle_rpm": 5000, "feed": 0.1}


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"conditions.csv": "tool,feed\n1,0.1\n"}, "has no row for 'T1'"),
        ({"signals/T2/monday/1.csv": "Fx\n1\n"}, "T2: passed over"),
        ({"signals/T2.dwd": "\0"}, "T2.dwd: passed over"),
    ],
)
def test_what_is_left_out_is_said(tmp_path, caplog, files, warning):
    assert open_force_dataset(write(as_files(tmp_path), files)).tools == ("T1",)
    assert warning in caplog.text


def test_a_stray_table_does_not_turn_cuts_into_notes(tmp_path):
    files = {f"signals/T1/{cut}.txt": as_csv(CUTS[3]) for cut in range(1, 6)}
    write(tmp_path, files | {"signals/T1/summary_2024.csv": "day,parts\n1,5\n", "dataset.toml": TOML})
    with pytest.raises(InputError, match=r"summary_2024\.csv: .*move the file away"):
        content(tmp_path)
