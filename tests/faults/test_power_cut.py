"""A broker whose log has really lost its end."""

import time

import pytest

from connectors.kafka import cluster, local_broker
from connectors.kafka.sink import TopicWriter
from connectors.kafka.source import KafkaSource
from tests.live import free_ports
from wearflow.records.message import Message

pytestmark = pytest.mark.soak


def take(reader, count):
    messages, deadline_s = [], time.monotonic() + 60
    while len(messages) < count and time.monotonic() < deadline_s:
        messages += reader.next_batch()
        time.sleep(0.005)
    return [message.loss or message.value.decode() for message in messages]


@pytest.mark.usefixtures("broker")  # skips where no broker can run
def test_readers_miss_nothing_that_is_written_in_place_of_what_was_lost(tmp_path, pytestconfig):
    jars = local_broker.fetch_jars(pytestconfig.rootpath / local_broker.HOME)
    own = local_broker.LocalBroker(tmp_path, *free_ports(2))
    kafka = own.settings.model_copy(update={"partitions": 1})
    log = tmp_path / "data" / "wearflow.cuts-0" / f"{0:020d}.log"

    def write(values):
        TopicWriter(kafka, "cuts").write_batch([Message("tool", value.encode()) for value in values])

    own.start(jars)
    try:
        cluster.ensure_topics(kafka)
        write("abc")
        kept_bytes = log.stat().st_size
        write("def")
        running = KafkaSource(kafka, "cuts").build_part("", "0", None)
        assert take(running, 6) == list("abcdef")
        snapshot = running.snapshot()
        (process := own.process()).kill()
        process.wait()
        log.write_bytes(log.read_bytes()[:kept_bytes])
        own.start(jars, keep_data=True)
        cluster.ensure_topics(kafka)
        write("WXYZ")
        for reader in (running, KafkaSource(kafka, "cuts").build_part("", "0", snapshot)):
            loss, *values = take(reader, 5)
            reader.close()
            assert "the broker lost offsets 3 to 5" in loss
            assert values == list("WXYZ")
    finally:
        own.stop()
