"""The installed product works away from the checkout."""

import os
import subprocess
import sys
import sysconfig

from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT


def test_the_wheel_holds_all_that_the_demo_needs(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, tmp_path / "site"], check=True)
    # -S leaves out the editable install's path, so only the wheel and its dependencies can be imported.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    demo = subprocess.run(
        [sys.executable, "-S", "-m", "wearflow_app", "demo", "--seconds", "3"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert demo.returncode == 0, demo.stderr
    assert "mill-1" in demo.stdout
