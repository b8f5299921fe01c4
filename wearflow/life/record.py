"""A tool's record, from what its cuts say."""

from wearflow.records.base import derive_id
from wearflow.records.results import CutRecord, WearRecord


def record_after(cut: CutRecord) -> WearRecord:
    shared = {name: getattr(cut, name) for name in WearRecord.model_fields.keys() & CutRecord.model_fields}
    return WearRecord(**{**shared, "id": derive_id("wear", cut.id), "revision": cut.cut})
