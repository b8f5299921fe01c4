"""The functions give the numbers of the commands."""

import json
import pkgutil
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

import wearflow
from tests.live import json_lines

FUNCTIONS = ("features", "train", "load", "replay", "inspect", "evaluate")
SHIFT = {"gate": "cutting", "tool_number": "tool_number"}


def rows(table):
    """With None for NaN, as in JSON."""
    return json.loads(json.dumps(table.astype(object).where(table.notna(), None).to_dict("records")))


def records(lines):
    """Revisions and ids count what a flow sent, which depends on its batches."""
    return [{name: value for name, value in line.items() if name not in ("id", "revision")} for line in lines]


@pytest.fixture(scope="module")
def table(simulated):
    """The simulated tools' cuts, as a user would gather them."""
    files = sorted((simulated / "force" / "signals").iterdir())
    return pd.concat(
        wearflow.features(samples.drop(columns="cut"), 10_000, whole=True, rpm=6400, flutes=3).assign(
            tool=file.stem, cut=cut
        )
        for file in files
        for cut, samples in pd.read_parquet(file).groupby("cut")
    )


def test_importing_is_quick_and_a_replay_loads_no_bytewax(simulated):
    program = f"""
import sys, wearflow
assert not {{"numpy", "pydantic", "pandas"}} & set(sys.modules)
assert len(wearflow.replay({str(simulated / "recording.csv")!r})) == 3
for name in {FUNCTIONS}: getattr(wearflow, name)
assert not {{"bytewax", "confluent_kafka", "wearflow_app", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_documented_and_no_submodule_can_take_its_place(name):
    import inspect

    function = getattr(wearflow, name)
    assert name in dir(wearflow)
    assert name not in {module.name for module in pkgutil.iter_modules(wearflow.__path__)}
    assert f"wearflow.{name}(" in function.__doc__.partition("Example:")[2]
    assert all(f" {parameter}: " in function.__doc__ for parameter in inspect.signature(function).parameters)


@pytest.mark.parametrize("whole", [False, True])
def test_features_of_a_path_a_frame_and_an_array(simulated, whole):
    file, milling = simulated / "recording.csv", {"rpm": 6400, "flutes": 3, "whole": whole}
    lines = json_lines("features", file, "--rpm", 6400, "--flutes", 3, *["--whole"] * whole)
    expected = [{**line.pop("features"), **line} for line in lines if line.pop("roles")]
    frame = pd.read_csv(file)
    assert len(expected) == (1 if whole else 3)
    for source in (str(file), file, frame):
        assert (
            rows(wearflow.features(source, **milling).drop(columns=["tool", "cut", "cutting_s"])) == expected
        )
    roles = {f"channel_{n}": role for n, role in enumerate(["force"] * 3 + ["vibration", "drive"], 1)}
    for array in (frame.to_numpy()[:, 1:], frame.to_numpy()[:, 1:].T):
        cuts = wearflow.features(array, rate_hz=10_000, roles=roles, **milling)
        assert cuts["channel_2__rms"].tolist() == [cut["force_y_n__rms"] for cut in expected]


def test_a_recording_with_no_cut_gives_an_empty_table_and_says_why(caplog):
    air = np.random.default_rng(0).normal(size=20_000)
    cuts, wear = wearflow.features(air, 10_000), wearflow.replay(air, rate_hz=10_000)
    assert cuts.empty and wear.empty and wear.raised.empty
    assert caplog.text.count("whole=True") == 2
    assert cuts.plot().get_xlim() == wear.plot_recording().get_xlim() == pytest.approx((0, 2))


def test_train_saves_the_commands_file(simulated, tmp_path):
    json_lines("train", "force", simulated / "force", "--out", tmp_path / "command.model")
    wearflow.train(str(simulated / "force")).save(str(tmp_path / "notebook.model"))
    assert (tmp_path / "notebook.model").read_bytes() == (tmp_path / "command.model").read_bytes()


def test_replay_of_a_dataset_with_readings(simulated, tmp_path):
    readings = pd.DataFrame({"tool": "sim-2", "cut": [5, 12], "vb_um": [70, 160]})
    readings.to_csv(tmp_path / "read.csv", index=False)
    model, folder = simulated / "force.model", simulated / "force"
    lines = json_lines(
        "replay", folder, "--model", model, "--readings", tmp_path / "read.csv", "--limit-um", 150
    )
    assert any(line["alerts"] for line in lines)
    for given in (readings, str(tmp_path / "read.csv")):
        wear = wearflow.replay(str(folder), wearflow.load(str(model)), readings=given, limit_um=150)
        assert records(rows(wear)) == records(lines)


@pytest.mark.parametrize(
    "options", [SHIFT, {"channels": "force_x_n,force_y_n,spindle_power_w"}], ids=["gated", "found"]
)
def test_replay_of_a_shift_with_a_snap(simulated, options):
    file, words = (
        simulated / "shift.parquet",
        [f"--{name.replace('_', '-')}={said}" for name, said in options.items()],
    )
    lines = json_lines("replay", file, "--life-parts", 11, *words)
    wear = wearflow.replay(file, life_parts=11, **options)
    assert "breakage" in wear.raised["kind"].tolist()
    assert records(rows(wear)) == records(lines)


def test_a_table_of_cuts_serves_as_a_dataset(simulated, table, tmp_path):
    wear = pd.read_csv(simulated / "force" / "wear.csv")
    table.to_csv(tmp_path / "features.csv", index=False)
    wear.to_csv(tmp_path / "wear.csv", index=False)
    json_lines("train", "force", tmp_path, "--out", tmp_path / "m")
    model = wearflow.train(table, wear=wear)
    assert model.id == wearflow.load(tmp_path / "m").id
    assert model.id == wearflow.train(table.merge(wear).set_index(["tool", "cut"])).id
    lines = json_lines("replay", tmp_path, "--model", tmp_path / "m")
    assert wearflow.replay(table, model)["wear_um"].tolist() == [line["wear_um"] for line in lines]


@pytest.mark.parametrize("column", ["start_s", "vb_um"])
def test_neither_a_cuts_place_nor_its_wear_is_a_feature(table, column):
    cuts = table.assign(start_s=2.0 * table["cut"], vb_um=50.0 + 5 * table["cut"])
    with pytest.raises(wearflow.InputError, match=f"no feature '{column}'"):
        wearflow.train(cuts, features=[column])


def test_evaluate_with_regressors(simulated):
    words = "--method", "default", "--regressor", "sklearn.linear_model:Ridge"
    lines = json_lines("evaluate", "force", simulated / "force", *words)
    scores = wearflow.evaluate(simulated / "force", methods="default", regressors=Ridge())
    for kind, table in {"score": scores, "life": scores.details["life"]}.items():
        assert [{"kind": kind, **row} for row in rows(table)] == [
            line for line in lines if line["kind"] == kind
        ]
    assert {"default", "counter", "Ridge"} <= {tick.get_text() for tick in scores.plot().get_yticklabels()}


def test_a_regressor_is_scored_on_the_readings_of_tools_left_out(table):
    cuts = table.assign(vb_um=100.0 + table["cut"])
    fixed = DummyRegressor(strategy="constant", constant=100.0)
    scores = wearflow.evaluate(cuts, methods="counter", regressors={"fixed": fixed}).set_index("method")
    assert scores.loc["fixed", "rmse_um"].tolist() == pytest.approx(
        [np.sqrt(np.mean(np.arange(1, 21) ** 2))] * 2
    )


@pytest.mark.long
def test_inspect_files_folders_and_arrays(simulated, image_models, tmp_path):
    files, model = sorted((simulated / "microtool" / "images").iterdir())[-2:], image_models["microtool"]
    lines = json_lines("inspect", *files, "--model", model, "--pixel-size-um", 4)
    found = wearflow.inspect([str(file) for file in files], wearflow.load(model), 4)
    assert rows(found.drop(columns="photo")) == lines
    assert found.inspection(1).mask.sum() == lines[1]["area_px"] > 0
    pixels = cv2.imread(str(files[1]))[..., ::-1]
    for photos in (pixels, [pixels], pixels[None]):
        assert wearflow.inspect(photos, model, 4)["vb_max_um"].tolist() == [lines[1]["vb_max_um"]]
    (tmp_path / "good.png").write_bytes(files[0].read_bytes())
    (tmp_path / "bad.png").write_text("no photo")
    mixed = wearflow.inspect(tmp_path, model)
    assert mixed["problem"].notna().tolist() == [True, False]
    assert [len(axes.images) for axes in mixed.plot().figure.axes] == [0, 1]


@pytest.mark.long
def test_train_on_photos(simulated, tmp_path, monkeypatch):
    monkeypatch.setattr("wearflow.vision.learned.unet_training._STEPS", 50)  # training takes long
    json_lines("train", "microtool", simulated / "microtool", "--method", "otsu", "--out", tmp_path / "m")
    assert wearflow.train(simulated / "microtool", "microtool", "otsu").id == wearflow.load(tmp_path / "m").id


@pytest.mark.long
def test_evaluate_on_photos(simulated, image_models, monkeypatch):
    trained = wearflow.load(image_models["microtool"])
    monkeypatch.setattr("wearflow.evaluation.photos.train", lambda *_: trained)  # training takes long
    lines = json_lines("evaluate", "microtool", simulated / "microtool", "--method", "default")
    scores = wearflow.evaluate(simulated / "microtool", "microtool", "default")
    for kind, table in {"masks": scores, "classes": scores.details["classes"]}.items():
        assert [{"kind": kind, **row} for row in rows(table)] == [one for one in lines if one["kind"] == kind]
    assert [tick.get_text() for tick in scores.plot().get_yticklabels()] == ["usual-region", "default"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda shop, table: wearflow.features(np.ones(100)), "sample rate"),
        (lambda shop, table: wearflow.features(np.ones(100), -5), "rate_hz"),
        (lambda shop, table: wearflow.features(np.ones(100), 10, roles={"channel_1": "sound"}), "vibration"),
        (lambda shop, table: wearflow.features("nothing.csv"), "no such file"),
        (lambda shop, table: wearflow.train(table), "no wear"),
        (lambda shop, table: wearflow.train(table.drop(columns="tool")), "tool, cut"),
        (lambda shop, table: wearflow.train(table.assign(cut=-1, vb_um=5)), "^the DataFrame of features"),
        (lambda shop, table: wearflow.train(shop / "force", kind="drill"), "no kind"),
        (lambda shop, table: wearflow.train(shop / "force", wear=table), "its own wear.csv"),
        (lambda shop, table: wearflow.load(shop / "recording.csv"), "not a wearflow model"),
        (lambda shop, table: wearflow.replay(shop / "force", gate="G"), "gate is not for a dataset"),
        (lambda shop, table: wearflow.replay(shop / "recording.csv", rate=5), "no such option"),
        (lambda shop, table: wearflow.replay(table, limit_um=-1), "limit_um"),
        (lambda shop, table: wearflow.replay(table, model=Ridge()), "force model"),
        (lambda shop, table: wearflow.inspect(shop, shop / "force.model"), "kind is force"),
        (
            lambda shop, table: wearflow.evaluate(shop / "insert", "insert", regressors=Ridge()),
            "not for photos",
        ),
    ],
)
def test_bad_input_is_explained(simulated, table, call, cause):
    with pytest.raises(wearflow.InputError, match=cause):
        call(simulated, table)
