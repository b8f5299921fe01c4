"""Image models of version 1: what their conversion keeps, and what it says of a damaged one."""

from pathlib import Path

import pytest

from connectors.simulator.photos import render_insert_edge, render_microtool
from wearflow.errors import InputError
from wearflow.storage.modelfile import read_model, write_model
from wearflow.vision import model
from wearflow.vision.results import inspect_photo

MODELS = Path(__file__).parent / "v1" / "models"


@pytest.mark.parametrize("name", ["insert-default", "insert-late-fusion", "microtool-otsu"])
def test_saved_again_it_keeps_its_id_and_its_numbers(name, tmp_path):
    old = model.load(MODELS / f"{name}.model")
    old.save(tmp_path / "new.model")
    new = model.load(tmp_path / "new.model")
    assert new.id == old.id == read_model(MODELS / f"{name}.model").id
    photo = (render_insert_edge if old.kind == "insert" else render_microtool)(200, 20).photo
    assert inspect_photo(photo, old).numbers()["area_px"] > 0
    assert inspect_photo(photo, new).numbers() == inspect_photo(photo, old).numbers()


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.description.pop("check"),
        lambda file: file.description.update(method="watershed"),
        lambda file: file.description["segmenter"].update(threshold="high"),
        lambda file: file.description["classifier"].update(method="hog"),
        lambda file: file.description["classifier"].update(classes=["low", "high"]),
        lambda file: file.arrays.pop("segmenter/leaf_3_2"),
        lambda file: file.arrays.pop("classifier/1.support"),
        lambda file: file.arrays.update(look=file.arrays["look"][1:]),
        lambda file: file.arrays.update({"segmenter/first_0_0": file.arrays["segmenter/first_0_0"][1:]}),
    ],
)
def test_a_damaged_one_is_refused_in_words(damage, tmp_path):
    file = read_model(MODELS / "insert-late-fusion.model")
    damage(file)
    write_model(tmp_path / "bad.model", file)
    with pytest.raises(InputError, match=r"bad\.model: the model is damaged \(.+\)"):
        model.load(tmp_path / "bad.model")
