from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.errors import InputError
from wearflow.recordings import text_body
from wearflow.recordings.reader import open_recording

FORCES = np.random.default_rng(0).normal(0, 50, (2, 40)).round(4)
DYNOWARE = (
    "DynoWare,Version 3.2.5.0\nDate:,Monday, March 4, 2024\nTime:,10:15:00\nSampling rate [Hz]:,1000\n"
    "Samples per channel:,500001\nCycle No:,1\nTime,Fx,Fy\ns,N,N\n"
)
LVM = (
    "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\n***End_of_Header***\t\n\t\n",
    "Channels\t2\t\t\nSamples\t9\t9\t\nDelta_X\t0,001000\t0,001000\t\n***End_of_Header***\t\t\t\n"
    "X_Value\tFx\tFy\tComment\n",
)


def rows(form, mark=".", part=slice(None)):
    numbered = list(enumerate(FORCES.T))[part]
    return "".join(form.format(i=i, t=i / 1000, x=x, y=y) + "\n" for i, (x, y) in numbered).replace(".", mark)


def opened(folder, text, rate_hz=None, name="cut.csv"):
    (folder / name).write_bytes(text.encode())
    recording = open_recording(folder / name, rate_hz)
    return recording, np.concatenate(list(recording.blocks()), axis=1)


TIMED = {
    "dynoware": DYNOWARE + rows("{t},{x},{y}"),
    "dynoware, short": "Cycle No:,1\nTime,Fx,Fy\ns,N,N\n" + rows("{t},{x},{y}"),
    "dynoware, commas twice": DYNOWARE + rows("{t:.3f},{x:.4f},{y:.4f}", ","),
    "semicolons": "\ufeffSlot, 3 mm\r\n\r\nZeit;Fx;Fy\r\n" + rows("{t};{x};{y}\r", ","),
    "milliseconds": "Time (ms)\tFx\tFy\n" + rows("{i}\t{x}\t{y}"),
    "unit in its own row": "time,Fx,Fy\n[ms],[N],[N]\n" + rows("{i},{x},{y}"),
    "unit spelt out": "Time (milliseconds),Fx,Fy\n" + rows("{i},{x},{y}"),
    "units that we do not know": "Time,Fx,Fy\nmsec,lbf,lbf\n" + rows("{i},{x},{y}"),
    "a longer name": "No.,Test time [s],Fx,Fy\n" + rows("{i},{t},{x},{y}"),
    "a longer name over its unit": "Time 1 - default,Fx,Fy\nms,N,N\n" + rows("{i},{x},{y}"),
    "three rows of header": "Time,Fx,Fy\nCH0,CH1,CH2\nms,N,N\n" + rows("{i},{x},{y}"),
    "seconds as the unit": "Time,Fx,Fy\nseconds,N,N\n" + rows("{t},{x},{y}"),
    "a title of numbers": "Test 3,6000,0.1\n\nTime,Fx,Fy\n" + rows("{t},{x},{y}"),
    "the time of day above the names": "Time,10:15:00\nSample rate (Hz),1000\nFx,Fy\n" + rows("{x},{y}"),
    "wear beside the signals": "t,Fx,Fy,VB (µm)\n" + rows("{t},{x},{y},80"),
    "two clocks": "t,Fx,Fy,run_time\n" + rows("{t},{x},{y},{i}"),
    "spaces": "#t Fx Fy\n" + rows("  {t}   {x}  {y}"),
    "numpy.savetxt": "# time_s Fx Fy\n" + rows("{t} {x} {y}"),
    "spaces, also before a unit": "Time (ms) Fx Fy\n" + rows("{i} {x} {y}"),
    "spaces and a row of units": "Time Fx Fy\n[ms] [N] [N]\n" + rows("{i} {x} {y}"),
    "index and remarks": ",t,Fx,unused,Fy,Tacho,state,\n" + rows("{i},{t},{x},,{y},5,ok,"),
    "iso times": "stamp,Fx,Fy\n" + rows("2024-03-04 10:15:00.{i:03d},{x},{y}"),
    "day-first times": "stamp;Fx;Fy\n" + rows("04#03#2024 10:15:00.{i:03d};{x};{y}", ",").replace("#", "."),
    "a time for each eighth row": "t,Fx,Fy\n"
    + "".join(rows(",{x},{y}" if i % 8 else "{t},{x},{y}", part=slice(i, i + 1)) for i in range(40)),
    "a fence around it": "```\nt,Fx,Fy\n" + rows("{t},{x},{y}") + "```\n",
    "a line break in a remark": "t,note,Fx,Fy\n"
    + rows('{t},"a\nb",{x},{y}', part=slice(1))
    + rows("{t},,{x},{y}", part=slice(1, None)),
    "newest first": "t,Fx,Fy\n" + rows("{t},{x},{y}", part=slice(None, None, -1)),
    "empty rows": "t,Fx,Fy\n,,\n" + rows("{t},{x},{y}\n\n,,"),
    "many rows about each channel": "LOGGER 4\n\n2.1.2025\n10:15\n\nTime 1 - default\tFx\tFy\ns\tN\tN\n"
    + "".join(f"Key {i} = 0\tKey {i} = 0\tKey {i} = 0\n" for i in range(12))
    + "Gain\t1\t2\n\n"
    + rows("{t:.3f}\t{x}\t{y}", ","),
    "a counter for each channel": "Name\trun\n\nName\tFx\tName\tFy\nType\tREAL32\tType\tREAL64\n"
    "SampleTime[ms]\t1\tSampleTime[ms]\t1\nOffset\t0\tOffset\t0\nUnit\t(None)\tUnit\t(None)\n\n"
    + rows("{i}\t{x}\t{i}\t{y}", ",")
    + "EOF\n",
    "a table of settings": "rpm,feed,depth\n" + "6000,0.1,2\n" * 5 + "t,Fx,Fy\n" + rows("{t},{x},{y}"),
    "a long list of settings": "".join(f"p{i},{i}\n" for i in range(900)) + "t,Fx,Fy\n" + rows("{t},{x},{y}"),
    "a summary below": "t,Fx,Fy\n" + rows("{t},{x},{y}") + "\nMean,1.5,2.5\nMax,3,4\n",
    "a clock in seconds with any name": "Fx,Fy,Dauer [s]\n" + rows("{x},{y},{t}"),
    "a coarse clock beside a fine one": "Time,elapsed_ms,Fx,Fy\n" + rows("1700000000,{i},{x},{y}"),
    "counters of any name": "tick,Fx,Fy,frame\nms,N,N,\n" + rows("{i},{x},{y},{i}00"),
    "dates and spaces": "Sample rate: 1 kHz\nday at Fx Fy\n" + rows("2/1/2025 10:15:00 {x} {y}"),
    "a slow channel": "t,Fx,Temp,Fy\n"
    + rows("{t},{x},20,{y}", part=slice(4))
    + rows("{t},{x},,{y}", part=slice(4, None)),
    "rate above the header": "Sample rate (kHz),1\nFx,Fy\n" + rows("{x},{y}"),
}


