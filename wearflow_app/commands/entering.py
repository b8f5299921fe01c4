"""Making an entry from the command line: finding out what is known, checking the entry, and sending it."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from connectors.kafka.cluster import AccessDenied
from connectors.kafka.history import read_records
from connectors.kafka.newest import Stretch, read_backwards
from connectors.kafka.sink import send
from wearflow.errors import InputError
from wearflow.life.entries import Doubt, KnownTools, check_alone
from wearflow.life.known import Known
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.results import CutRecord, InspectionRecord, WearRecord
from wearflow.records.samples import MeasuredCut, Stamp, decode_samples
from wearflow.settings import KafkaSettings, Settings
from wearflow_app.terminal import output

_GLANCE_BYTES = 30_000_000
"""How much of a topic's end is searched for a name that need not be there."""
_SEARCH_BYTES = 500_000_000
"""The same, before an entry is refused for want of it."""


def enter(event: ToolEvent, settings: Settings, anyway: bool = False) -> tuple[ToolEvent, KnownTools]:
    """The event that was sent, and what was known before it."""
    check_alone(event, settings)  # before any wait for the broker
    known = look_up(event, settings.kafka)
    try:
        event = known.accept(event, settings, anyway)
    except Doubt as doubt:
        raise InputError(f"{doubt} If you are sure, add --anyway.") from None
    send(settings.kafka, "events", record_message(event))
    return event, known


def look_up(event: ToolEvent, kafka: KafkaSettings) -> KnownTools:
    """All entries, and as much of the other topics' ends as the check of this one needs."""
    known, tool = KnownTools(), event.tool
    for entry in read_records(kafka, "events", ToolEvent):
        known.take(entry)

    def search(topic: str, decode: Callable[[bytes], Known], done: Callable[[Stretch], bool]) -> None:
        try:
            for stretch in read_backwards(kafka, topic):
                for value in _wanted(topic, stretch, event):
                    with suppress(ValueError):  # the flows report a bad message
                        known.take(decode(value))
                if done(stretch):
                    break
        except AccessDenied as error:
            output.say(f"The entry is checked without the topic {topic}: {error}")

    def has_record(stretch: Stretch) -> bool:
        if event.kind != "mounted":
            return bool(known.record(tool)) or stretch.read_bytes > _SEARCH_BYTES
        dated = stretch.complete_from_s <= event.time.timestamp() or known.movable_from(event.machine or "")
        return bool(dated) and (bool(known.record(tool)) or stretch.read_bytes > most_bytes)

    def has_cut(stretch: Stretch | None = None) -> bool:
        found = known.knows(tool) and known.last_cut(tool) >= (event.cut or 0)
        return found or (stretch is not None and stretch.read_bytes > 4 * _GLANCE_BYTES)

    most_bytes = _SEARCH_BYTES if known.knows(tool) else _GLANCE_BYTES
    search("wear", WearRecord.model_validate_json, has_record)
    if event.kind == "mounted":
        search("heartbeats", Heartbeat.model_validate_json, lambda stretch: stretch.read_bytes > 500_000)
        return known
    # The flows may be stopped or behind, and then the tool is only in what they have yet to read.
    waiting: dict[str, Callable[[bytes], Known]] = {
        "cuts": CutRecord.model_validate_json,
        "inspections": InspectionRecord.model_validate_json,
        "samples": _stamp,
    }
    for topic, decode in waiting.items():
        if not has_cut():
            search(topic, decode, has_cut)
    return known


def _wanted(topic: str, stretch: Stretch, event: ToolEvent) -> Iterable[bytes]:
    """Each key's last message and last cut. A mounting that is dated back counts all its machine's cuts."""
    if topic == "samples" or event.time != event.entered:
        return (value for _, value in stretch.messages)
    return {(key, b'"source":"cut"' in value): value for key, value in stretch.messages}.values()


def _stamp(value: bytes) -> Stamp:
    item = decode_samples(value)
    return item if isinstance(item, MeasuredCut) else item.header
