"""Cuts, inspections and events as ledger entries, reduced to what the record needs."""

import json
from typing import Any

from wearflow.records.base import to_us
from wearflow.records.events import ToolEvent
from wearflow.records.results import CutRecord, InspectionRecord
from wearflow.storage.untyped_ledger import Entry

LifeInput = CutRecord | InspectionRecord | ToolEvent

SOURCES = ("mounted", "cut", "photo", "reading", "retired")
"""In the order that they take at one time."""

_WHO = {"machine", "tool_type"}
_OF_A_CUT = _WHO | {"wear_um", "wear_low_um", "wear_high_um", "out_of_range", "outlook", "health", "notes"}
_OF_A_PHOTO = _WHO | {
    "inspection",
    "problem",
    "wear_class",
    "class_probabilities",
    "vb_max_um",
    "pixel_size_um",
}


def to_entry(item: LifeInput) -> Entry:
    def entry(source: str, id: str, fields: set[str], **place: int) -> Entry:
        data = item.model_dump_json(include=fields, exclude_none=True).encode()  # far smaller than a dict
        return Entry(to_us(item.time), SOURCES.index(source), id, data, **place)

    if isinstance(item, CutRecord):
        return entry("cut", item.cut_id, _OF_A_CUT, cut=item.cut, revision=item.revision)
    if isinstance(item, InspectionRecord):
        return entry("photo", item.id, _OF_A_PHOTO, follows=item.cut or 0)
    follows = item.cut if item.cut and item.kind == "reading" else 0
    return entry(item.kind, item.id, _WHO | {"vb_um", "error_um"}, follows=follows)


def read_entry(entry: Entry) -> tuple[str, dict[str, Any]]:
    return SOURCES[entry.rank], json.loads(entry.data)
