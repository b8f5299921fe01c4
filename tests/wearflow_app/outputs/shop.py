"""A view of the shop whose clocks are moved by hand, fed as the topics would feed it."""

from datetime import UTC, datetime

from tests.wearflow_app.dashboard import messages
from wearflow.records.results import Alert
from wearflow_app.outputs.present import Present

DUE = {"state": "worn_out", "open_alerts": ("wear_limit",), "wear_um": 204.26, "remaining_parts": 0}
BROKEN = {"state": "broken", "open_alerts": ("breakage",)}


class Shop:
    """`skew_s` is how far the machines' clock is ahead of ours."""

    def __init__(self, skew_s=0.0):
        self.now_s, self.skew_s, self.on_tick, self.cuts = 0, skew_s, lambda: None, 0
        self.parts = {part: {} for part in ("force", "image", "life", "mill-1", "mill-2")}
        self.log = []
        self.restart()

    def restart(self):
        """As `wearflow outputs` does, it reads all that was ever sent."""
        self.present = Present({}, lambda: messages.NOW_S + self.now_s, lambda: self.now_s)
        self.verdicts = [self.verdict]
        for message in self.log:
            self.present.take(*message)
            self.verdicts.append(self.verdict)
        self.present.link = "live"
        return self

    @property
    def verdict(self):
        return self.present.look(["mill-1"]).verdicts["mill-1"]

    def send(self, message):
        self.log.append(message)
        self.present.take(*message)
        self.verdicts.append(self.verdict)
        return self

    def ago(self, ago_s=0.0):
        return ago_s - self.now_s - self.skew_s

    def mount(self, tool, number, ago_s=0.0):
        said = {"machine": "mill-1", "tool_number": str(number)}
        return self.send(messages.event("mounted", tool, self.ago(ago_s), by_hand=False, **said))

    def cut(self, tool="T1", ago_s=0.0, **fields):
        self.cuts += 1
        return self.send(messages.wear(tool, self.cuts, self.ago(ago_s), **fields))

    def alert(self, tool="T1", kind="breakage", ago_s=0.0, machine="mill-1", cause="The force fell."):
        time = datetime.fromtimestamp(messages.NOW_S - self.ago(ago_s), UTC)
        said = {"tool": tool, "machine": machine, "kind": kind, "cause": cause, "time": time}
        return self.send(("alerts", Alert(id=f"{tool}/{kind}", episode=1, cut=1, **said).model_dump_json()))

    def run(self, seconds):
        for _ in range(seconds):
            self.now_s += 1
            for part, fields in self.parts.items():
                sources = [(part, f"{topic}/0") for flow, topic in messages.Plant.INPUTS if flow == part]
                for source in sources or [("acquire", part)]:
                    self.present.take(*messages.heartbeat(*source, self.ago(), **fields))
            self.verdicts.append(self.verdict)
            self.on_tick()
        return self