@pytest.mark.parametrize("text", TIMED.values(), ids=TIMED)
def test_files_that_say_their_rate(tmp_path, text):
    recording, samples = opened(tmp_path, text)
    assert (recording.channels, recording.rate_hz) == (("Fx", "Fy"), 1000)
    np.testing.assert_array_equal(samples, FORCES.astype(np.float32))


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        (rows("{x},{y}"), ("channel_1", "channel_2")),
        (rows("{x};{y}", ","), ("channel_1", "channel_2")),
        (rows("{t},{x},{y}"), ("channel_1", "channel_2")),
        (rows("{x},,{y}"), ("channel_1", "channel_3")),
        ("Slot 3\n" + rows("{x},{y}"), ("channel_1", "channel_2")),
        ("Time series\nFx Fy\n" + rows("{x} {y}"), ("Fx", "Fy")),
        ("0,1\n" + rows("{x},{y}"), ("0", "1")),
        ("# Fx,Fy\n" + rows("{x},{y}"), ("Fx", "Fy")),
        ("t,Fz\n" + rows("{x},{y}"), ("t", "Fz")),
        ("scan,sample\n" + rows("{x},{y}"), ("scan", "sample")),
        ("ZYKLUS,a,b\n" + rows("7{i:03},{x},{y}"), ("a", "b")),
        ("a,tout,b\n" + rows("{x},{t},{y}"), ("a", "b")),
        ("a,b,VB,flank wear,RUL\n" + rows("{x},{y},0.1,{x},3"), ("a", "b")),
        ("x-axis,1,2\nsecond,Volt,Volt\n" + rows("{t},{x},{y}"), ("1", "2")),
        ("X,CH1,CH2,Start,Step\nSequence,Volt,Volt,0,0.001\n" + rows("{i},{x},{y},"), ("CH1", "CH2")),
        ("T,Fz\n" + rows("{x},{y}"), ("T", "Fz")),
        ("Fx,rise_time_ms\n" + rows("{x},{y}"), ("Fx", "rise_time_ms")),
        ("Time (days),Fx\n" + rows("{t},{x}"), ("Fx",)),
        ("Fx,Fy\n" + rows("{x},{y}\n,"), ("Fx", "Fy")),
        ("power\n" + rows("{x}"), ("power",)),
        ("Spindle log\npower\n" + rows("{x:.4f}", ","), ("power",)),
    ],
)
def test_files_that_are_given_their_rate(tmp_path, text, channels):
    recording, samples = opened(tmp_path, text, 1000)
    assert recording.channels == channels
    np.testing.assert_array_equal(samples, FORCES[: len(channels)].astype(np.float32))


