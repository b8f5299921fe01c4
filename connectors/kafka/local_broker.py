"""A single Apache Kafka broker on loopback, for trials and tests. It needs Java 17 and Maven.

`python -m connectors.kafka.local_broker start|stop` is behind `make kafka` and `make kafka-stop`.
"""

import base64
import contextlib
import hashlib
import shutil
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from filelock import FileLock

from connectors.kafka.cluster import partitions_by_topic
from connectors.topics import TopicsError
from wearflow.settings import KafkaSettings

HOME = Path(".kafka")
_POM = Path(__file__).with_name("broker.pom.xml")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_PROPERTIES = """\
node.id=1
process.roles=broker,controller
log.dirs=data
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}
advertised.listeners=PLAINTEXT://127.0.0.1:{port}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{controller_port}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
"""


def missing_programs() -> list[str]:
    return [program for program in ("java", "mvn") if not shutil.which(program)]


def fetch_jars(home: Path) -> Path:
    """Resolves Kafka with Maven, once."""
    if missing := missing_programs():
        raise TopicsError(f"a local broker needs Java 17 and Maven; not on PATH: {', '.join(missing)}")
    jars = home.resolve() / f"jars-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:8]}"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "jars.lock"):
        if not jars.exists():
            draft = jars.with_suffix(".part")
            maven = str(shutil.which("mvn"))  # on Windows it is mvn.cmd
            _run([maven, "-B", "-q", "-f", str(_POM), _COPY_JARS, f"-DoutputDirectory={draft}"], home)
            draft.rename(jars)
    return jars


@dataclass(frozen=True)
class LocalBroker:
    folder: Path = HOME / "broker"
    port: int = 9092
    controller_port: int = 9093
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Of the broker; they override the usual ones."""
    client_properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What a client then needs, as for TLS or SASL."""

    @property
    def settings(self) -> KafkaSettings:
        return KafkaSettings.model_validate(
            {"bootstrap_servers": f"127.0.0.1:{self.port}", "properties": dict(self.client_properties)}
        )

    @property
    def _config_file(self) -> Path:
        return self.folder.resolve() / "server.properties"

    def process(self) -> psutil.Process | None:
        """The broker that was started from this folder. An id alone could be another program's by now."""
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self.folder / "pid").read_text()))
            if str(self._config_file) in process.cmdline():
                return process
        return None

    def start(self, jars: Path, keep_data: bool = False) -> None:
        """Returns when the broker answers."""
        for port in (self.port, self.controller_port):
            try:
                socket.create_server(("127.0.0.1", port)).close()
            except OSError:
                raise TopicsError(f"port {port} is taken by another program") from None
        java = ["java", "-Xmx1G", "-Dlog4j2.level=WARN", "-cp", str(jars / "*")]
        if not keep_data:
            self._format(java)
        with (self.folder / "broker.log").open("ab") as output:
            broker = subprocess.Popen(
                [*java, "kafka.Kafka", str(self._config_file)],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        (self.folder / "pid").write_text(str(broker.pid))
        deadline_s = time.monotonic() + 120
        while broker.poll() is None and time.monotonic() < deadline_s:
            with contextlib.suppress(TopicsError):
                partitions_by_topic(self.settings, timeout_s=1)
                return
        self.stop()
        raise TopicsError(f"the broker did not start; see {self.folder / 'broker.log'}")

    def stop(self) -> None:
        if (process := self.process()) is None:
            return
        process.terminate()
        deadline_s = time.monotonic() + 30
        while self.process() is not None:  # not wait(): in a container nobody may reap it
            if time.monotonic() > deadline_s:
                process.kill()
            time.sleep(0.1)

    def _format(self, java: list[str]) -> None:
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        usual = _PROPERTIES.format(port=self.port, controller_port=self.controller_port)
        extra = "".join(f"{name}={value}\n" for name, value in self.properties.items())
        self._config_file.write_text(usual + extra)  # of two lines with one name, Java takes the last
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = [f"--cluster-id={cluster_id}", "--config", str(self._config_file)]
        _run([*java, "kafka.tools.StorageTool", "format", *options], self.folder)


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise TopicsError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")


def main(action: str) -> str:
    broker = LocalBroker()
    if action == "stop":
        broker.stop()
        return "Kafka is stopped."
    if broker.process():
        return f"Kafka is already running at {broker.settings.bootstrap_servers}, with its data."
    broker.start(fetch_jars(HOME))
    return f"Kafka is ready at {broker.settings.bootstrap_servers}."


if __name__ == "__main__":
    if sys.argv[1:] not in (["start"], ["stop"]):
        sys.exit("usage: python -m connectors.kafka.local_broker start|stop")
    try:
        print(main(sys.argv[1]))
    except TopicsError as error:
        sys.exit(f"Error: {error}")
