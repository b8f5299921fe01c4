import json
import os
import re
from pathlib import Path

import pytest

from connectors.simulator.program import PROGRAMS
from connectors.topics import open_topics
from tests.live import json_lines
from tests.wearflow_app.service.running import have_ended, shop_in
from wearflow.records.message import Message, Rejection
from wearflow.settings import load_settings
from wearflow.vision import model
from wearflow_app.service import demo


def test_the_demo_keeps_to_its_own_folder_whatever_the_users_variables_say(monkeypatch, tmp_path):
    ran = []

    def run_up(config, settings, page, browser, stop):
        ran.append((config, settings, page, browser, model.load(*settings.models).kind))
        open_topics(settings).send("wear", Message("t", b'{"tool": "t"}'))
        assert stop.wait(30)

    mine = {"WEARFLOW_LOG": str(tmp_path / "mine.db"), "wearflow_notify": '[{"url": "json://127.0.0.1"}]'}
    monkeypatch.setattr(os, "environ", os.environ | mine)
    monkeypatch.setattr(demo, "run_up", run_up)
    monkeypatch.setattr(demo, "start_logging", lambda _: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert json_lines("demo", "--seconds", 1, "--no-browser") == [{"tool": "t"}]
    [(config, settings, page, browser, kind)] = ran
    assert {settings.log.parent, settings.state.parent, settings.spool.parent} == {config.parent}
    assert not (settings.notify or browser or config.parent.exists() or any(tmp_path.iterdir()))
    assert (kind, page.port, page.or_free_port) == ("microtool", 8050, True)
    for machine in settings.machines.values():
        pockets = PROGRAMS[machine.simulated_program].pockets
        assert machine.tool_types == {pocket.number: pocket.tool_type for pocket in pockets}
        assert all(settings.tool_types[pocket.tool_type].life_parts < pocket.life_parts for pocket in pockets)


@pytest.mark.soak
def test_the_demo_learns_saves_and_takes_every_kind_of_entry(tmp_path):
    with shop_in(tmp_path, "demo", "--json") as shop:
        config = Path(shop.until(lambda: re.search(r'--config "(.*)"', shop.said))[1])

        def tools(test):
            return shop.until(lambda: [tool for tool in shop.get("tools") if test(tool)], 600)

        def record(name, test):
            return tools(lambda tool: tool["tool"] == name and test(tool))

        shop.until(lambda: shop.get("alerts", kind="breakage", search="mill-2-T1-4")["alerts"], 600)
        [alert, *_] = shop.until(lambda: shop.get("alerts", open=1)["alerts"])
        shop.enter(kind="acknowledge", tool=alert["tool"], entry=alert["id"])
        record(alert["tool"], lambda tool: tool["acknowledged"] or tool["state"] == "retired")

        tools(lambda tool: tool["wear_class"])
        tools(lambda tool: tool["tool_type"] == "rougher" and tool["cut"] and not tool["counting"])
        learned = {kind["tool_type"] for kind in shop.get("types")["types"] if kind["record"]["model"]}
        assert "rougher" in learned and "engraver" not in learned
        due = {tool["tool_type"] for machine in shop.get("due")["machines"] for tool in machine["tools"]}
        assert "rougher" in due and "engraver" not in due
        saved = {row["tool_type"]: row for row in json_lines("savings", "--config", config)}
        assert saved["rougher"]["money_saved"] > 0 and saved["slotter"]["breakages_caught"] >= 1

        shop.enter(kind="reading", tool="mill-4-T7", vb_um=40, sure=True)
        record("mill-4-T7", lambda tool: tool["wear_um"])
        retirement = shop.enter(kind="retired", tool="mill-4-T9", reason="scheduled")
        record("mill-4-T9-2", lambda tool: tool["cut"])
        shop.enter(kind="undo", tool="mill-4-T9", entry=retirement["id"])
        record("mill-4-T9", lambda tool: tool["state"] == "ok")
        json_lines("mount", "mill-5", "blue", "--anyway", "--config", config)
        record("blue", lambda tool: tool["cut"])

        assert not [tool for tool in shop.get("tools") if "unknown" in tool["tool"]]
        assert not list(open_topics(load_settings(config)).read_records("rejected", Rejection))
        workers = shop.workers()
        assert shop.press_ctrl_c() == 0 and have_ended(workers.values())
    assert not config.parent.exists() and not re.search("WARNING|ERROR|Traceback", shop.said)
    assert "blue" in {json.loads(line)["tool"] for line in (tmp_path / "output.txt").open()}
