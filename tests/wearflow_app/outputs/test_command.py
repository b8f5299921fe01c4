"""`wearflow outputs` and `wearflow check` on a log, with the test in the place of the flows."""

import json
import os
import subprocess
import threading
import time
from types import SimpleNamespace

import httpx
import pytest

from connectors.topics import open_topics
from connectors.topics.catalogue import ACCESS
from tests.live import WEARFLOW, background, env_of, eventually, free_ports, wearflow
from tests.peers.modbus import ModbusPeer
from tests.peers.webhook import SECRET, Webhook
from tests.wearflow_app.dashboard import messages
from tests.wearflow_app.outputs.shop import BROKEN, DUE
from wearflow.records.message import Message
from wearflow_app.outputs.present import TOPICS

pytestmark = pytest.mark.long

pytest.importorskip("pymodbus")

SETTINGS = """
[[notify]]
url = "{url}"
[outputs.mill-1.modbus]
host = "127.0.0.1"
port = {port}
broken = "coil 0"
due = "coil 1"
valid = "coil 2"
heartbeat = "register 0"
wear_um = "register 1"
"""


def ago(seconds=0.0):
    return messages.NOW_S - time.time() + seconds


@pytest.fixture
def shop(tmp_path, on_log):
    """A tool that broke an hour ago and cut on, and is now at its limit."""
    plc, hook, done = ModbusPeer(), Webhook(), threading.Event()
    topics = open_topics(on_log)

    def send(*sent):
        for topic, value in sent:
            topics.send(topic, Message(json.loads(value).get("part") or "T1", value))  # compacted by key

    def beat():
        while not done.wait(0.5):
            send(*(messages.heartbeat(part, "in/0", ago()) for part in ("force", "life")))

    send(
        messages.wear("T1", 1, ago(3600), **BROKEN),
        messages.alert("T1", ago(3600), "breakage"),
        messages.wear("T1", 2, ago(5), **DUE),
    )
    (beating := threading.Thread(target=beat)).start()
    (config := tmp_path / "wearflow.toml").write_text(SETTINGS.format(url=hook.url, port=plc.port))
    env = env_of(on_log) | {"WEARFLOW_CONFIG": str(config)}
    yield SimpleNamespace(plc=plc, hook=hook, send=send, config=config, env=env)
    done.set()
    beating.join()
    plc.close()
    hook.close()


def test_check_shows_what_it_would_write_writes_nothing_and_sends_only_when_asked(shop):
    shop.config.write_text(shop.config.read_text().replace("[[notify]]", '[[notify]]\nmachines = ["mil-1"]'))
    result = wearflow("check", "--json", "--notify", env=shop.env)
    found = {line["subject"]: line for line in map(json.loads, result.stdout.splitlines())}
    assert (
        "broken (coil 0) is false, would write false; due (coil 1) is false, would write true"
        in (found["mill-1 Modbus"]["detail"])
    )
    assert [subject for subject, line in found.items() if not line["ok"]] == ["mil-1"]
    shop.config.write_text(f'[[notify]]\nurl = "{shop.hook.url}"')
    plain = wearflow("check", env=shop.env)
    assert plain.exit_code == 0 and SECRET not in plain.output + result.output
    assert shop.plc.writes == [] and [m["title"] for m in shop.hook.messages] == ["wearflow: Test message"]


def test_it_rides_out_both_outages_says_so_in_its_health_and_ends_invalid(shop, capfd):
    plc, hook, [port] = shop.plc, shop.hook, free_ports(1)

    def down():
        return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).json()["down"]

    with background([*WEARFLOW, "outputs", "--metrics-port", port], shop.env) as process:
        eventually(lambda: plc.read("coil", 3) == [0, 1, 1] and not down())
        assert plc.read("register", 2)[1] == 204 and ("coil", 0, 1) not in plc.writes
        hook.status = 500
        plc.drop_connections()
        shop.send(messages.wear("T1", 3, ago(), **BROKEN), messages.alert("T1", ago(), "breakage", 2))
        eventually(lambda: plc.read("coil", 3) == [1, 0, 1] and down() == ["notify 1"])
        hook.status = 200
        eventually(lambda: not down())
        process.terminate()
        assert process.wait(30) == 0
    assert (plc.read("coil", 3), plc.read("register", 2)[1]) == ([1, 0, 0], -1)
    assert len({value for table, address, value in plc.writes if (table, address) == ("register", 0)}) > 2
    assert [message["title"] for message in hook.messages] == ["wearflow: Tool broken"]
    log = capfd.readouterr().err
    assert "status 500" in log and "mill-1: T1 is broken" in log and SECRET not in log


def test_a_bad_address_is_refused_at_the_start_without_being_shown(tmp_path):
    env = {"WEARFLOW_NOTIFY": json.dumps([{"url": f"nothing://{SECRET}"}]), "WEARFLOW_STATE": str(tmp_path)}
    result = subprocess.run([*WEARFLOW, "outputs"], env=os.environ | env, capture_output=True, text=True)
    assert (
        result.returncode == 1 and "notify 1: Apprise cannot" in result.stderr and SECRET not in result.stderr
    )


def test_the_rights_that_the_manual_grants_are_those_that_it_needs():
    assert ACCESS["outputs"].reads == TOPICS


def test_with_nothing_to_tell_it_idles_in_good_health(tmp_path):
    [port] = free_ports(1)
    with background(
        [*WEARFLOW, "outputs", "--metrics-port", port], {"WEARFLOW_STATE": str(tmp_path)}
    ) as idle:
        eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).is_success)
        idle.terminate()
        assert idle.wait(30) == 0
