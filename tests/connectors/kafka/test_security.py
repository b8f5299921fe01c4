"""The commands against a broker of our own that wants TLS and a password."""

import os
import shutil
import subprocess
import time

import pytest
from confluent_kafka import KafkaError, Producer

from connectors.kafka import local_broker
from connectors.kafka.cluster import client_config, ensure_topics, topic_name
from tests.conftest import ROOT
from tests.live import WEARFLOW, free_ports, kafka_env, read_topic
from wearflow.records.message import MAX_MESSAGE_BYTES

pytestmark = pytest.mark.soak  # it starts a broker

RIGHT, WRONG = "right-Kq7x2", "wrong-Zp4m9"


def certificate(folder, name):
    """Self-signed, for loopback. The broker's file holds the key too."""
    key, public = folder / f"{name}.key", folder / f"{name}.crt"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test".split()  # noqa: SIM905
    where = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", public]
    subprocess.run([*request, *where], check=True, capture_output=True)
    (folder / f"{name}.pem").write_text(key.read_text() + public.read_text())
    return public


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """Takes the usual broker's place behind the `kafka` fixture."""
    missing = local_broker.missing_programs() + ["openssl"] * (not shutil.which("openssl"))
    if missing and not os.environ.get("CI"):
        pytest.skip(f"a broker with TLS needs {', '.join(missing)}")
    folder, (port, controller_port) = tmp_path_factory.mktemp("secure"), free_ports(2)
    public = certificate(folder, "broker")
    properties = {
        "listeners": f"SASL_SSL://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
        "advertised.listeners": f"SASL_SSL://127.0.0.1:{port}",
        "listener.security.protocol.map": "SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
        "inter.broker.listener.name": "SASL_SSL",
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            "org.apache.kafka.common.security.plain.PlainLoginModule required "
            f'username="shop" password="{RIGHT}" user_shop="{RIGHT}";'
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": public.name,
    }
    client = {
        "security.protocol": "sasl_ssl",
        "ssl.ca.location": str(public),
        "sasl.mechanism": "PLAIN",
        "sasl.username": "shop",
        "sasl.password": RIGHT,
    }
    own = local_broker.LocalBroker(folder, port, controller_port, properties, client)
    own.start(local_broker.fetch_jars(ROOT / local_broker.HOME))
    yield own
    own.stop()


@pytest.fixture
def start(kafka, broker, simulated, tmp_path):
    """Starts a command as a process, since librdkafka can write past Python's streams."""
    commands = {
        "publish": ["publish", simulated / "force", "--tool", "sim-1"],
        "run": ["run", "force", "--model", simulated / "force.model", "--state", tmp_path],
        "check": ["check", "--json"],
    }
    started = []

    def start(command, **changes):
        given = {name.replace(".", "_"): value for name, value in broker.client_properties.items()} | changes
        env = {f"WEARFLOW_KAFKA__PROPERTIES__{name.upper()}": str(value) for name, value in given.items()}
        process = subprocess.Popen(
            [*WEARFLOW, *map(str, commands[command])],
            env={**os.environ, **kafka_env(kafka), **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def said(process, status):
    output = process.communicate(timeout=90)[0]
    assert process.returncode == status, output
    assert not [word for word in (RIGHT, WRONG, "Traceback") if word in output], output
    return output


def test_the_commands_work_with_the_right_password_and_never_print_it(kafka, start):
    flow = start("run", debug="security,conf")  # the most that librdkafka will say about logging in
    assert "Published 20 cuts" in said(start("publish"), 0)
    assert "all topics exist" in said(start("check"), 0)
    cuts = read_topic(kafka, "cuts", until=lambda records: len(records) >= 20)
    assert [cut["cut"] for cut in cuts if cut["wear_um"]] == list(range(1, 21))
    flow.terminate()
    assert "the force flow is running" in said(flow, 0)


@pytest.mark.parametrize("command", ["publish", "run", "check"])
def test_a_wrong_password_is_named_as_the_cause(start, command):
    output = said(start(command, sasl_password=WRONG), 1)
    assert "authentication failed" in output
    assert "make kafka" not in output


def test_a_broker_whose_certificate_is_not_trusted_is_refused(start, tmp_path):
    output = said(start("check", ssl_ca_location=certificate(tmp_path, "other")), 1)
    assert "TLS failed" in output
    assert "certificate verify failed" in output


@pytest.mark.parametrize(
    ("size", "ahead_s", "refusal"),
    [
        (MAX_MESSAGE_BYTES, 3500, None),
        (2**20 + 100, 0, KafkaError.MSG_SIZE_TOO_LARGE),
        (10, 3700, KafkaError.INVALID_TIMESTAMP),
    ],
)
def test_the_default_limits_of_a_broker_are_those_that_we_assume(kafka, size, ahead_s, refusal):
    ensure_topics(kafka)
    producer, errors = Producer(client_config(kafka, {"message.max.bytes": 2**22})), []
    producer.produce(
        topic_name(kafka, "frames"),
        bytes(size),
        "k" * 800,
        timestamp=int(1000 * (time.time() + ahead_s)),
        on_delivery=lambda error, _: errors.append(error and error.code()),
    )
    producer.flush(30)
    assert errors == [refusal]
