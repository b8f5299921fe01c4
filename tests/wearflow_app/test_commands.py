import shutil

import pytest

from tests.live import json_lines, wearflow
from wearflow.datasets.wear import read_wear


def test_replay_follows_a_simulated_tool_without_its_readings(simulated, tmp_path):
    folder = shutil.copytree(simulated / "force", tmp_path / "force")
    truth = read_wear(folder / "wear.csv")
    (folder / "wear.csv").write_text("never opened")
    lines = json_lines("replay", folder, "--model", simulated / "force.model")
    assert [(line["tool"], line["cut"]) for line in lines] == [(t, c) for t in truth for c in range(1, 21)]
    for line in lines:
        assert line["wear_low_um"] <= line["wear_um"] <= line["wear_high_um"]
        assert line["wear_um"] == pytest.approx(max(truth[line["tool"]][line["cut"]]), abs=45)


@pytest.mark.parametrize("method", ["pshmco", "m2hmm-snph", "m2hmm-dh-hard-windowed-flutes"])
def test_the_papers_methods_train_on_its_own_features_and_replay(simulated, tmp_path, method):
    [trained] = json_lines("train", "force", simulated / "force", "--out", tmp_path / "m", "--method", method)
    assert len(trained["features"]) == 13
    lines = json_lines("replay", simulated / "force", "--model", tmp_path / "m")
    assert lines[19]["wear_um"] > lines[0]["wear_um"] + 50


def test_features_finds_the_simulated_recordings_three_cuts(simulated):
    assert len(json_lines("features", simulated / "recording.csv")) == 3
    assert "Cut 3" in wearflow("features", simulated / "recording.csv").stdout
    assert len(json_lines("features", simulated / "recording.csv", "--whole")) == 1


def test_features_finds_the_cuts_of_real_recordings(real_data):
    [cut] = json_lines("features", real_data / "recordings" / "turning_air_cut_air.lvm")
    assert (cut["start_s"], cut["end_s"]) == pytest.approx((1.0, 5.2), abs=0.1)
    slots = sorted((real_data / "recordings").glob("dynoware_slot_*.csv"))
    assert [len(json_lines("features", path)) for path in slots] == [1] * 5


def test_simulate_overwrites_nothing(simulated):
    result = wearflow("simulate", simulated)
    assert result.exit_code == 1
    assert "exists already" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["replay", "{}/force", "--model", "{}/recording.csv"], "not a wearflow model"),
        (["train", "force", "{}/force", "--out", "{}/x", "--features", "nope"], "no feature 'nope'"),
        (["train", "force", "{}/force", "--out", "{}/x", "--method", "nope"], "pshmco"),
        (["features", "{}/recording.csv", "--rpm", "nan"], "not a positive number"),
    ],
)
def test_bad_input_gives_one_message(simulated, arguments, message):
    result = wearflow(*(argument.format(simulated) for argument in arguments))
    assert result.exit_code != 0
    assert message in result.stderr
    assert not result.stdout
