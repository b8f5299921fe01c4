import sys

import matplotlib
import pytest

MINE = """
import numpy as np
from pathlib import Path

Path("imported").touch()

def roughness(channels, rate_hz):
    return {name: np.abs(np.diff(samples)).mean() for name, samples in channels.items()}
"""


@pytest.fixture(autouse=True)
def no_windows():
    matplotlib.use("agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A user's module in the current folder. Importing it makes the file that this returns."""
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "imported"
    sys.modules.pop("mine", None)
