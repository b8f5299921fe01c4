"""Messages as the flows would send them."""

import base64
import io
import json
from datetime import UTC, datetime
from functools import partial

import httpx
from PIL import Image
from pydantic_core import to_json

from wearflow.records.events import ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.learning import TypeRecord
from wearflow.records.results import Alert, CutRecord, InspectionRecord, WearRecord
from wearflow_app.dashboard import Board
from wearflow_app.dashboard.views import Views

NOW_S = 1_780_000_000.0
Client = partial(httpx.Client, trust_env=False, verify=False)  # plain HTTP; loading certificates is slow
ODD_NAMES = ["..", "a/../b?c#d&e=f+g %41", "<img src=x>\"'", "=1+1", " Fräser 7 ", "__proto__"]


def _encoded(record, ago_s, **fields):
    return record(time=datetime.fromtimestamp(NOW_S - ago_s, UTC), **fields).model_dump_json().encode()


def wear(tool="T1", cut=1, ago_s=0.0, **changes):
    fields = {
        **dict.fromkeys(["tool_type", "measured_um", "wear_class", "load_growth"]),
        **{"id": "x", "tool": tool, "machine": "mill-1", "cut": cut, "revision": 2 * cut, "point": f"c{cut}"},
        **{
            "source": "cut",
            "state": "ok",
            "out_of_range": False,
            "alerts": (),
            "open_alerts": (),
            "notes": (),
        },
        **{"wear_um": 90, "wear_low_um": 80, "wear_high_um": 100, "limit_um": 200},
        **{"remaining_cuts": 30, "remaining_low_cuts": 20, "remaining_high_cuts": 40},
    }
    return "wear", _encoded(WearRecord, ago_s, **fields | changes)


def alert(tool="T1", ago_s=0.0, kind="wear_warning", episode=1, cause="Wear is high.", **fields):
    fields |= {"id": f"{episode}-{kind}", "tool": tool, "kind": kind, "episode": episode, "cause": cause}
    return "alerts", _encoded(Alert, ago_s, machine="mill-1", cut=1, **fields)


def cut(tool="T1", number=1, ago_s=0.0, revision=1):
    preview = {"start_s": -0.1, "step_s": 0.4, "low": {"fx": [0, -5, 0]}, "high": {"fx": [1, 5, 1]}}
    fields = {"id": "x", "machine": "mill-1", "stream": "s", "first_sample": 0, "features": {}, "end_s": 1.0}
    fields |= {"tool": tool, "cut": number, "cut_id": f"c{number}", "revision": revision}
    return "cuts", _encoded(CutRecord, ago_s, preview=preview if revision == 1 else None, **fields)


def photo(tool="T1", id="p1", ago_s=0.0):
    Image.new("RGB", (40, 30)).save(jpeg := io.BytesIO(), "JPEG")
    fields = {"tool": tool, "id": id, "inspection": id, "vb_max_um": 95}
    return "inspections", _encoded(
        InspectionRecord, ago_s, overlay_jpeg=base64.b64encode(jpeg.getvalue()).decode(), **fields
    )


def event(kind, tool="T1", ago_s=0.0, by_hand=True, **fields):
    entered = datetime.fromtimestamp(NOW_S - ago_s, UTC) if by_hand else None
    return "events", _encoded(ToolEvent, ago_s, kind=kind, tool=tool, entered=entered, **fields)


def called(tool, number, machine="mill-1", ago_s=0.0):
    """The control's word that it has put a tool in the spindle."""
    return event("mounted", tool, ago_s, by_hand=False, machine=machine, tool_number=str(number))


def tool_type(name, ago_s=0.0, **changes):
    fields = {"basis": "nothing", "has": "2 tools.", "quality": "Not known.", "needs": "Retire a tool."}
    return "types", _encoded(TypeRecord, ago_s, tool_type=name, **fields | changes)


def id_of(message):
    return ToolEvent.model_validate_json(message[1]).id


def heartbeat(part, source, ago_s=0.0, **fields):
    return "heartbeats", _encoded(Heartbeat, ago_s, part=part, source=source, **fields)


class Plant:
    """A board whose timer is moved by hand, and the parts that send it heartbeats."""

    INPUTS = (("force", "samples"), ("image", "frames"), ("life", "cuts"), ("life", "events"))

    def __init__(self, parts=("force", "image", "life", "mill-1"), settings=None, reasons=None):
        self.now_s, self.parts = 0.0, {part: {} for part in parts}
        self.board = Board(lambda: NOW_S, lambda: self.now_s, settings, reasons=reasons)

    def run(self, seconds=2, skew_s=0.0):
        for _ in range(0, seconds, 2):
            self.now_s += 2
            for part, fields in self.parts.items():
                sources = [(part, f"{topic}/0") for flow, topic in self.INPUTS if flow == part]
                for source in sources or [("acquire", part)]:
                    fill(self.board, heartbeat(*source, -self.now_s - skew_s, **fields))
        return self

    def stop(self, part):
        del self.parts[part]
        return self.run(18)


def counting(settings=None):
    """A board whose flows run, and for which time stands still."""
    return Plant(("force", "image", "life"), settings).run().board


def view(board, name_of_view, **query):
    """A view's answer, as the page gets it."""
    return json.loads(to_json(getattr(Views(board, query), name_of_view)()))


def states(board):
    return {
        row.record.tool: row.state for machine in board.machines(with_retired=True) for row in machine.rows
    }


def fill(board, *messages):
    for message in messages:
        board.take(*message)
    return board
