"""Cuts, inspections and events as ledger entries, reduced to what the record needs."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from wearflow.errors import InputError
from wearflow.hmm.interface import Estimate
from wearflow.records.alarms import Alarm
from wearflow.records.base import Frozen, to_us
from wearflow.records.condition import Evidence, SignalHealth
from wearflow.records.events import ANSWERS, READING_ERROR_UM, Reason, ToolEvent
from wearflow.records.outlook import Outlook
from wearflow.records.results import CutRecord, InspectionRecord, Source
from wearflow.storage.ledger import Entry

LifeEntry = Entry[bytes]
"""Its data is its facts as JSON, which is far smaller than objects and costs nothing to store."""


@dataclass(frozen=True, slots=True)
class ToolEntry:
    """An input that is reduced already, with the tool that it is for."""

    tool: str
    entry: LifeEntry


LifeInput = CutRecord | InspectionRecord | ToolEvent | Alarm | ToolEntry

SOURCES: dict[int, Source] = {
    -1: "alarm",
    0: "mounted",
    1: "cut",
    2: "photo",
    3: "reading",
    4: "retired",
    5: "age",
    6: "confirm",
    7: "acknowledge",
    8: "false_alert",
    9: "relearn",
}
"""By the rank that orders them at one time, which stored entries hold."""
_RANKS = {source: rank for rank, source in SOURCES.items()}

_UNDONE_REVISION = 1_000  # above that of a photo which has moved between tools


class Facts(Frozen):
    """What any input may say. The fields are those of the input's own record."""

    machine: str | None = None
    tool_type: str | None = None
    age_unknown: bool = False


class CutFacts(Facts):
    """What the record needs of a `CutRecord`."""

    wear_um: float | None = None
    wear_low_um: float | None = None
    wear_high_um: float | None = None
    out_of_range: bool = False
    counting: bool = False
    outlook: Outlook | None = None
    health: SignalHealth = SignalHealth()
    notes: tuple[str, ...] = ()
    operation: str | None = None
    part: int | None = None
    cutting_s: float | None = None
    in_band: bool | None = None

    @property
    def estimate(self) -> Estimate | None:
        if self.wear_um is None or self.wear_low_um is None or self.wear_high_um is None:
            return None
        return Estimate(self.wear_um, self.wear_low_um, self.wear_high_um)


class PhotoFacts(Facts):
    """What the record needs of an `InspectionRecord`."""

    inspection: str
    problem: str | None = None
    wear_class: str | None = None
    class_probabilities: dict[str, float] = {}
    vb_max_um: float | None = None
    vb_error_um: float | None = None
    pixel_size_um: float | None = None


class EventFacts(Facts):
    """What the record needs of a `ToolEvent`."""

    vb_um: float | None = None
    error_um: float = READING_ERROR_UM
    entry: str | None = None
    used_cuts: int | None = None
    used_minutes: float | None = None
    used_parts: int | None = None
    alert_kind: str | None = None
    alert_time: datetime | None = None
    reason: Reason | None = None


class AlarmFacts(Facts):
    """What the record needs of an `Alarm`."""

    time: datetime
    cut: int | None = None
    cause: str
    evidence: Evidence = Evidence()


AnyFacts = CutFacts | PhotoFacts | EventFacts | AlarmFacts

_FACTS: dict[Source, type[AnyFacts]] = {"cut": CutFacts, "photo": PhotoFacts, "alarm": AlarmFacts}
_FIELDS = {facts: set(facts.model_fields) for facts in (*_FACTS.values(), EventFacts)}


def to_entry(item: LifeInput) -> LifeEntry:
    """An undo becomes the withdrawn form of the entry that it names, and so wins in any order of arrival."""
    if isinstance(item, ToolEntry):
        return item.entry
    time_us, rank = to_us(item.time), _RANKS.__getitem__
    if isinstance(item, CutRecord):
        data = _facts_of(item, CutFacts)
        return Entry(time_us, rank("cut"), item.cut_id, data, item.cut, 0, item.revision, item.withdrawn)
    if isinstance(item, InspectionRecord):
        return Entry(time_us, rank("photo"), item.id, _facts_of(item, PhotoFacts), follows=item.cut or 0)
    if isinstance(item, Alarm):  # just before its cut, which arrives after it and so is not late
        return Entry(to_us(item.cut_time), rank("alarm"), item.id, _facts_of(item, AlarmFacts))
    if item.kind in ANSWERS and item.alert_kind is None:
        raise InputError(f"{item.kind} needs `alert_kind`: the kind of the alert that it answers")
    if item.kind == "relearn" and item.machine is None:
        raise InputError("relearn needs `machine`: the one whose references are to be learned again")
    if item.kind != "undo":
        follows = item.cut if item.cut and item.kind == "reading" else 0
        said = item
        if item.kind in (*ANSWERS, "relearn"):  # they say where the alert was, and not where the tool is
            said = item.model_copy(update={"machine": None, "tool_type": None})
        return Entry(time_us, rank(item.kind), item.id, _facts_of(said, EventFacts), follows=follows)
    if item.entry is None:
        raise InputError("an undo needs `entry`: the point of the entry that it withdraws")
    return Entry(time_us, rank("reading"), item.entry, b"{}", revision=_UNDONE_REVISION, withdrawn=True)


def reduced(item: LifeInput) -> LifeInput:
    """A cut as its entry, which is a tenth of its size, and which all ledgers of its tool then share."""
    return ToolEntry(item.tool, to_entry(item)) if isinstance(item, CutRecord) else item


def read_entry(entry: LifeEntry) -> AnyFacts:
    return _FACTS.get(SOURCES[entry.rank], EventFacts).model_validate_json(entry.data)


def _facts_of(item: BaseModel, facts: type[AnyFacts]) -> bytes:
    return item.model_dump_json(include=_FIELDS[facts], exclude_none=True, exclude_defaults=True).encode()
