"""A replay through the same flows that run on Kafka."""

import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from bytewax.testing import run_main

from connectors.datasets import sample_message
from connectors.memory import MemorySink, MemorySource
from flows.force import force_flow
from flows.life import life_flow
from wearflow.errors import InputError
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.message import Message, Rejection
from wearflow.records.results import Alert, CutRecord, WearRecord
from wearflow.replays.engine import Input, ReplaySettings, Sent, slimmed


def through_flows(inputs: Iterable[Input], settings: ReplaySettings) -> Sent:
    """An `Engine`. The force flow runs to its end, and then the life flow."""
    topics: dict[str, list[Message]] = defaultdict(list)
    waiting: deque[Message] = deque()
    cuts: list[CutRecord] = []
    reading = True

    def samples() -> Iterator[Message]:
        nonlocal reading
        try:
            for item in takewhile(lambda _: not topics["rejected"], inputs):
                if isinstance(item, ToolEvent):
                    waiting.append(record_message(item))
                else:
                    yield sample_message(item)
        finally:
            reading = False

    def events() -> Iterator[Message | None]:
        while reading or waiting:
            if waiting:
                topics["events"].append(waiting[0])
            yield waiting.popleft() if waiting else None

    def source(topic: str) -> MemorySource:
        return MemorySource(topic, topics[topic], batch=sys.maxsize)

    def sink(topic: str) -> MemorySink[Message]:
        return MemorySink(topics[topic].append)

    def keep_cut(message: Message) -> None:
        cuts.append(cut := slimmed(CutRecord.model_validate_json(message.value)))
        topics["cuts"].append(replace(message, value=cut.model_dump_json().encode()))

    samples_in, events_in = MemorySource("samples", samples()), MemorySource("events", events())
    watching: dict[str, Any] = {"alarms_out": sink("alarms"), "rules": settings.watch, "own": settings.own}
    run_main(
        force_flow(settings.models, samples_in, events_in, MemorySink(keep_cut), sink("rejected"), **watching)
    )
    samples_in.raise_error()
    sources = source("cuts"), source("inspections"), source("events")
    sinks = sink("wear"), sink("alerts"), sink("rejected")
    run_main(life_flow(settings.life, *sources, *sinks, alarms_in=source("alarms")))
    for message in topics["rejected"]:
        rejection = Rejection.model_validate_json(message.value)
        raise InputError(f"{rejection.key}: {rejection.reason}")
    return Sent(
        cuts,
        [WearRecord.model_validate_json(message.value) for message in topics["wear"]],
        [Alert.model_validate_json(message.value) for message in topics["alerts"]],
    )
