"""Bytewax finds state by step id and key. After a renaming it starts from nothing, and does not say so."""

import importlib
import time

import pytest
from bytewax.inputs import FixedPartitionedSource
from bytewax.outputs import FixedPartitionedSink
from confluent_kafka import TopicCollection

from connectors.kafka.cluster import admin_client, ensure_topics, topic_name
from connectors.kafka.sink import TopicWriter
from connectors.kafka.source import KafkaSource
from wearflow.records.message import Message
from wearflow.settings import Settings

# A source's step is given with the topic whose offsets it holds.
FROZEN = {
    "force": {
        "force.samples.source": "wearflow.samples",
        "force.events.source": "wearflow.events",
        "force.measure.per_machine.state": None,
        "force.resume.state": None,
        "force.judge.per_machine.state": None,
        "force.estimate.per_tool.state": None,
    },
    "image": {"image.frames.source": "wearflow.frames", "image.assemble.per_tool.state": None},
    "life": {
        "life.cuts.source": "wearflow.cuts",
        "life.inspections.source": "wearflow.inspections",
        "life.events.source": "wearflow.events",
        "life.alarms.source": "wearflow.alarms",
        "life.records.members.state": None,
        "life.records.per_type.state": None,
        "life.photos.per_machine.state": None,
        "life.records.per_tool.state": None,
    },
}
SHELVED = {
    "force": ("judge.per_machine", "estimate.per_tool"),
    "image": (),
    "life": ("records.members", "photos.per_machine", "records.per_tool"),
}
for flow_id, steps in SHELVED.items():
    FROZEN[flow_id] |= {
        f"{flow_id}.{step}.blocks.{part}": None for step in steps for part in ("courier", "shelf")
    }


def stateful_steps(parent):
    for step in parent.substeps:
        if type(step).__name__ == "input" and isinstance(step.source, FixedPartitionedSource):
            yield step.step_id, getattr(step.source, "source", step.source).topic
        elif type(step).__name__ in ("hand_over", "feed_back"):
            continue  # it stores nothing
        elif type(step).__name__ == "stateful_batch" or isinstance(
            getattr(step, "sink", None), FixedPartitionedSink
        ):
            yield step.step_id, None
        yield from stateful_steps(step)


@pytest.mark.parametrize("name", FROZEN)
def test_the_names_of_flows_and_stateful_steps_never_change(name, monkeypatch):
    monkeypatch.setattr("connectors.topics.flow.FlowTopics._connect", lambda topics, settings: None)
    flow = importlib.import_module(f"flows.{name}").flow(Settings())
    assert (flow.flow_id, dict(stateful_steps(flow))) == (name, FROZEN[name])


def test_a_position_of_version_1_resumes_at_its_offset(kafka):
    """Written out here, since a stored one names a topic that no later broker has."""
    kafka = kafka.model_copy(update={"partitions": 1})
    ensure_topics(kafka)
    TopicWriter(kafka, "events").write_batch([Message("t", value) for value in (b"a", b"b", b"c")])
    admin, source = admin_client(kafka), KafkaSource(kafka, "events")
    [topic] = admin.describe_topics(TopicCollection([topic_name(kafka, "events")])).values()
    assert source.list_parts() == ["0"]
    reader = source.build_part("", "0", {"version": 1, "topic_id": str(topic.result().topic_id), "offset": 2})
    end_s = time.monotonic() + 30
    while not (batch := reader.next_batch()) and time.monotonic() < end_s:
        time.sleep(0.05)
    reader.close()
    assert [message.value for message in batch] == [b"c"]
