"""Operations, parts, conditions and roles, from a dataset's files to its messages."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from nptdms import ChannelObject, TdmsWriter

from wearflow.datasets.force import open_force_dataset
from wearflow.datasets.measured import open_measured_dataset
from wearflow.errors import InputError

PLACES = [(1, "rough", 1), (2, "Tasche ü", 1), (3, "rough", 2)]
SIGNALS = pd.DataFrame(np.repeat(np.array(PLACES, object), 30, axis=0), columns=["cut", "Operation", "part"])
SIGNALS = SIGNALS.astype({"cut": int, "part": int}).assign(Wirk=np.random.default_rng(0).normal(size=90))


def save_tdms(frame, path):
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("g", name, frame[name].tolist()) for name in frame])


def save_hdf5(frame, path):
    with h5py.File(path, "w") as file:
        file.update({name: frame[name].tolist() for name in frame})


SAVERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "log": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.astype({"Operation": "category"}).to_parquet(path),
    "mat": lambda frame, path: scipy.io.savemat(path, {name: frame[name].to_numpy() for name in frame}),
    "tdms": save_tdms,
    "h5": save_hdf5,
}


def dataset(folder, **files):
    for name, text in files.items():
        (folder / (name + (".toml" if name == "dataset" else ".csv"))).write_text(text, "utf-8")
    return open_force_dataset(folder)


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("file_a_cut", [False, True])
def test_signals_name_their_operations_and_parts_in_every_format(tmp_path, suffix, file_a_cut):
    (tmp_path / "signals" / ("T1" * file_a_cut)).mkdir(parents=True)
    for name, frame in SIGNALS.groupby("T1/" + SIGNALS.cut.astype(str)) if file_a_cut else [("T1", SIGNALS)]:
        SAVERS[suffix](frame, tmp_path / "signals" / f"{name}.{suffix}")
    toml = 'sample_rate_hz = 100\nzeroed = true\n[roles]\nwirk = "drive"'
    conditions = "operation,feed\nROUGH,0.2\nTasche ü,0.1"
    headers = [c.header for c in dataset(tmp_path, dataset=toml, conditions=conditions).messages("T1")]
    assert [(h.cut, h.operation, h.part) for h in headers] == PLACES
    assert [h.conditions["feed"] for h in headers] == [0.2, 0.1, 0.2]
    assert all(h.zeroed for h in headers)
    assert all((h.channels, h.roles) == (("Wirk",), {"Wirk": "drive"}) for h in headers)


@pytest.mark.parametrize(
    ("change", "message"), [({"part": 0.5}, "0.5 is not a part"), ({"cut": 1}, "more than one operation")]
)
def test_doubtful_places_are_refused(tmp_path, change, message):
    (tmp_path / "signals").mkdir()
    SIGNALS.assign(**change).to_csv(tmp_path / "signals" / "T1.csv", index=False)
    with pytest.raises(InputError, match=message):
        list(dataset(tmp_path, dataset="sample_rate_hz = 100").messages("T1"))


def test_features_carry_their_place_time_roles_and_conditions(tmp_path):
    cuts = dataset(
        tmp_path,
        features="tool,cut,operation,part,cutting_s,a__rms,b__rms,Fx\n,,,,s,kW,,\n"
        "T1,1,010,1,2.5,1,2,3\n,2,020,1,80,1,2,3\n,5,010,2,,1,2,3\n,9,,,1,1,2,3\n",
        conditions="tool,cut,operation,feed,depth\nT1,1,,0.1,2\nT1,4,,0.3,\nT1,,020,,5\nT1,,030,,6\n",
        dataset='sample_rate_hz = 500\nzeroed = true\n[roles]\nb = "vibration"',
    ).messages("T1")
    first, second, third = next(cuts), next(cuts), next(cuts)
    assert [(cut.operation, cut.part, cut.cutting_s, cut.conditions) for cut in (first, second, third)] == [
        ("010", 1, 2.5, {"feed": 0.1, "depth": 2}),
        ("020", 1, 80, {"feed": 0.1, "depth": 5}),
        ("010", 2, None, {"feed": 0.3, "depth": 2}),
    ]
    assert (first.sample_rate_hz, first.zeroed, set(first.features)) == (
        500,
        True,
        {"a__rms", "b__rms", "Fx"},
    )
    assert first.roles == {"a": "drive", "b": "vibration", "Fx": "force"}
    last = next(cuts)
    assert (last.operation, last.part, last.conditions) == (None, None, {"feed": 0.3, "depth": 2})


def test_an_operation_with_no_conditions_is_named_once(tmp_path, caplog):
    features = "tool,cut,operation,rms\nT1,1,slot,1\nT1,2,Slot,1\nT1,3,face,1\nT1,4,face,1\n"
    cuts = list(
        dataset(tmp_path, features=features, conditions="operation,ap\nslot,2\nfase,1").messages("T1")
    )
    assert [(cut.operation, cut.conditions) for cut in cuts[1:3]] == [("slot", {"ap": 2}), ("face", {})]
    assert caplog.text.count("no row for the operation 'face'") == 1


def test_wear_is_no_feature_and_no_condition_under_any_name(tmp_path):
    wear_um = {cut: 40 + 7 * cut for cut in range(1, 9)}
    rows = "".join(f"T1,{cut},{um / 1000},3,{um},{9 - cut},{um + cut % 2}\n" for cut, um in wear_um.items())
    dataset(
        tmp_path,
        features="tool,cut,y,VBmax,label,RUL,rms\n" + rows,
        wear="tool,cut,vb_um\n" + "".join(f"T1,{cut},{um}\n" for cut, um in wear_um.items()),
        conditions="tool,feed,final wear (µm)\nT1,0.1,96\n",
    )
    first = next(open_measured_dataset(tmp_path)[0].messages("T1"))
    assert (first.features, first.conditions, first.roles) == ({"rms": 48}, {"feed": 0.1}, {"rms": "other"})


def test_a_dataset_overrules_the_guesses_about_its_recordings(tmp_path):
    (tmp_path / "signals" / "T1").mkdir(parents=True)
    rows = "".join(f"{at / 50},{at % 3},{at % 5}\n" for at in range(30))
    (tmp_path / "signals" / "T1" / "1.prn").write_text("tout,Stärke,x\nb,c,d\n" + rows, "cp1252")
    toml = 'encoding = "cp1252"\nheader_row = 1\ntime_column = "tout"\nchannels = ["Stärke"]'
    (chunk,) = dataset(tmp_path, dataset=toml).messages("T1")
    assert (chunk.header.channels, chunk.header.sample_rate_hz) == (("Stärke",), 50)


def test_a_real_part_program(real_data):
    headers = [chunk.header for chunk in open_force_dataset(real_data / "damaged_edges").messages("d12")]
    truth = pd.read_csv(real_data / "damaged_edges" / "truth.csv").query("tool == 'd12'")
    found = [[header.cut, header.operation, header.part] for header in headers if header.end_of_cut]
    assert found == truth[["cut", "operation", "part"]].to_numpy().tolist()
