"""The installed product works away from the checkout."""

import os
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT

PACKAGES = ["wearflow", "wearflow_app", "flows", "operators", "connectors"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    [path] = WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"]
    )
    return path


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_wheel_holds_every_tracked_file(wheel):
    listed = subprocess.check_output(["git", "ls-files", "-z", *PACKAGES], cwd=ROOT, encoding="utf-8")
    tracked = set(listed.rstrip("\0").split("\0"))
    assert "wearflow_app/dashboard/static/index.html" in tracked
    with zipfile.ZipFile(wheel) as archive:
        assert tracked - set(archive.namelist()) == set()


def test_the_wheel_holds_all_that_the_demo_needs(wheel, tmp_path):
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, tmp_path / "site"], check=True)
    # -S leaves out the editable install's path, so only the wheel and its dependencies can be imported.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    demo = subprocess.run(
        [sys.executable, "-S", "-m", "wearflow_app", "demo", "--seconds", "3", "--no-browser", "--port", "0"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert demo.returncode == 0, demo.stderr
    assert "mill-1" in demo.stdout
