from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.faults import scenario
from tests.faults.plant import Plant
from wearflow.datasets.images import open_image_dataset
from wearflow.vision import model


@pytest.fixture(scope="session")
def shift(simulated, tmp_path_factory):
    """The scenario's `script`, its `models` by flow, and the `records` of an undisturbed run."""
    models = {"force": simulated / "force.model", "image": tmp_path_factory.mktemp("faults") / "otsu.model"}
    examples = open_image_dataset(simulated / "microtool")[:10]
    model.save(model.train(examples, "microtool", "otsu"), models["image"])
    script = scenario.script()
    return SimpleNamespace(
        script=script, models=models, records=scenario.undisturbed(script, *models.values())
    )


@pytest.fixture
def plant(kafka, shift, tmp_path):
    with closing(Plant(kafka, shift, tmp_path / "state")) as plant:
        yield plant
