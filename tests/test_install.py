"""The installed product works away from the checkout."""

import os
import subprocess
import sys
import sysconfig
import zipfile

import httpx
import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT
from tests.wearflow_app.service.running import have_ended, shop_in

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


@pytest.mark.long
def test_from_the_wheel_init_and_up_give_a_live_page_with_no_java(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    # -S leaves out the editable install's path, so only the wheel and its dependencies can be imported.
    command = [sys.executable, "-S", "-m", "wearflow_app"]
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    env = {"PYTHONPATH": path, "PATH": ""}
    subprocess.run([*command, "init"], cwd=tmp_path, env=os.environ | env, check=True)
    with shop_in(tmp_path, "up", command=command, env=env) as shop:
        [tool] = shop.until(
            lambda: [t for t in shop.get("tools") if t["cut"] >= 3 and t["state"] != "unknown"][:1]
        )
        assert tool["machine"] == "mill-1" and tool["remaining_parts"] == 65 - tool["used_parts"]
        shop.until(lambda: shop.get("status")["counting"])
        assert "<title>" in httpx.get(f"http://127.0.0.1:{shop.port}/", trust_env=False).text
        workers = shop.workers()
        assert workers.keys() == {"force", "life", "acquire", "learn"}
        assert shop.press_ctrl_c() == 0 and have_ended(workers.values())
    assert {line.split()[2] for line in shop.said.splitlines()} == {"INFO"}
    assert not (tmp_path / "wearflow.db-wal").exists()
