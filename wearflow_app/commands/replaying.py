"""A replay through the same flows that run on Kafka."""

import sys
from collections.abc import Iterable, Iterator

from bytewax.testing import run_main

from connectors.datasets import sample_message
from connectors.memory import MemorySink, MemorySource
from flows.force import force_flow
from flows.life import life_flow
from wearflow.errors import InputError
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.message import Message, Rejection
from wearflow.records.results import Alert, CutRecord, WearRecord
from wearflow.replays.engine import Input, ReplaySettings, Sent
from wearflow.settings.catalogue import ByToolType


def through_flows(inputs: Iterable[Input], settings: ReplaySettings) -> Sent:
    """An `Engine`. The force flow runs to its end, and then the life flow."""
    topics: dict[str, list[Message]] = {
        name: [] for name in ("events", "cuts", "inspections", "wear", "alerts", "rejected")
    }

    def samples() -> Iterator[Message]:
        for item in inputs:
            if topics["rejected"]:
                return
            if isinstance(item, ToolEvent):
                topics["events"].append(record_message(item))
            else:
                yield sample_message(item)

    def source(topic: str) -> MemorySource:
        return MemorySource(topic, topics[topic], batch=sys.maxsize)

    def sink(topic: str) -> MemorySink[Message]:
        return MemorySink(topics[topic].append)

    samples_in, no_events = MemorySource("samples", samples()), MemorySource("events", ())
    run_main(force_flow(ByToolType(settings.model), samples_in, no_events, sink("cuts"), sink("rejected")))
    samples_in.raise_error()
    sources = source("cuts"), source("inspections"), source("events")
    run_main(life_flow(settings.life_rules, *sources, sink("wear"), sink("alerts"), sink("rejected")))
    for message in topics["rejected"]:
        rejection = Rejection.model_validate_json(message.value)
        raise InputError(f"{rejection.key}: {rejection.reason}")
    return Sent(
        [CutRecord.model_validate_json(message.value) for message in topics["cuts"]],
        [WearRecord.model_validate_json(message.value) for message in topics["wear"]],
        [Alert.model_validate_json(message.value) for message in topics["alerts"]],
    )
