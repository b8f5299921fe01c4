"""JSON Schemas of what travels on the topics: `python -m wearflow.records.schemas docs/schemas`."""

import json
import sys
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from wearflow.records.alarms import Alarm
from wearflow.records.base import Record
from wearflow.records.events import Capture, ToolEvent
from wearflow.records.frames import PartHeader
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.learning import ModelRecord, TypeRecord
from wearflow.records.message import Rejection
from wearflow.records.results import Alert, CutRecord, InspectionRecord, WearRecord
from wearflow.records.samples import ChunkHeader, MeasuredCut

RECORDS: dict[str, type[Record]] = {
    "samples": MeasuredCut,
    "samples.header": ChunkHeader,
    "frames.header": PartHeader,
    "inspections": InspectionRecord,
    "cuts": CutRecord,
    "events": ToolEvent,
    "commands": Capture,
    "heartbeats": Heartbeat,
    "alarms": Alarm,
    "alerts": Alert,
    "wear": WearRecord,
    "models": ModelRecord,
    "types": TypeRecord,
    "rejected": Rejection,
}
"""By topic. A `.header` is the JSON inside that topic's binary messages."""


def write_schemas(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, record in RECORDS.items():
        schema = {"$schema": GenerateJsonSchema.schema_dialect, **record.model_json_schema()}
        text = json.dumps(schema, indent=2, ensure_ascii=False)
        (folder / f"{name}.json").write_text(f"{text}\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m wearflow.records.schemas FOLDER")
    write_schemas(Path(sys.argv[1]))
