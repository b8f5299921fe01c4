import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from wearflow.errors import InputError
from wearflow.recordings import matlab
from wearflow.recordings.reader import open_recording

X = np.random.default_rng(0).integers(-500, 500, (2, 300)).astype(float)
TIME = np.arange(300) / 1000


def samples(recording):
    return np.concatenate(list(recording.blocks()), axis=1)


def save_v73(path, variables):
    def fill(group, values):
        for name, value in values.items():
            if isinstance(value, dict):
                fill(group.create_group(name), value)
            else:
                text = isinstance(value, str)
                group[name] = np.atleast_2d(np.uint16(list(value.encode())) if text else value).T
                group[name].attrs["MATLAB_class"] = np.bytes_("char" if text else "double")

    with h5py.File(path, "w", userblock_size=512) as file:
        fill(file, variables)


def save_tdms(path, channels, segments=1, **properties):
    with TdmsWriter(path) as writer:
        for part in range(segments):
            writer.write_segment(
                [
                    ChannelObject(*name.split("/"), np.array_split(values, segments)[part], properties)
                    for name, values in channels.items()
                ]
            )
    return path


def save_xlsx(path, columns):
    book = openpyxl.Workbook()
    book.active.append(["Trial 4; slot, dry"])
    sheet = book.create_sheet("data")
    for row in [["Trial 4"], [], list(columns), *zip(*columns.values(), strict=True)]:
        sheet.append(row)
    book.save(path)


def save_csv(path, columns):
    np.savetxt(path, np.column_stack(list(columns.values())), delimiter=";", header=";".join(columns))


def save_hdf5_table(path, columns):
    with h5py.File(path, "w") as file:
        file["log"] = np.rec.fromarrays(list(columns.values()), names=list(columns))


SAVERS = {
    "a.csv": save_csv,
    "a.xlsx": save_xlsx,
    "a.parquet": lambda path, columns: pq.write_table(pa.table(columns), path),
    "a.tdms": lambda path, columns: save_tdms(path, {f"g/{k}": v for k, v in columns.items()}, 3),
    "v5.mat": scipy.io.savemat,
    "v73.mat": save_v73,
    "a.h5": save_hdf5_table,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_signals_by_default_and_any_column_by_name(tmp_path, name):
    path = tmp_path / name
    SAVERS[name](path, {"time_s": TIME, "Fx": X[0], "Fy": X[1], "Tool": np.full(300, 7)})
    recording = open_recording(path)
    assert (recording.channels, recording.rate_hz) == (("Fx", "Fy"), 1000)
    np.testing.assert_array_equal(samples(recording), X)
    chosen = open_recording(path, channels=[" TOOL ", "fy"])
    assert (chosen.channels, chosen.rate_hz) == (("Tool", "Fy"), 1000)
    np.testing.assert_array_equal(samples(chosen), [[7] * 300, X[1]])
    with pytest.raises(InputError, match=r"named 'Fz'; choose among .*Fx.*Fy"):
        open_recording(path, channels=["Fz"])


@pytest.mark.parametrize("save", [scipy.io.savemat, save_v73])
@pytest.mark.parametrize(
    ("variables", "channels"),
    [
        ({"F": X, "Fs": 1000, "note": "a text as long as this is no signal"}, ("F_1", "F_2")),
        ({"F": X.T.astype(np.int16), "sample_rate": np.uint16(1000), "gain": [1, 2]}, ("F_1", "F_2")),
        ({"F": np.column_stack([TIME, *X])}, ("F_1", "F_2")),
        ({"run": {"t": TIME, "force": {"x": X[0], "y": X[1]}}}, ("x", "y")),
        ({"Fx": X[0], "Fy": X[1], "setup": {"fs_khz": 1}}, ("Fx", "Fy")),
    ],
)
def test_matlab_layouts(tmp_path, save, variables, channels):
    save(tmp_path / "a.mat", variables)
    recording = open_recording(tmp_path / "a.mat")
    assert (recording.channels, recording.rate_hz) == (channels, 1000)
    np.testing.assert_array_equal(samples(recording), X)


def test_runs_in_one_file_must_be_chosen(tmp_path):
    save_tdms(tmp_path / "a.tdms", {"runs(1)/Fx": X[0], "runs(2)/Fx": X[1]}, wf_increment=0.001)
    scipy.io.savemat(tmp_path / "a.mat", {"runs": [{"Fx": X[0]}, {"Fx": X[1]}], "fs": 1000})
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"--channels among 'runs\(1\)', 'runs\(2\)'"):
            open_recording(path)
        with pytest.raises(InputError, match="'Fx' fits"):
            open_recording(path, channels=["Fx"])
        for choice in ("RUNS(2)", "runs(2)/fx"):
            np.testing.assert_array_equal(samples(open_recording(path, channels=[choice])), X[1:])


def test_matlab_limits_and_unequal_lengths(tmp_path, monkeypatch):
    scipy.io.savemat(tmp_path / "a.mat", {"Fx": X[0], "rpm": X[1, :100]})
    with pytest.raises(InputError, match="differ in rate or length"):
        open_recording(tmp_path / "a.mat", 1000)
    monkeypatch.setattr(matlab, "MAX_V5_BYTES", 1000)
    with pytest.raises(InputError, match=r"-v7\.3"):
        open_recording(tmp_path / "a.mat", 1000)


