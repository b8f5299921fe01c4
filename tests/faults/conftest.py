from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.faults import scenario
from tests.faults.plant import KafkaPlant, LogPlant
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
def kafka_plant(on_kafka, shift):
    with closing(KafkaPlant(on_kafka, shift)) as plant:
        yield plant


@pytest.fixture
def log_plant(on_log, shift):
    with closing(LogPlant(on_log, shift)) as plant:
        yield plant


@pytest.fixture(params=["log_plant", "kafka_plant"])
def plant(request):
    return request.getfixturevalue(request.param)
