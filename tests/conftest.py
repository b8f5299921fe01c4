from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The public datasets, which are not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real datasets are absent (expected in ../shared/data)")
    return SHARED_DATA
