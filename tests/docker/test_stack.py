"""`docker compose up`, with local processes for containers and the test broker for Kafka."""

import json
import re
import time
from contextlib import closing

import httpx
import pytest

from tests.conftest import ROOT
from tests.docker.stack import Container, read_services
from tests.live import free_ports, read_topic
from tests.peers.webhook import Webhook


@pytest.fixture
def hook():
    with closing(Webhook()) as hook:
        yield hook


@pytest.fixture
def stack(tmp_path, kafka, hook):
    services = read_services()
    del services["kafka"]
    notify = [{"url": hook.url, "kinds": ["breakage"], "max_age_minutes": 60}]
    services["outputs"]["environment"]["WEARFLOW_NOTIFY"] = json.dumps(notify)
    containers = {
        name: Container(name, service, tmp_path, kafka, port)
        for (name, service), port in zip(services.items(), free_ports(len(services)), strict=True)
    }
    yield containers
    for name, container in containers.items():
        container.kill()
        if container.log.exists():
            print(f"--- {name}\n{container.log.read_text()[-3000:]}")  # shown if the test failed


def wait_for(condition, running, pause_s=0.5):
    deadline_s = time.monotonic() + 400
    while not (result := condition()):
        assert not [c.home.name for c in running if c.process.poll() is not None], "a service ended"
        assert time.monotonic() < deadline_s
        time.sleep(pause_s)
    return result


def set_up_despite_a_kill(setup):
    models = setup.home / "models"
    setup.start()
    wait_for(lambda: any(models.glob("*/photos/force")), [setup], pause_s=0.05)
    setup.kill()
    assert not (models / "simulated").exists()
    assert setup.start().wait(300) == 0
    made = {path: path.stat().st_mtime_ns for path in models.glob("*/*")}
    assert {path.name for path in made} == {"microtool.model"}
    assert setup.start().wait(30) == 0
    assert {path: path.stat().st_mtime_ns for path in models.glob("*/*")} == made


@pytest.mark.soak
def test_the_stack_follows_part_programs_learns_tells_of_a_broken_tool_and_stops_cleanly(stack, kafka, hook):
    set_up_despite_a_kill(stack["setup"])
    live = [container for name, container in stack.items() if name != "setup"]
    assert not any(container.healthy() for container in live)
    for container in live:
        container.start()
    for container in live:
        wait_for(container.healthy, live)

    dashboard = stack["dashboard"]
    [print_token] = re.findall(
        r"docker compose exec dashboard (cat \S+)", (ROOT / "docs/deploying.md").read_text()
    )
    token = dashboard.execute(print_token.split()).stdout.strip()
    url = f"http://127.0.0.1:{dashboard.port}/api/tools"
    assert httpx.get(url, trust_env=False).status_code == 401

    def machines_with(test):
        answer = httpx.get(url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30)
        return {tool["machine"] for tool in answer.raise_for_status().json() if test(tool)}

    for test in (
        lambda tool: tool["operation"] == "keyway" and tool["used_parts"],
        lambda tool: tool["wear_class"],
        lambda tool: tool["cut"] and tool["wear_um"] and not tool["counting"],  # a learned model's
    ):
        wait_for(lambda test=test: machines_with(test) == {"sim-1", "sim-2", "sim-3"}, live)
    assert read_topic(kafka, "alarms", bool) and wait_for(lambda: hook.messages, live)
    assert "broken" in hook.messages[0]["title"] + hook.messages[0]["message"]
    assert all(container.healthy() for container in live)
    for container in live:
        container.process.terminate()
    assert [container.process.wait(30) for container in live] == [0] * len(live)
    assert not any(token in container.log.read_text() for container in live)