@pytest.mark.parametrize("header", ["Time (µs),Fx", "Time,Fx\nµs,N"])
def test_microseconds_in_a_windows_code_page_are_not_seconds(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}\n" + rows("{i}00,{x}"), encoding="cp1252")
    with pytest.raises(InputError, match="--encoding"):
        open_recording(tmp_path / "a.csv")
    assert open_recording(tmp_path / "a.csv", encoding="cp1252").rate_hz == 10_000


def test_lvm_segments_follow_each_other(tmp_path):
    first, second = rows("\t{x}\t{y}", ",", slice(20)), rows("\t{x}\t{y}\tok", ",", slice(20, None))
    recording, samples = opened(tmp_path, LVM[0] + LVM[1] + first + "\t\n" + LVM[1] + second, name="a.LVM")
    assert (recording.channels, recording.rate_hz) == (("Fx", "Fy"), 1000)
    np.testing.assert_array_equal(samples, FORCES.astype(np.float32))
    with pytest.raises(InputError, match="another rate"):
        opened(tmp_path, LVM[0] + LVM[1] + first + LVM[1].replace("0,001", "0,002") + second, name="a.lvm")


@pytest.mark.parametrize(
    ("rate_hz", "form"), [(51200, "%.6f"), (51200, "%g"), (300, "%.3f"), (25600, "%.3f")]
)
def test_rounded_times_give_the_true_rate_and_no_gaps(tmp_path, rate_hz, form):
    text = "time_s,Fx\n" + "".join(f"{form % (9 + i / rate_hz)},1\n" for i in range(60_000))
    recording, samples = opened(tmp_path, text)
    assert recording.rate_hz == rate_hz
    np.testing.assert_array_equal(samples, np.ones((1, 60_000)))


@given(start=st.integers(12, 30), lost=st.integers(3, 8), block=st.integers(1, 600), timed=st.booleans())
def test_lost_rows_stay_a_gap_however_the_file_is_read(tmp_path_factory, start, lost, block, timed):
    header, form, filler = ("t,Fx,Fy\n", "{t},{x},{y}", "") if timed else ("Fx,Fy\n", "{x},{y}", ",\n" * 3)
    lost = lost if timed else 3
    text = header + rows(form, part=slice(start)) + filler + rows(form, part=slice(start + lost, None))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_body, "FIRST_BLOCK_CHARACTERS", block)
        patch.setattr(text_body, "BLOCK_CHARACTERS", block)
        _, samples = opened(tmp_path_factory.getbasetemp(), text, 1000)
    expected = FORCES.astype(np.float32)
    expected[:, start : start + lost] = np.nan
    np.testing.assert_array_equal(samples, expected)


