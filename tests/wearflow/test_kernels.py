import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numpy as np
from wearflow.kernels import kernel

@kernel(fastmath={"reassoc"})
def doubled(values):
    return np.sort(2 * values)

print(doubled(np.array([3.0, 1.0])).tolist(), "scipy.linalg" in sys.modules)
"""


@pytest.mark.long
def test_a_cached_kernel_runs_without_the_compiler(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    said = [subprocess.check_output([sys.executable, program], env=environment, text=True) for _ in range(2)]
    assert said == ["[2.0, 6.0] True\n", "[2.0, 6.0] False\n"]


@pytest.mark.long
def test_no_kernel_of_a_replay_brings_in_scipys_linear_algebra(simulated):
    words = ["replay", simulated / "recording.csv", "--model", simulated / "force.model"]
    command = [sys.executable, "-X", "importtime", "-m", "wearflow_app", *words]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    if "scipy.linalg" in imported:  # it has compiled a kernel, and so cached it
        imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numba.core" in imported and "scipy.linalg" not in imported
