"""Messages as the flows would send them."""

import base64
import io
from datetime import UTC, datetime

from PIL import Image

from wearflow.records.results import Alert, CutRecord, InspectionRecord, WearRecord

NOW_S = 1_780_000_000.0
ODD_NAMES = ["..", "a/../b?c#d&e=f+g %41", "<img src=x>\"'", "=1+1", " Fräser 7 ", "__proto__"]


def _encoded(record, ago_s, **fields):
    return record(time=datetime.fromtimestamp(NOW_S - ago_s, UTC), **fields).model_dump_json().encode()


def wear(tool="T1", cut=1, ago_s=0.0, **changes):
    fields = {
        **dict.fromkeys(WearRecord.model_fields.keys() - {"time", "schema_version"}),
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


def alert(tool="T1", ago_s=0.0, kind="wear_warning", episode=1, cause="Wear is high."):
    fields = {"tool": tool, "kind": kind, "episode": episode, "cause": cause}
    return "alerts", _encoded(Alert, ago_s, id="x", machine="mill-1", cut=1, **fields)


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


def fill(board, *messages):
    for message in messages:
        board.take(*message)
    return board