def test_a_channel_that_starts_late_is_not_taken_for_empty(tmp_path):
    recording, samples = opened(
        tmp_path, "Fx,Fy\n" + "1.5,\n" * 60_000 + "1.5,2\n" * 200_000 + "1.5,\n" * 30 + "1.5,2", 100
    )
    assert recording.channels == ("Fx", "Fy")
    assert samples[:, -1].tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("text", "rate_hz", "message"),
    [
        ("Fx,Fy\n" + rows("{x},{y}"), None, "--rate-hz.*dataset.toml"),
        ("Time,Fx\n" + rows("{i},{x}"), None, "no unit.*--rate-hz"),
        ("Time (s),Fx\nms,N\n" + rows("{i},{x}"), None, "has the unit 'ms'"),
        ("Time Force X Force Y\n" + rows("{t} {x} {y}"), None, "line 2.*none inside a name"),
        ("Time\t\tFx\t\tFy\n" + rows("{t}\t{x}\t{y}"), None, "line 2.*one separator"),
        (TIMED["dynoware"], 5000, "says 1000 Hz, but 5000"),
        ("Fx\n1\n2\n", 1e6, "outside"),
        ("Fx\n1\n2\n", float("nan"), "outside"),
        ("Fx,Fy\n" + "1.5,2\n" * 30_000 + "1.5,oops\n", 100, "line 30002, column 'Fy'.*not a number"),
        ("Fx,Fy\n#DIV/0!,1\n" + rows("{x},{y}"), 100, "line 2.*not a number"),
        (DYNOWARE + rows("{t:.3f},{x:.4f},{y:.4f}", ",") + "0,04,12,3,5\n", None, "line 49: 5 cells"),
        ("Fx,Fy\n" + rows("{x} N,{y}"), 100, "line 2, column 'Fx'"),
        ("t,Fx\n" + 2 * rows("{t},{x}"), None, "several recordings"),
        ("t,Fx\n" + rows("{t},{x}") + "1e9,1\n", None, "time jumps"),
        ("Fx,Fx\n" + rows("{x},{y}"), 100, "two columns"),
        ("Time,Tacho\n" + rows("{t},{x}"), None, "no column is a signal"),
        ("Fx,Fy\n1,2\n3,4\nOVER,OVER\n" + rows("{x},{y}"), 100, "line 4, column 'Fx'"),
        ("Fx\n1\n2\noops\n" + rows("{x}"), 100, "line 4, column 'Fx'"),
        ("a,b\n" + rows("{x},{y}") + "c,d\n" + rows("{x},{y}"), 100, "line 42.*--header-row"),
        ("dt = 1 ms,dt = 2 ms\n\nFx,Fy\n" + rows("{x},{y}"), None, "both 500 and 1000 Hz"),
        ("Time (days),Fx\n" + rows("{t},{x}"), None, "no unit of time"),
        ("Fx,Fy\nca. 1.5,2\n" + rows("{x},{y}"), 100, "line 2, column 'Fx'"),
        ("Fx,Fy\n" + rows("{x},{y}") + "ca. 1.5,2\n", 100, "line 42, column 'Fx'"),
        ("Fx,Fy\nca. 1,2\n" + rows("{x},{y}"), 100, "line 2, column 'Fx'"),
        ("Fx,Fy\n", 100, "no samples"),
        ("", 100, "no samples"),
        ("F\0x\0", 100, "UTF-16"),
        ("1," * 40_000, 100, "a row for each sample"),
    ],
    ids=lambda value: str(value)[:20].replace("\0", ""),
)
def test_bad_recordings_are_explained(tmp_path, text, rate_hz, message):
    with pytest.raises(InputError, match=f"cut.csv.*{message}"):
        opened(tmp_path, text, rate_hz)


@given(st.text('0123456789.,;\t\n\n "#-eNt:', max_size=80), st.sampled_from(["a.csv", "a.lvm"]))
def test_scrambled_text_opens_or_is_explained(tmp_path_factory, text, name):
    try:
        head = "".join(LVM) if name == "a.lvm" else ""
        recording, samples = opened(tmp_path_factory.getbasetemp(), head + text, 1000, name)
    except InputError as error:
        assert name in str(error)
    else:
        assert len(samples) == len(recording.channels)


def test_parquet_with_a_clock_text_and_nulls(tmp_path):
    path, start = tmp_path / "a.parquet", datetime(2024, 3, 4)
    clock = [start + timedelta(milliseconds=4 * i) for i in range(4)]
    pq.write_table(pa.table({"at": clock, "Fx": [1, 2, None, 4], "operator": list("abcd")}), path)
    recording = open_recording(path)
    assert (recording.channels, recording.rate_hz) == (("Fx",), 250)
    np.testing.assert_array_equal(next(recording.blocks()), [[1, 2, np.nan, 4]])
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        open_recording(path)


def test_a_slip_far_down_is_reported_at_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr("wearflow.recordings.text_body.BLOCK_CHARACTERS", 500)
    monkeypatch.setattr("wearflow.recordings.text_body.FIRST_BLOCK_CHARACTERS", 500)
    lines = ["Fx,Fy", *(f"{n % 7}.5,NA" if n == 50 else f"{n % 7}.5,{n % 3}" for n in range(900))]
    lines[200], lines[400], lines[700] = "", "# a remark", "1.x,2"
    (path := tmp_path / "long.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="line 701, column 'Fx'"):
        open_recording(path, 1000)


def test_empty_rows_are_no_gap_where_the_times_run_on(tmp_path):
    rows = [f"{n / 1000},{n % 7}" for n in range(60)]
    (path := tmp_path / "spaced.csv").write_text("\n".join(["time_s,Fx", *rows[:30], *[","] * 5, *rows[30:]]))
    assert np.hstack(list(open_recording(path).blocks())).tolist() == [[n % 7 for n in range(60)]]
