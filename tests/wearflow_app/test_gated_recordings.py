from itertools import groupby

import pytest

from tests.live import WEARFLOW, background, env_of, json_lines, read_topic, wearflow
from wearflow.recordings.chunking import recording_chunks
from wearflow.recordings.reader import open_recording

GATED = ("--rate-hz", 1000, "--gate", "CUT_Signal", "--tool-number", "TOOL_Number")


@pytest.fixture
def lathe(real_data):
    return real_data / "recordings" / "cnc_cut_signal.mat"


def test_the_lathes_gate_gives_its_sixty_cuts(lathe):
    cuts = json_lines("features", lathe, *GATED, "--channels", "power_mainspindle")
    assert len(cuts) == 60
    assert not any(cut["truncated"] for cut in cuts)
    assert round(1000 * sum(cut["end_s"] - cut["start_s"] for cut in cuts)) == 109808
    assert (cuts[0]["start_s"], cuts[0]["end_s"], cuts[0]["tool"]) == (2.44, 4.08, "cnc_cut_signal-T22")
    assert {name.partition("__")[0] for name in cuts[0]["features"]} == {"Power_MainSpindle"}


def test_the_lathes_chunks_change_tool_seventeen_times(lathe):
    chunks = recording_chunks(
        open_recording(lathe, 1000), gate="cut_signal", tool_number="tool_number", machine="m"
    )
    numbers = [8, 22, 54, 32, 36, 57, 37, 5, 15, 11, 23, 1, 21, 3, 13, 17, 15, 8]
    assert [tool for tool, _ in groupby(chunk.header.tool for chunk in chunks)] == [
        f"m-T{n}" for n in numbers
    ]


def test_the_gate_and_the_tool_number_may_be_named_cut_and_tool(tmp_path):
    rows = "".join(f"{i % 7},{int(1000 <= i < 3000)},4\n" for i in range(4000))
    (tmp_path / "log.csv").write_text("power,Cut,Tool\n" + rows)
    [cut] = json_lines("features", tmp_path / "log.csv", *GATED[:2], "--gate", "cut", "--tool-number", "tool")
    assert (cut["start_s"], cut["end_s"], cut["tool"]) == (1, 3, "log-T4")


def test_a_published_recording_gives_the_cuts_that_features_shows(on_log, lathe):
    env = env_of(on_log)
    said = json_lines("publish", lathe, *GATED, "--machine", "cnc_cut_signal", env=env)
    assert sum(line["cuts"] for line in said) == 60
    with background([*WEARFLOW, "run", "force"], env):
        records = read_topic(on_log, "cuts", until=lambda records: len(records) >= 60)
    shown = json_lines("features", lathe, *GATED)
    assert {r["start_s"]: (r["tool"], r["features"]) for r in records} == {
        cut["start_s"]: (cut["tool"], cut["features"]) for cut in shown
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["features", "recording.csv", "--gate", "nope"], "no channel 'nope' for the gate"),
        (["features", "recording.csv", "--gate", "g", "--whole"], "give one"),
        (["publish", "recording.csv", "--tool", "a", "--tool-number", "b"], "one --tool"),
        (["publish", "force", "--rate-hz", "5"], "--rate-hz is for a recording"),
    ],
)
def test_options_that_cannot_be_met_are_refused(simulated, arguments, message):
    result = wearflow(arguments[0], simulated / arguments[1], *arguments[2:])
    assert result.exit_code != 0
    assert message in result.stderr
