import os
import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from wearflow.kernels import kernel

@kernel(fastmath={"reassoc"})
def doubled(values):
    return np.sort(2 * values)

print(doubled(np.array([3.0, 1.0])).tolist(), "scipy.linalg" in sys.modules)
"""


def test_a_cached_kernel_runs_without_the_compiler(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    said = [subprocess.check_output([sys.executable, program], env=environment, text=True) for _ in range(2)]
    assert said == ["[2.0, 6.0] True\n", "[2.0, 6.0] False\n"]
