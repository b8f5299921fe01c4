"""The systemd unit and the Windows service's file."""

import configparser
import re
import subprocess
import sys
from xml.etree import ElementTree

from tests.conftest import ROOT
from tests.docker.stack import program
from wearflow_app.commands.dashboard import up
from wearflow_app.service.supervisor import _STOP_S

UNIT = ROOT / "deploy" / "wearflow.service"


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    (unit := tmp_path / UNIT.name).write_text(
        UNIT.read_text().replace("/opt/wearflow/bin/wearflow", sys.executable)
    )
    done = subprocess.run([*program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and UNIT.name not in done.stderr, done.stderr


def test_both_services_run_up_with_no_browser_and_wait_until_its_workers_have_stopped():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(UNIT)
    windows = ElementTree.parse(ROOT / "deploy" / "wearflow-service.xml")
    for command, wait in [
        (unit["Service"]["ExecStart"], unit["Service"]["TimeoutStopSec"]),
        (windows.findtext("arguments"), windows.findtext("stoptimeout")),
    ]:
        assert up.make_context("up", command.partition(" up ")[2].split()).params["no_browser"]
        assert int(re.fullmatch(r"(\d+)( sec)?", wait)[1]) > _STOP_S + 5
