import pytest

from wearflow.force import model
from wearflow.force.histories import load_histories


@pytest.fixture(scope="session")
def histories(simulated):
    return load_histories(simulated / "force")


@pytest.fixture(scope="session")
def trained(simulated):
    return model.load(simulated / "force.model")
