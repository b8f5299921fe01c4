"""The compose file's services as local processes, for a machine with no Docker engine."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.conftest import ROOT

DOCKERFILE = ROOT / "docker" / "Dockerfile"


def program(*spellings):
    """The first that works, on PATH or where .ci/run puts it."""
    path = os.pathsep.join([os.environ["PATH"], *map(str, ROOT.glob(".tools/*/bin"))])
    for name, *rest in map(str.split, spellings):
        found = shutil.which(name, path=path)
        if found and not (rest and subprocess.run([found, *rest, "version"], capture_output=True).returncode):
            return [found, *rest]
    return absent(" or ".join(spellings))


def absent(what):
    """Skips the test, or fails it in CI, which installs everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def read_services():
    """As Compose itself understands them. It refuses a file that breaks its schema."""
    command = [*program("docker-compose", "docker compose"), "config", "--format", "json"]
    done = subprocess.run(command, cwd=DOCKERFILE.parent, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def image_environment():
    return dict(re.findall(r"^ENV (\w+)=(.*)$", DOCKERFILE.read_text(), re.MULTILINE))


class Container:
    """A service in a folder that holds only its own mounts. Only addresses and paths are changed."""

    def __init__(self, name, service, folder, kafka, port):
        self.service, self.port, self.process = service, port, None
        self.home, self.log = folder / name, folder / f"{name}.log"
        self.home.mkdir()
        for mount in service["volumes"]:
            target = self.home / Path(mount["target"]).relative_to("/data")
            if mount["type"] == "bind":
                shutil.copy(mount["source"], target)
            else:
                (volume := folder / "volumes" / mount["source"]).mkdir(parents=True, exist_ok=True)
                target.symlink_to(volume)
        self._local = {
            "kafka:19092": kafka.bootstrap_servers,
            "0.0.0.0": "127.0.0.1",
            "/data": str(self.home),
            "/opt/wearflow/bin": str(Path(sys.executable).parent),
            "$PATH": os.environ["PATH"],
            **{str(published["target"]): str(port) for published in service.get("ports", ())},
        }
        variables = {**image_environment(), **service["environment"]}
        self._env = dict(zip(variables, self._localise(variables.values()), strict=True))
        self._env["WEARFLOW_KAFKA__TOPIC_PREFIX"] = kafka.topic_prefix

    def _localise(self, words):
        names = "|".join(map(re.escape, self._local))
        return [re.sub(names, lambda found: self._local[found[0]], word) for word in words]

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._localise(self.service["command"]),
                cwd=self.home,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.process

    def kill(self):
        """Ends all of its processes, as the end of a container does."""
        if self.process and self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def execute(self, command):
        return subprocess.run(
            self._localise(command), cwd=self.home, env=self._env, capture_output=True, text=True
        )

    def healthy(self):
        form, *command = self.service["healthcheck"]["test"]
        assert form == "CMD"
        return self.execute(command).returncode == 0
