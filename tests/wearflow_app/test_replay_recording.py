"""`wearflow replay FILE`, on a simulated shift that ends in a snap."""

import re

import pandas as pd
import pytest

from connectors.simulator.shift import PARTS
from tests.connectors.mtconnect.test_logs import MILL, parts
from tests.live import json_lines, wearflow
from wearflow.replays.results import clock

GATED = "--gate", "cutting", "--tool-number", "tool_number"


@pytest.fixture(scope="module")
def shift(simulated):
    return pd.read_parquet(simulated / "shift.parquet")


def test_each_cut_has_its_tool_place_and_operation_and_the_snap_shows_in_its_own_cut(simulated, shift):
    lines = json_lines("replay", simulated / "shift.parquet", *GATED)
    rises = shift[shift["cutting"].diff() == 1]
    assert [line["start_s"] for line in lines] == pytest.approx(rises["time_s"].tolist())
    assert [line["tool"] for line in lines] == [f"shift-T{number}" for number in rises["tool_number"]]
    rougher = [line for line in lines if line["tool"] == "shift-T1"]
    assert len({line["operation"] for line in rougher[9:-3]}) == 3
    assert min(line["cut"] for line in lines if "breakage" in line["alerts"]) == 3 * PARTS - 1
    assert rougher[-1]["state"] == "broken"


def test_the_table_gives_the_time_and_the_cause_of_an_alert(simulated, shift):
    printed = wearflow("replay", simulated / "shift.parquet", *GATED).stdout
    minutes, seconds = re.search(rf"BREAKAGE at cut {3 * PARTS - 1}, (\d+):([\d.]+): \w", printed).groups()
    snap_s = shift["time_s"][shift["cutting"].diff() == 1].iloc[-2] + 0.5
    assert 0 <= 60 * int(minutes) + float(seconds) - round(snap_s, 1) <= 0.35


def test_a_recording_that_ends_before_the_snap_raises_no_breakage(shift, tmp_path):
    shift[: shift.index[shift["cutting"].diff() == 1][-2] + 2000].to_parquet(tmp_path / "early.parquet")
    lines = json_lines("replay", tmp_path / "early.parquet", *GATED)
    assert len(lines) == 5 * PARTS - 3
    assert not any("breakage" in line["alerts"] for line in lines)


def test_the_report_is_one_small_file_in_which_names_stay_text(shift, tmp_path):
    shift.rename(columns={"force_x_n": "<b>$F_$ 力"}).to_parquet(tmp_path / "a&b.parquet")
    assert (
        wearflow("replay", tmp_path / "a&b.parquet", *GATED, "--report", tmp_path / "r.html").exit_code == 0
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert f"{5 * PARTS - 2} cuts by 2 tools" in page
    assert f"<b>breakage</b> of a&amp;b-T1 at cut {3 * PARTS - 1}" in page
    assert "&lt;b&gt;$F_$ 力</text>" in page and "<b>$F" not in page
    assert not re.search(r"""(src|href)=["'](?!data:|#)""", page)
    assert len(page) < 1_000_000


def test_a_dataset_has_a_report_of_its_tools(simulated, tmp_path):
    words = "--model", simulated / "force.model", "--report", tmp_path / "r.html"
    assert wearflow("replay", simulated / "force", *words).exit_code == 0
    assert (tmp_path / "r.html").read_text("utf-8").count("flank wear, µm") == 3


def test_readings_correct_a_recordings_tool(simulated, tmp_path):
    (tmp_path / "read.csv").write_text("tool,cut,vb_um\nrecording,2,80\nrecording,9,90\n")
    words = "replay", simulated / "recording.csv", "--readings", tmp_path / "read.csv"
    assert [line["measured_um"] for line in json_lines(*words)] == [None, 80, None]
    assert "ends at cut 3: cut 9" in wearflow(*words).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["{}/force", "--gate", "G"], "--gate is for a recording"),
        (["{}/force", "--header-row", "0"], "--header-row is for a recording"),
        (["{}/recording.csv", "--gate", "G"], "no channel 'G'"),
        (["{}/recording.csv", "--gate", "force_x_n", "--whole"], "give one"),
        (["{}/recording.csv", "--report", "{}/recording.csv"], "would replace"),
        (["{}/recording.csv", "--device", "mill"], "--devices"),
    ],
)
def test_bad_options_are_refused(simulated, words, message):
    result = wearflow("replay", *(word.format(simulated) for word in words))
    assert result.exit_code != 0
    assert message in result.stderr


def test_a_place_in_a_recording_reads_like_a_clock():
    assert [clock(s) for s in (0, 12.54, 59.96, 3725.2)] == ["0:00.0", "0:12.5", "1:00.0", "1:02:05.2"]


def test_a_controls_log_is_replayed_under_the_settings_and_drawn(tmp_path):
    (tmp_path / "log").write_text("\n".join(parts(*[("tool|7", 40)] * 3)))
    (tmp_path / "xml").write_text(MILL)
    (tmp_path / "toml").write_text(
        '[tool_types.drill]\nlife_parts = 10\n[machines.mill]\ntool_types = { 7 = "drill" }\n'
        'control = { driver = "mtconnect", url = "http://127.0.0.1:1" }\n'
    )
    words = "replay", tmp_path / "log", "--devices", tmp_path / "xml", "--config", tmp_path / "toml"
    assert "with --devices" in wearflow(*words[:2]).stderr
    lines = json_lines(*words)
    assert [(line["cut"], line["tool_type"]) for line in lines] == [(cut, "drill") for cut in range(1, 7)]
    assert lines[2]["start_s"] - lines[0]["start_s"] == pytest.approx(100)
    assert "6 cuts of 1 tool" in wearflow(*words, "--report", tmp_path / "r.html").stdout
    assert "6 cuts by 1 tool, in 2 operations" in (tmp_path / "r.html").read_text("utf-8")
