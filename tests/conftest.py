import os
import uuid
from concurrent.futures import wait
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from connectors.kafka import cluster, local_broker
from connectors.topics.catalogue import TOPICS, topic_name
from tests.live import free_ports
from wearflow.settings import Settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The public datasets, which are not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real datasets are absent (expected in ../shared/data)")
    return SHARED_DATA


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The broker of `make kafka` if it runs, else one of our own on free ports."""
    shared = local_broker.LocalBroker(ROOT / local_broker.HOME / "broker")
    if shared.process():
        yield shared
        return
    if (missing := local_broker.missing_programs()) and not os.environ.get("CI"):
        pytest.skip(f"a real Kafka broker needs Java and Maven; missing: {', '.join(missing)}")
    own = local_broker.LocalBroker(tmp_path_factory.mktemp("kafka"), *free_ports(2))
    own.start(local_broker.fetch_jars(ROOT / local_broker.HOME))
    yield own
    own.stop()


@pytest.fixture
def kafka(broker):
    """Settings for topics that no other test uses. They are not created yet."""
    settings = broker.settings.model_copy(update={"topic_prefix": f"test-{uuid.uuid4().hex[:12]}"})
    yield settings
    admin = cluster.admin_client(settings)
    wait(admin.delete_topics([topic_name(settings, topic) for topic in TOPICS]).values())


@pytest.fixture
def on_kafka(kafka, tmp_path):
    """Settings for `kafka`, with a state and a spool of their own."""
    return Settings(kafka=kafka, state=tmp_path / "state", spool=tmp_path / "spool")


@pytest.fixture
def on_log(tmp_path):
    """The same for a log, which is far quicker. Use it unless the test is about Kafka."""
    return Settings(log=tmp_path / "w.db", state=tmp_path / "state", spool=tmp_path / "spool")


@pytest.fixture(params=["on_log", "on_kafka"])
def on_either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A small simulated force dataset, and a default model trained on it."""
    from connectors.simulator.files import write_simulated
    from wearflow.force import model
    from wearflow.force.histories import load_histories

    folder = tmp_path_factory.mktemp("simulated")
    write_simulated(folder, tools=3, cuts=20, seed=0, progress=lambda done, total: None)
    model.save(model.train(load_histories(folder / "force")), folder / "force.model")
    return folder


@pytest.fixture(scope="session")
def image_models(simulated):
    """Paths of default models trained on the simulated photos, by kind."""
    from wearflow.datasets.images import open_image_dataset
    from wearflow.vision import model

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wearflow.vision.learned.unet_training._STEPS", 120)  # enough for drawn photos
        patch.setattr("wearflow.vision.learned.training._CELLS", (10_000,) * 4)
        patch.setattr("wearflow.vision.learned.training._VIEWS", (30,) * 4)
        patch.setattr("wearflow.vision.learned.training._TREES", (20,) * 4)
        for kind in model.KINDS:
            photos = open_image_dataset(simulated / kind)[:10]
            model.save(model.train(photos, kind), simulated / f"{kind}.model")
    return {kind: simulated / f"{kind}.model" for kind in model.KINDS}
