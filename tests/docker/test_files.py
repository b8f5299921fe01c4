"""What can be known of the stack without running it."""

import re
import subprocess
import tomllib
from xml.etree import ElementTree

import pytest

from tests.conftest import ROOT
from tests.docker.stack import DOCKERFILE, image_environment, program, read_services
from wearflow.settings import load_settings
from wearflow_app.service.up import PARTS, needed_parts


@pytest.fixture(scope="module")
def services():
    return read_services()


def test_the_dockerfile_passes_the_linter():
    done = subprocess.run([*program("hadolint"), DOCKERFILE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_build_context_holds_the_package_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert rules[0] == "*"
    let_in = {rule[1:] for rule in rules if rule.startswith("!")}
    assert let_in == {*packages, project["project"]["readme"], "pyproject.toml", "constraints.txt"}


def test_the_broker_is_the_version_that_the_tests_use(services):
    pom = ElementTree.parse(ROOT / "connectors" / "kafka" / "broker.pom.xml")
    version = pom.findtext(".//{*}dependency[{*}artifactId='kafka_2.13']/{*}version")
    assert services["kafka"]["image"] == f"apache/kafka:{version}"


def test_the_broker_is_where_its_clients_look_and_keeps_its_data(services):
    kafka = services["kafka"]
    advertised = re.findall(r"://([^,]+)", kafka["environment"]["KAFKA_ADVERTISED_LISTENERS"])
    inside = services["force"]["environment"]["WEARFLOW_KAFKA__BOOTSTRAP_SERVERS"]
    [port] = kafka["ports"]
    assert set(advertised) == {inside, f"{port['host_ip']}:{port['published']}"}
    assert [mount["target"] for mount in kafka["volumes"]] == [kafka["environment"]["KAFKA_LOG_DIRS"]]


def test_ports_are_distinct_and_on_loopback(services):
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert len({port["published"] for port in ports}) == len(ports)


def test_lasting_services_are_watched_restarted_and_given_time_to_stop(services):
    for name in services.keys() - {"setup"}:
        service = services[name]
        assert service["healthcheck"]["test"], name
        assert (service["restart"], service["stop_grace_period"]) == ("unless-stopped", "30s"), name


def test_the_user_is_not_root_and_owns_every_volume(services):
    text = DOCKERFILE.read_text()
    [uid] = re.findall(r"useradd --uid (\d+)", text)
    assert int(uid) > 0 and re.findall(r"^USER (\d+)", text, re.MULTILINE) == [uid]
    owned = {f"/data/{name}" for name in re.search(r"install -d .* -m 700 (.*)", text)[1].split()}
    for name in services.keys() - {"kafka"}:
        mounts = services[name]["volumes"]
        assert {mount["target"] for mount in mounts if mount["type"] == "volume"} <= owned, name
        assert image_environment()["NUMBA_CACHE_DIR"] in {
            m["target"] for m in mounts if not m.get("read_only")
        }


def test_the_stack_runs_every_part_on_the_metrics_port_that_up_would_give_it(services):
    commands = {
        int(service["ports"][0]["published"]): " ".join(service["command"][1:-2]).removeprefix("run ")
        for service in services.values()
        if "--metrics-port" in (service.get("command") or ())
    }
    assert commands == dict(enumerate(PARTS, 9101))
    assert needed_parts(load_settings(DOCKERFILE.with_name("wearflow.toml"))) == [
        part for part in PARTS if part != "outputs"
    ]
