"""The service on a disk that really fills: a small tmpfs, which only the command and its test can see."""

import os
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from connectors.topics import open_topics
from tests.live import WEARFLOW, background, env_of, eventually, free_ports, json_lines, read_topic
from wearflow.records.samples import decode_samples

pytestmark = pytest.mark.long

PRIVATE = ["unshare", "--map-root-user", "--mount"]


@contextmanager
def small_disk(mount_point):
    """Yields the disk's path, which leads through the process that has it mounted."""
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && read line'
    if not shutil.which("unshare"):
        pytest.skip("a small disk needs Linux's unshare")
    mount_point.mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*PRIVATE, "sh", "-c", script, mount_point], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a tmpfs of its own")
        yield holder.pid, Path(f"/proc/{holder.pid}/root{mount_point}")


def inside(pid, *words):
    return [
        "nsenter",
        f"--target={pid}",
        "--user",
        "--mount",
        "--preserve-credentials",
        *WEARFLOW,
        *map(str, words),
    ]


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def test_a_full_spool_disk_costs_no_sample_and_no_mounting_and_is_named(on_log, tmp_path):
    (tmp_path / "w.toml").write_text('spool = "disk/spool"\nmachines.mill.daq.driver = "simulator"')
    env, [port], chunks = env_of(on_log) | {"WEARFLOW_SPOOL": ""}, free_ports(1), []

    def read_until(tool, count):
        chunks.extend(decode_samples(value) for _, value in follower.poll())
        return sum(chunk.header.tool == tool for chunk in chunks) >= count

    json_lines("mount", "mill", "red", env=env)
    with (
        small_disk(tmp_path / "disk") as (pid, disk),
        background(inside(pid, "acquire", "--config", tmp_path / "w.toml", "--metrics-port", port), env),
        closing(open_topics(on_log).follower(["samples"])) as follower,
    ):
        eventually(lambda: read_until("red", 1), 60)
        eventually(
            lambda: fill(disk) or "spool" in httpx.get(f"http://127.0.0.1:{port}/healthz").json()["down"]
        )
        json_lines("mount", "mill", "blue", env=env)
        eventually(lambda: read_until("blue", 10), 60)
        assert httpx.get(f"http://127.0.0.1:{port}/healthz").json()["down"] == ["spool"]
    starts = [chunk.header.first_sample for chunk in chunks]
    assert starts == [0, *(chunk.header.first_sample + chunk.samples.shape[1] for chunk in chunks[:-1])]


@pytest.mark.parametrize("met_by", ["supervisor", pytest.param("worker", marks=pytest.mark.soak)])
def test_a_full_state_disk_stops_the_flow_in_words_and_it_goes_on_once_there_is_room(
    on_log, tmp_path, met_by
):
    env = env_of(on_log) | {"WEARFLOW_SNAPSHOT_INTERVAL_S": "1" if met_by == "worker" else "30"}
    json_lines("mount", "mill-1", "red", env=env)
    with small_disk(tmp_path / "disk") as (pid, disk):
        run = inside(pid, "run", "life", "--state", tmp_path / "disk")
        with subprocess.Popen(run, env=os.environ | env, stderr=subprocess.PIPE, text=True) as supervisor:
            try:
                read_topic(on_log, "wear", bool)
                [worker] = psutil.Process(supervisor.pid).children()
                supervisor.send_signal(signal.SIGSTOP)
                fill(disk)
                json_lines("mount", "mill-2", "blue", env=env)
                eventually(lambda: met_by == "supervisor" or worker.status() == psutil.STATUS_ZOMBIE, 60)
                supervisor.send_signal(signal.SIGCONT)
                said = supervisor.communicate(timeout=60)[1]
            finally:
                supervisor.kill()
        assert supervisor.returncode == 1
        assert "the disk is full, so the flow cannot save its state" in said.splitlines()[-1]
        assert said.count("the life flow is running") == 1
        assert ("panicked" in said, "Traceback" in said) == (met_by == "worker", False)
        (disk / "filler").unlink()
        json_lines("mount", "mill-3", "green", env=env)
        with background(run, env):
            read_topic(on_log, "wear", lambda found: {r["tool"] for r in found} == {"red", "blue", "green"})


def test_a_log_on_a_full_disk_refuses_in_words_and_loses_nothing(on_log, tmp_path):
    with small_disk(tmp_path / "disk") as (pid, disk):
        env = os.environ | env_of(on_log) | {"WEARFLOW_LOG": str(tmp_path / "disk" / "w.db")}

        def mount(machine, tool):
            return subprocess.run(
                inside(pid, "mount", machine, tool), env=env, capture_output=True, text=True
            )

        assert mount("mill-1", "red").returncode == 0
        fill(disk)
        refused = mount("mill-2", "blue")
        assert (refused.returncode, "disk" in refused.stderr, "Traceback" in refused.stderr) == (
            1,
            True,
            False,
        )
        (disk / "filler").unlink()
        assert mount("mill-3", "green").returncode == 0
        shutil.copy(disk / "w.db", on_log.log)
    assert [event["tool"] for event in read_topic(on_log, "events", bool)] == ["red", "green"]
