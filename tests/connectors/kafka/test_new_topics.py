"""A partition that is just starting can lose a batch in silence, if another is already on its way."""

import time
from concurrent.futures import wait
from contextlib import closing

import pytest
from pydantic import SecretStr

from connectors.kafka import cluster
from connectors.kafka.history import KafkaFollower
from connectors.kafka.sink import TopicWriter
from connectors.topics.catalogue import TOPICS, topic_name
from tests.live import eventually
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

IN_FLIGHT = "max.in.flight.requests.per.connection"


def test_no_property_puts_two_batches_in_flight(monkeypatch):
    monkeypatch.setattr(cluster, "Producer", dict)
    assert cluster.producer(KafkaSettings(properties={IN_FLIGHT: SecretStr("5")}), {}, {})[IN_FLIGHT] == 1


@pytest.mark.soak
def test_what_is_confirmed_on_a_topic_that_was_just_made_is_there(kafka):
    """With five batches in flight, about one try in twelve loses some."""

    def trickle():
        for number in range(1500):
            time.sleep(0.0005)
            yield Message(f"tool-{number % 97}", b"%d" % number)

    for attempt in range(40):
        new = kafka.model_copy(update={"topic_prefix": f"{kafka.topic_prefix}-{attempt}", "partitions": 24})
        writer, admin, found = TopicWriter(new, "events"), cluster.admin_client(new), []
        time.sleep(0.3)  # until it is connected, as a running flow's is
        cluster.ensure_topics(new)
        try:
            writer.write_batch(trickle())
            with closing(KafkaFollower(new, ["events"], None)) as follower:
                eventually(lambda into=found, of=follower: into.extend(of.poll()) or of.caught_up)
            assert sorted(int(value) for _, value in found) == [*range(1500)]
        finally:
            wait(admin.delete_topics([topic_name(new, topic) for topic in TOPICS]).values())
