"""The flows as running commands."""

import sys

import cv2
import pytest

from connectors.topics import open_topics
from tests.live import WEARFLOW, background, env_of, json_lines, read_topic, wearflow
from wearflow.datasets.wear import read_wear
from wearflow.records.message import Message

NUMBERS = ("wear_um", "wear_low_um", "wear_high_um")


def distinct(records):
    return {(record["tool"], record["cut"]): record for record in records}


def assert_same_numbers(records, replayed):
    records, replayed = distinct(records), distinct(replayed)
    assert records.keys() == replayed.keys()
    for key, line in replayed.items():
        assert [records[key][name] for name in NUMBERS] == pytest.approx(
            [line[name] for name in NUMBERS], abs=1e-6
        )


@pytest.mark.parametrize(
    "dataset", [pytest.param("phm2010_samples", marks=pytest.mark.soak), "phm2010_features"]
)
@pytest.mark.long
def test_a_real_cutter_gives_live_the_numbers_of_replay(on_log, real_data, tmp_path, dataset):
    folder, model, env = real_data / "force" / dataset, tmp_path / "force.model", env_of(on_log)
    json_lines("train", "force", folder, "--out", model)
    replayed = [line for line in json_lines("replay", folder, "--model", model) if line["tool"] == "c4"]
    with (
        background([*WEARFLOW, "run", "force", "--model", model, "--state", tmp_path / "state"], env),
        background([*WEARFLOW, "run", "life", "--state", tmp_path / "state"], env),
    ):
        json_lines("publish", folder, "--tool", "c4", env=env)
        records = read_topic(on_log, "wear", until=lambda records: len(distinct(records)) == 315)
    assert_same_numbers(records, replayed)


def test_bytewax_runs_the_flow_and_it_outlives_bad_messages(on_log, simulated):
    env = {**env_of(on_log), "WEARFLOW_MODELS": str(simulated / "force.model")}
    open_topics(on_log).send("samples", *([Message("m", value) for value in (b"", b"WFS1junk", b"{}")]))
    json_lines("publish", simulated / "force", env=env)
    with background([sys.executable, "-m", "bytewax.run", "flows.force"], env):
        cuts = read_topic(on_log, "cuts", until=lambda records: len(distinct(records)) == 60)
        rejected = read_topic(on_log, "rejected", until=lambda records: len(records) == 3)
    assert_same_numbers(cuts, json_lines("replay", simulated / "force", "--model", simulated / "force.model"))
    assert [(record["key"], record["offset"]) for record in rejected] == [("m", 0), ("m", 1), ("m", 2)]
    assert "machine: Field required" in rejected[2]["reason"]


def test_publishing_an_unknown_tool_names_the_known_ones(simulated):
    result = wearflow("publish", simulated / "force", "--tool", "c9")
    assert result.exit_code == 1
    assert "no tool c9; it has sim-1, sim-2, sim-3" in result.stderr


@pytest.mark.soak
def test_photos_give_live_the_results_of_inspect_and_a_20_mb_frame_passes(
    on_either, simulated, image_models, tmp_path
):
    env = env_of(on_either)
    (tmp_path / "images").mkdir()
    large = cv2.resize(cv2.imread(str(simulated / "microtool/images/sim-3_3.png")), (3072, 2304))
    cv2.imwrite(str(tmp_path / "images" / "large.bmp"), large)
    assert (tmp_path / "images" / "large.bmp").stat().st_size > 20_000_000
    json_lines("publish", tmp_path, "--kind", "microtool", env=env)
    for kind in image_models:
        json_lines("publish", simulated / kind, "--tool", "sim-3", env=env)
    models = [word for path in image_models.values() for word in ("--model", path)]
    with background([*WEARFLOW, "run", "image", *models], env):
        records = read_topic(on_either, "inspections", until=lambda records: len(records) == 11)
    found = {(record["kind"], record["file"]): record["area_px"] for record in records}
    [expected] = json_lines("inspect", tmp_path / "images", "--model", image_models["microtool"])
    assert found["microtool", "large.bmp"] == expected["area_px"] > 0
    for kind, model in image_models.items():
        photos = sorted((simulated / kind / "images").glob("sim-3*"))
        lines = json_lines("inspect", *photos, "--model", model)
        assert [found[kind, photo.name] for photo in photos] == [line["area_px"] for line in lines]


def test_normal_use_with_no_model_leads_to_a_first_model(on_log, simulated, tmp_path):
    env, truth = env_of(on_log), read_wear(simulated / "force" / "wear.csv")
    with background([*WEARFLOW, "run", "force"], env), background([*WEARFLOW, "run", "life"], env):
        json_lines("publish", simulated / "force", env=env)
        for tool in truth:
            json_lines("record", tool, "--vb-um", max(truth[tool][8]), "--cut", 8, env=env)
            json_lines("record", tool, "--vb-um", max(truth[tool][20]), env=env)
            json_lines("retire", tool, env=env)

        def closed(records):
            return {r["tool"]: r for r in records if r["state"] == "retired" and r["cut"] == 20}

        records = closed(read_topic(on_log, "wear", until=lambda records: len(closed(records)) == 3))
    assert records["sim-2"]["wear_um"] == pytest.approx(max(truth["sim-2"][20]), abs=5)
    assert json_lines("export", tmp_path / "set", env=env) == [{"tools": 3, "cuts": 60, "readings": 6}]
    assert read_wear(tmp_path / "set" / "wear.csv")["sim-2"] == {
        c: (max(truth["sim-2"][c]),) for c in (8, 20)
    }
    json_lines("train", "force", tmp_path / "set", "--out", tmp_path / "first.model")
    last = json_lines("replay", simulated / "force", "--model", tmp_path / "first.model")[-1]
    assert last["wear_um"] == pytest.approx(max(truth["sim-3"][20]), rel=0.2)
