"""A user's feature, from a dataset to a model and on to a replay and the live flow."""

import shutil
import sys

import pytest

import wearflow
from flows import force
from tests import live
from wearflow.settings import Settings

OWN, FEATURE = "mine:roughness", "force_x_n__roughness"


@pytest.fixture
def needy(simulated, mine):
    """The file of a model that reads the user's feature, whose module is not imported any more."""
    words = "--own-features", OWN, "--features", FEATURE, "--out", "m"
    assert live.json_lines("train", "force", simulated / "force", *words)[0]["features"] == [FEATURE]
    del sys.modules["mine"]
    mine.unlink()
    return mine.parent / "m"


def test_the_command_and_the_function_measure_it_alike(simulated, mine):
    lines = live.json_lines("features", simulated / "recording.csv", "--own-features", OWN)
    for given in (OWN, [sys.modules["mine"].roughness]):
        cuts = wearflow.features(simulated / "recording.csv", own_features=given)
        assert cuts[FEATURE].tolist() == [line["features"][FEATURE] for line in lines]


def test_a_model_says_what_it_needs_and_imports_none_of_it(simulated, mine, needy):
    assert wearflow.load(needy).own_features == (OWN,)
    refused = live.wearflow("replay", simulated / "force", "--model", needy)
    assert refused.exit_code == 1
    assert OWN in refused.stderr and "--own-features" in refused.stderr
    with pytest.raises(wearflow.InputError, match=f"{OWN}.*settings"):
        force.flow(Settings(models=[needy]))
    assert not mine.exists()
    lines = live.json_lines("replay", simulated / "force", "--model", needy, "--own-features", OWN)
    wear = wearflow.replay(simulated / "force", needy, own_features=OWN)
    assert wear["wear_um"].tolist() == [line["wear_um"] for line in lines]
    assert not wear["counting"].all()


def test_a_model_that_chose_other_features_needs_no_function(simulated, mine):
    assert (
        wearflow.train(simulated / "force", own_features=OWN, features=["force_x_n__rms"]).own_features == ()
    )


def test_a_dataset_names_code_that_runs_only_when_the_user_asks(simulated, mine, caplog):
    folder = shutil.copytree(simulated / "force", mine.parent / "force")
    with (folder / "dataset.toml").open("a") as file:
        file.write(f'own_features = ["{OWN}"]\n')
    with pytest.raises(wearflow.InputError, match="no feature"):
        wearflow.train(folder, features=[FEATURE])
    assert len(live.json_lines("replay", folder)) == 60
    assert not mine.exists()
    assert caplog.text.count("--own-features dataset.toml") == 2
    assert wearflow.train(folder, features=[FEATURE], own_features="dataset.toml").own_features == (OWN,)


def test_the_live_flow_gives_the_numbers_of_replay(simulated, mine, needy, on_log):
    (mine.parent / "wearflow.toml").write_text(f'models = ["m"]\nown_features = ["{OWN}"]\n')
    env = live.env_of(on_log) | {"PYTHONPATH": force.__file__.rpartition("flows")[0]}
    live.json_lines("publish", simulated / "force", "--tool", "sim-1", env=env)
    with live.background([*live.WEARFLOW, "run", "force"], env):
        cuts = live.read_topic(on_log, "cuts", lambda records: len(records) >= 20)
    wear = wearflow.replay(simulated / "force", needy, own_features=OWN)
    assert all(FEATURE in cut["features"] for cut in cuts)
    assert [cut["wear_um"] for cut in cuts] == pytest.approx(wear["wear_um"][:20].tolist())
