"""From a simulated control to its sister tool: every part is the real command."""

import contextlib
import itertools
import json
import time

import pytest

from tests.live import WEARFLOW, background, env_of, eventually, json_lines, read_topic
from tests.peers.modbus import ModbusPeer
from tests.peers.opcua import OpcUaPeer, node_id
from tests.peers.webhook import Webhook

pytest.importorskip("asyncua")
pytest.importorskip("pymodbus")

LIFE_PARTS, FIRST, SISTER = 3, 1, 101


class Control:
    """A control that makes a part when told, and heeds wearflow as the manual says that a PLC should."""

    def __init__(self, server):
        self.server, self.parts = server, 0

    def make_part(self):
        self.server.set(Status=3, Speed=2400, Feed=300, Load=20)
        time.sleep(1.5)
        self.parts += 1
        self.server.set(Status=5, Speed=0, Feed=0, Load=0, Count=self.parts)
        time.sleep(0.4)

    def call_tool(self):
        """Returns the number of the tool that is then in the spindle."""
        nodes = self.server.ask("values")
        if nodes["Due"] and nodes["About"] == nodes["Tool"]:
            self.server.set(Tool=nodes["Tool"] + SISTER - FIRST)
        return self.server.ask("values")["Tool"]

    def shows(self, **wanted):
        return wanted.items() <= self.server.ask("values").items()


def settings_of(server, plc, hook):
    items = {"tool_number": "Tool", "spindle_rpm": "Speed", "feed": "Feed", "part_count": "Count"}
    execution = {"item": node_id("Status"), "values": {"3": "ACTIVE", "5": "READY"}}
    control = {"driver": "opcua", **server.settings, **nodes(items), "execution": execution}
    signals = {
        "broken": "Broken",
        "due": "Due",
        "valid": "Valid",
        "tool_number": "About",
        "parts_left": "Parts",
    }
    outputs = {
        "opcua": {**server.settings, **nodes(signals)},
        "modbus": {**plc.settings, "broken": "coil 0", "due": "coil 1", "heartbeat": "register 0"},
    }
    settings = {
        "TOOL_TYPES": {"drill": {"life_parts": LIFE_PARTS}},
        "MACHINES": {"mill-1": {"tool_type": "drill", "control": control}},
        "OUTPUTS": {"mill-1": outputs},
        "NOTIFY": [{"url": hook.url, "kinds": ["breakage", "wear_limit", "sensor_fault"]}],
    }
    return {f"WEARFLOW_{name}": json.dumps(value) for name, value in settings.items()}


def nodes(names):
    return {key: node_id(name) for key, name in names.items()}


def rises(values):
    return sum(after and not before for before, after in itertools.pairwise([False, *values]))


@pytest.mark.soak
def test_a_tool_at_its_limit_calls_its_sister_and_sends_one_message_despite_kills(tmp_path, on_log):
    with contextlib.ExitStack() as stack:
        server, plc, hook = (
            stack.enter_context(contextlib.closing(make()))
            for make in (lambda: OpcUaPeer(tmp_path), ModbusPeer, Webhook)
        )
        env = env_of(on_log) | settings_of(server, plc, hook)
        env |= {"WEARFLOW_SNAPSHOT_INTERVAL_S": "30"}

        def start(command):
            return stack.enter_context(background([*WEARFLOW, *command.split()], env))

        def kill(process):
            process.kill()
            process.wait()

        control = Control(server)
        *_, life, outputs = map(start, ("acquire", "run force", "run life", "outputs"))
        eventually(lambda: control.shows(About=FIRST))
        json_lines("age", "mill-1-T1", "--parts", 0, env=env)
        for _ in range(LIFE_PARTS - 1):
            control.make_part()
        eventually(lambda: control.shows(Valid=1, Parts=1))
        assert control.call_tool() == FIRST and plc.read("coil", 2) == [0, 0]

        control.make_part()
        eventually(
            lambda: control.shows(Due=True, Parts=0) and plc.read("coil", 2) == [0, 1] and hook.messages
        )
        time.sleep(1)  # for the webhook's answer, without which nobody could know that it has the message
        kill(outputs)
        kill(life)
        server.set(Valid=0)
        start("run life")
        start("outputs")
        eventually(lambda: control.shows(Valid=1, Due=True))

        assert control.call_tool() == SISTER
        eventually(lambda: control.shows(About=SISTER, Due=False) and plc.read("coil", 2) == [0, 0])
        control.make_part()
        read_topic(
            on_log, "wear", lambda records: any(r["tool"] == "mill-1-T101" and r["cut"] for r in records)
        )
        time.sleep(2)  # longer than a message is held back
        assert control.call_tool() == SISTER

        written = server.ask("writes")
        assert rises(value for node, value in written if node == "Due") == 1
        assert rises(value for *place, value in plc.writes if place == ["coil", 1]) == 1
        assert ["Broken", True] not in written
        [message] = hook.messages
        assert message["title"] == "wearflow: Tool at its limit"
        assert message["message"].startswith("mill-1-T1 on mill-1: It has cut 3 of its planned 3 parts.")
