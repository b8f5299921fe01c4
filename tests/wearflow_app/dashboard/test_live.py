"""The dashboard beside the real `acquire`, flows and broker."""

from contextlib import ExitStack

import pytest

from tests.live import WEARFLOW, background, eventually, free_ports, kafka_env
from tests.wearflow_app.dashboard.messages import Client

SETTINGS = """
[tool_types.endmill]
life_minutes = 600
limit_um = 200

[machines.mill-1]
tool_type = "endmill"
daq = { driver = "simulator" }
"""


@pytest.mark.soak
def test_each_part_that_is_killed_is_named_and_an_entry_waits_for_the_life_flow(kafka, tmp_path):
    (config := tmp_path / "wearflow.toml").write_text(SETTINGS)
    env, [port] = {**kafka_env(kafka), "WEARFLOW_CONFIG": str(config)}, free_ports(1)
    with ExitStack() as running, Client(base_url=f"http://127.0.0.1:{port}/api", timeout=30) as client:

        def start(*words):
            return running.enter_context(background([*WEARFLOW, *words], env))

        def enter(**fields):
            return client.post("events", json={"tool": "T1", **fields}).raise_for_status().json()["id"]

        def record():
            return next((found for found in client.get("tools").json() if found["tool"] == "T1"), {})

        def stopped():
            return {t["part"] for t in record().get("troubles", ()) if t["cause"] == "stopped"}

        def status():
            return client.get("status").json()

        commands = {"acquire": ["acquire"], "force": ["run", "force"], "life": ["run", "life"]}
        parts = {name: start(*words) for name, words in commands.items()}
        page = start("dashboard", "--port", port)
        eventually(lambda: status()["counting"])
        enter(kind="mounted", machine="mill-1")
        eventually(lambda: record().get("cut", 0) >= 2 and record()["state"] == "ok")

        parts["force"].kill()
        eventually(lambda: stopped() == {"force"})
        assert record()["state"] == "unknown"
        start(*commands["force"])
        eventually(lambda: record()["state"] == "ok")

        for process in (parts["acquire"], parts["life"], page):
            process.kill()
            process.wait()
        start("dashboard", "--port", port)
        eventually(lambda: record().get("state") == "ok" or stopped() == {"acquire", "life"})
        assert record()["state"] == "unknown"

        mistake = enter(kind="reading", vb_um=1350)
        assert [entry["vb_um"] for entry in status()["waiting"]] == [1350]
        start(*commands["life"])
        eventually(lambda: record()["state"] == "worn_out" and client.get("shop").json()["open_alerts"])
        assert not status()["waiting"] and "1350" in client.get("history.csv?name=T1").text
        enter(kind="undo", entry=mistake)
        eventually(lambda: record()["state"] == "unknown" and not status()["waiting"])
        assert client.get("shop").json()["open_alerts"] == 0
        assert '"reading"' not in client.get("history.csv?name=T1").text