def test_long_files_come_in_blocks(tmp_path):
    long = np.random.default_rng(1).normal(size=(2, 150_000)).astype(np.float32)
    save_tdms(tmp_path / "a.tdms", {"g/x": long[0], "g/y": long[1]}, 7)
    save_v73(tmp_path / "a.mat", {"F": long})
    for path in tmp_path.iterdir():
        recording = open_recording(path, 1000)
        assert len(list(recording.blocks())) == 3
        np.testing.assert_array_equal(samples(recording), long)


def test_cut_off_tdms_is_trimmed_and_reported_despite_a_stale_index(tmp_path, caplog):
    path = save_tdms(tmp_path / "a.tdms", {"g/Fx": X[0], "g/Fy": X[1]}, 3, wf_increment=0.001)
    path.write_bytes(path.read_bytes()[:-400])
    (tmp_path / "a.tdms_index").write_bytes(b"stale")
    read = samples(open_recording(path))
    assert 200 <= read.shape[1] <= 250
    np.testing.assert_array_equal(read, X[:, : read.shape[1]])
    assert "cut off" in caplog.text


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({}, "does not say its sample rate"),
        ({"wf_increment": 0.001, "NI_Scale[0]_Scale_Type": "Novel"}, "scale that cannot be applied"),
        ({"wf_increment": 0.5, "wf_xunit_string": "Hz"}, "spectrum"),
    ],
)
def test_tdms_that_would_mislead_is_refused(tmp_path, properties, message):
    with pytest.raises(InputError, match=message):
        open_recording(save_tdms(tmp_path / "a.tdms", {"g/Fx": X[0]}, **properties))


@given(st.sampled_from(["a.tdms", "v5.mat", "v73.mat", "a.xlsx", "a.h5"]), st.floats(0, 1))
def test_a_file_cut_anywhere_opens_or_is_explained(tmp_path_factory, name, share):
    path = tmp_path_factory.mktemp("cut") / name
    SAVERS[name](path, {"Fx": X[0], "Fy": X[1]})
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    try:
        read = samples(open_recording(path, 1000))
    except InputError as error:
        assert name in str(error)
    else:
        np.testing.assert_array_equal(read, X[: len(read), : read.shape[1]])


def test_a_byte_that_crashes_scipy_gives_a_message(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"fx": np.arange(50.0) ** 0.5})
    damaged = bytearray((tmp_path / "a.mat").read_bytes())
    damaged[176] = 99  # the type of the array's numbers
    (tmp_path / "a.mat").write_bytes(damaged)
    with pytest.raises(InputError, match="save it again"):
        open_recording(tmp_path / "a.mat", 100)


def test_hdf5_gives_rates_and_units_from_its_attributes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["run/a"], file["run/b"], file["run/tick"] = X[0], X[1], np.arange(300)
        file["run/a"].attrs["units"], file.attrs["sample_rate"], file.attrs["who"] = "N", 2000, "me"
    recording = open_recording(tmp_path / "a.h5")
    assert (recording.roles, recording.rate_hz) == ({"a": "force", "b": "other"}, 2000)
    np.testing.assert_array_equal(samples(recording), X)


@pytest.mark.parametrize(("name", "subtype"), [("a.wav", "PCM_16"), ("a.WAV", "FLOAT"), ("a.flac", "PCM_24")])
def test_sound_is_vibration_at_its_own_rate(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, X.T / 1024, 22_050, subtype)
    recording = open_recording(tmp_path / name)
    assert (recording.roles, recording.rate_hz) == ({"sound_1": "vibration", "sound_2": "vibration"}, 22_050)
    np.testing.assert_allclose(samples(recording), X / 1024, atol=1e-4)


def test_a_numpy_file_is_read_but_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.testing.assert_array_equal(samples(open_recording(tmp_path / "a.npy", 100)), X)
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="cannot be read as an array"):
        open_recording(tmp_path / "a.npy", 100)


@pytest.mark.parametrize(("damage", "count"), [("zeros", 300), ("unclosed", 300), ("metadata", 200)])
def test_tdms_after_a_crash_gives_what_was_written_with_a_warning(tmp_path, caplog, damage, count):
    path = save_tdms(tmp_path / "a.tdms", {"g/Fx": X[0], "g/Fy": X[1]}, 3, wf_increment=0.001)
    content = bytearray(path.read_bytes())
    last = content.rindex(b"TDSm")
    if damage == "unclosed":
        content[last + 12 : last + 20] = b"\xff" * 8
    path.write_bytes(content[: last + 40] if damage == "metadata" else content + bytes(5000))
    np.testing.assert_array_equal(samples(open_recording(path)), X[:, :count])
    assert "cut off" in caplog.text


def test_the_step_that_labview_puts_by_default_is_no_rate(tmp_path):
    save_tdms(tmp_path / "a.tdms", {"g/Fx": X[0]}, wf_increment=1.0)
    rows = "".join(f"{at}\t{x}\n" for at, x in enumerate(X[0]))
    (tmp_path / "a.lvm").write_text("LabVIEW Measurement\nDelta_X\t1.0\nX_Value\tFx\tComment\n" + rows)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="does not say its sample rate"):
            open_recording(path)
        assert open_recording(path, 5000).rate_hz == 5000
