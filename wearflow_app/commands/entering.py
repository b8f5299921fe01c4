"""Making an entry from the command line: finding out what is known, checking the entry, and sending it."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from connectors.topics import AccessDenied, Topics, open_topics
from connectors.topics.interface import Stretch
from wearflow.errors import InputError
from wearflow.life.entries import Doubt, KnownTools, check_alone
from wearflow.life.known import Known
from wearflow.records.events import ANSWERS, ToolEvent, record_message
from wearflow.records.heartbeats import EVERY_S, Heartbeat
from wearflow.records.results import Alert, CutRecord, InspectionRecord, WearRecord
from wearflow.records.samples import MeasuredCut, Stamp, decode_samples
from wearflow.settings import Settings
from wearflow_app.terminal import output

_GLANCE_BYTES = 30_000_000
"""How much of a topic's end is searched for a name that need not be there."""
_SEARCH_BYTES = 200_000_000
"""The same, before an entry is refused for want of it."""


def enter(event: ToolEvent, settings: Settings, anyway: bool = False) -> tuple[ToolEvent, KnownTools]:
    """The event that was sent, and what was known before it."""
    check_alone(event, settings)  # before any wait for a broker
    topics = open_topics(settings)
    known = look_up(event, topics)
    try:
        event = known.accept(event, settings, anyway)
    except Doubt as doubt:
        raise InputError(f"{doubt} If you are sure, add --anyway.") from None
    topics.send("events", record_message(event))
    return event, known


def look_up(event: ToolEvent, topics: Topics) -> KnownTools:
    """All entries, and as much of the other topics' ends as the check of this one needs."""
    known, tool = KnownTools(), event.tool

    def search(topic: str, done: Callable[[Stretch], bool]) -> None:
        # What is dated back needs all that has happened since, and an operation may be in any record.
        whole = event.time != event.entered or event.operation is not None
        try:
            for stretch in reader.read(topic):
                for value in _wanted(topic, stretch, whole):
                    with suppress(ValueError):  # the flows report a bad message
                        known.take(_DECODERS[topic](value))
                if done(stretch):
                    break
                whole &= stretch.complete_from_s > event.time.timestamp()
        except AccessDenied as error:
            output.say(f"The entry is checked without the topic {topic}: {error}")

    def has_record(stretch: Stretch) -> bool:
        dated = stretch.complete_from_s <= event.time.timestamp() or known.movable_from(event.machine or "")
        most_bytes = _GLANCE_BYTES if event.kind == "mounted" and not known.knows(tool) else _SEARCH_BYTES
        return bool(
            (dated or event.time == event.entered) and (known.record(tool) or stretch.read_bytes > most_bytes)
        )

    def has_cut() -> bool:
        return known.knows(tool) and known.last_cut(tool) >= (event.cut or 0)

    with closing(topics.backward_reader()) as reader:
        search("events", lambda _: False)
        search("wear", has_record)
        if event.kind in ANSWERS or event.operation:
            search("alerts", lambda stretch: stretch.read_bytes > _GLANCE_BYTES)
        if event.kind == "mounted":
            search("heartbeats", lambda stretch: stretch.complete_from_s < time.time() - 5 * EVERY_S)
            return known
        # The flows may be stopped or behind, and then the tool is only in what they have yet to read.
        for topic in ("cuts", "inspections", "samples"):
            if not has_cut():
                search(topic, lambda stretch: has_cut() or stretch.read_bytes > _SEARCH_BYTES)
    return known


def _wanted(topic: str, stretch: Stretch, whole: bool) -> Iterable[bytes]:
    """Decoding is the cost, so of a tool's many records and tool changes only the last are decoded."""
    if whole or topic in ("samples", "alerts"):
        return (value for _, value in stretch.messages)
    if topic != "events":
        return {(key, b'"source":"cut"' in value): value for key, value in stretch.messages}.values()
    return {
        key if b'"kind":"mounted"' in value and b'"entered":"' not in value else value: value
        for key, value in stretch.messages
    }.values()


def _stamp(value: bytes) -> Stamp:
    item = decode_samples(value)
    return item if isinstance(item, MeasuredCut) else item.header


_DECODERS: dict[str, Callable[[bytes], Known]] = {
    "events": ToolEvent.model_validate_json,
    "wear": WearRecord.model_validate_json,
    "alerts": Alert.model_validate_json,
    "heartbeats": Heartbeat.model_validate_json,
    "cuts": CutRecord.model_validate_json,
    "inspections": InspectionRecord.model_validate_json,
    "samples": _stamp,
}
