"""What each column is taken for, and the options that overrule the guess."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from wearflow.errors import InputError
from wearflow.recordings import block_cache
from wearflow.recordings.chunking import recording_chunks
from wearflow.recordings.clocks import counts_evenly
from wearflow.recordings.reader import open_recording, recording_of
from wearflow_app.cli import main

ROWS = np.arange(2000)
X, Y = np.random.default_rng(3).normal(0, 40, (2, 2000)).round(3).astype(np.float32)


def samples(recording):
    return np.hstack(list(recording.blocks()))


def saved(folder, name="a.csv", **columns):
    pd.DataFrame(columns).to_csv(folder / name, index=False)
    return folder / name


@given(
    start=st.floats(-1e4, 1e4), step=st.floats(1e-4, 100), count=st.integers(20, 500), seed=st.integers(0, 99)
)
def test_even_steps_count_in_any_order_and_noise_does_not(start, step, count, seed):
    random, values = np.random.default_rng(seed), start + step * np.arange(count)
    assert counts_evenly(values) and counts_evenly(values[::-1]) and counts_evenly(random.permutation(values))
    assert not counts_evenly(start + step * random.normal(size=count))
    assert not counts_evenly(np.full(count, start))


def test_a_sensor_that_ramps_is_no_counter(tmp_path):
    path = saved(tmp_path, **{"Fx": ROWS, "travel (mm)": ROWS / 10, "packet": ROWS % 256})
    assert open_recording(path, 100).channels == ("Fx", "travel (mm)")
    assert open_recording(path, 100, ["packet"]).channels == ("packet",)


def test_a_row_counter_shows_lost_rows_unless_it_wraps(tmp_path):
    kept = np.delete(ROWS, range(700, 710))
    read = samples(open_recording(saved(tmp_path, cycle=kept, Fx=X[kept]), 100))
    np.testing.assert_array_equal(read[0], np.where(np.isin(ROWS, kept), X, np.nan))
    np.testing.assert_array_equal(samples(open_recording(saved(tmp_path, n=ROWS % 512, Fx=X), 100)), [X])


@pytest.mark.parametrize(
    "present", [ROWS % 10 == 0, ROWS % 2 == 0, ROWS % 8 < 7, ROWS < 900, (ROWS == 0) | (ROWS == 1500)]
)
def test_a_sparse_column_costs_no_rows_and_holds_its_value_when_asked_for(tmp_path, present):
    path = saved(tmp_path, slow=np.where(present, Y, np.nan), Fx=X)
    recording = open_recording(path, 100)
    assert recording.describe() == "100 Hz; force: 'Fx'; left out as empty in many rows: 'slow'"
    np.testing.assert_array_equal(samples(recording), [X])
    held = pd.Series(np.where(present, Y, np.nan)).ffill()
    np.testing.assert_array_equal(samples(open_recording(path, 100, ["Fx", "slow"])), [X, held])


def test_a_rare_remark_costs_no_rows(tmp_path):
    path = saved(tmp_path, Fx=X, event=np.where(ROWS == 1000, "coolant on", ""))
    np.testing.assert_array_equal(samples(open_recording(path, 100)), [X])


def test_a_fault_in_a_column_that_was_not_chosen_does_no_harm(tmp_path):
    path = saved(tmp_path, Fx=X, Fy=np.where(ROWS == 50, "oops", Y))
    np.testing.assert_array_equal(samples(open_recording(path, 100, ["Fx"])), [X])


def test_the_time_column_can_be_named_or_denied(tmp_path):
    path = saved(tmp_path, Fx=X, tout=ROWS / 500, time_s=ROWS / 7)
    assert open_recording(path).rate_hz == 7
    assert [open_recording(path, time_column=name).rate_hz for name in ("TOUT", "2")] == [500, 500]
    denied = open_recording(path, 100, time_column="none")
    assert (denied.rate_hz, denied.channels) == (100, ("Fx",))
    with pytest.raises(InputError, match="choose among 'Fx', 'tout', 'time_s', or none"):
        open_recording(path, time_column="clock")


def test_the_header_row_can_be_given_or_denied(tmp_path):
    body = "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))
    (path := tmp_path / "a.csv").write_text("in,out\n" + "1,2\n" * 30 + "101,102\n" + body)
    recording = open_recording(path, 100, header_row=32)
    assert recording.channels == ("101", "102")
    np.testing.assert_array_equal(samples(recording), [X, Y])
    path.write_text("dry,slot\n" + body)
    assert open_recording(path, 100, header_row=0).channels == ("channel_1", "channel_2")


@pytest.mark.parametrize("name", ["a.prn", "a.001", "a"])
def test_text_opens_under_any_extension(tmp_path, name):
    np.testing.assert_array_equal(samples(open_recording(saved(tmp_path, name, Fx=X), 100)), [X])


def test_three_decimals_after_a_comma_are_no_thousands(tmp_path):
    (path := tmp_path / "a.txt").write_text("n\tFx\n" + "".join(f"{i}\t1{i % 3},250\n" for i in range(30)))
    assert samples(open_recording(path, 100))[0, :2].tolist() == [10.25, 11.25]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_names_need_their_encoding_and_titles_do_not(tmp_path, encoding):
    (path := tmp_path / "a.csv").write_text("Kraft Fräser;Weg\n1,5;2\n2,5;1\n", encoding)
    with pytest.raises(InputError, match="--encoding"):
        open_recording(path, 100)
    assert open_recording(path, 100, encoding=encoding).channels == ("Kraft Fräser", "Weg")
    path.write_text("Fräsen\nFx;Fy\n1,5;2\n2,5;1\n", "cp1252")
    assert open_recording(path, 100).channels == ("Fx", "Fy")


def test_a_large_file_is_parsed_once_and_can_be_read_twice_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(block_cache, "MAX_MEMORY_BYTES", 1000)
    long = np.tile(X, 100)
    recording = open_recording(path := saved(tmp_path, Fx=long), 100)
    path.unlink()
    first, second = zip(*zip(recording.blocks(), recording.blocks(), strict=True), strict=True)
    assert len(first) > 1
    np.testing.assert_array_equal([np.hstack(first), np.hstack(second)], [[long], [long]])


FRAME = pd.DataFrame({"Fx": X, "Fy": Y})


@pytest.mark.parametrize(
    ("data", "rate_hz", "channels"),
    [
        (np.array([X, Y]), 250, ("channel_1", "channel_2")),
        (np.column_stack([ROWS / 250, X, Y]), None, ("channel_1", "channel_2")),
        (pd.DataFrame(np.column_stack([X, Y])), 250, ("channel_1", "channel_2")),
        (X.tolist(), 250, ("channel_1",)),
        (FRAME.Fx, 250, ("Fx",)),
        (FRAME.to_records(), 250, ("Fx", "Fy")),
        (FRAME.assign(time_ms=4 * ROWS, VB=0.1, note="dry", part=3), None, ("Fx", "Fy")),
        (FRAME.set_index(pd.date_range("2025", periods=2000, freq="4ms", tz="UTC")), None, ("Fx", "Fy")),
        (FRAME.set_index(pd.Index(ROWS / 250, name="t")).astype("Float32"), None, ("Fx", "Fy")),
    ],
)
def test_arrays_and_frames_follow_the_rules_for_files(data, rate_hz, channels):
    recording = recording_of(data, rate_hz)
    assert (recording.channels, recording.rate_hz) == (channels, 250)
    np.testing.assert_array_equal(samples(recording), [X, Y][: len(channels)])


def test_the_stream_of_an_array_follows_its_samples():
    streams = [next(recording_chunks(recording_of(data, 100))).header.stream for data in (X, X.copy(), Y)]
    assert streams[0] == streams[1] != streams[2]


@pytest.mark.parametrize(
    "data",
    [np.zeros((2, 3, 4)), ["a", "b"], [], [[1], [1, 2]], X * 1j, pd.DataFrame({"a": [1, "x"]}), FRAME[:0]],
)
def test_what_is_no_recording_is_explained(data):
    with pytest.raises(InputError, match=r"^samples: "):
        recording_of(data, 100)


def test_the_command_shows_and_takes_roles(tmp_path):
    body = "".join(f"{i / 1000},{i},{x},{y},{x},1\n" for i, (x, y) in enumerate(zip(X, Y, strict=True)))
    (path := tmp_path / "a.csv").write_text("Time,k,a,b,c,on\ns,,kN,kW,V,\n" + body)
    arguments = ["features", str(path), "--gate", "on", "--json", "--role"]
    result = CliRunner().invoke(main, [*arguments, "C=vibration"])
    assert json.loads(result.stdout)["roles"] == {"a": "force", "b": "drive", "c": "vibration"}
    said = "1000 Hz; force: 'a'; drive: 'b'; vibration: 'c'; gate: 'on'; time: 'Time'"
    assert f"{said}; left out as a counter: 'k'" in result.stderr
    assert "named 'd'" in CliRunner().invoke(main, [*arguments, "d=drive"]).stderr
    assert "one of force, vibration" in CliRunner().invoke(main, [*arguments, "a=strong"]).stderr
