import json
import threading
import time
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from confluent_kafka.cimpl import NewTopic

from connectors.acquire import forwarder
from connectors.acquire.spool import Spool
from connectors.kafka import cluster, local_broker
from connectors.kafka.topics import KafkaTopics
from tests.conftest import ROOT
from tests.live import free_ports, read_topic
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

pytestmark = pytest.mark.long


@pytest.fixture
def spool(tmp_path):
    spool = Spool(tmp_path / "spool", 10**9)
    yield spool
    spool.close()


def chunk(number, size=100):
    return Message("mill", json.dumps({"n": number, "pad": "x" * size}).encode())


@contextmanager
def forwarding(spool, kafka, drain_s=30):
    stop = threading.Event()
    thread = threading.Thread(target=KafkaTopics(kafka).forwarder(spool, stop).run, daemon=True)
    with patch.object(forwarder, "_DRAIN_S", drain_s):
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(drain_s + 5)
    assert not thread.is_alive()


def first_arrivals(kafka, last, topic="samples"):
    records = read_topic(kafka, topic, lambda records: any(r["n"] == last for r in records[-500:]), 20)
    return list(dict.fromkeys(record["n"] for record in records))


def wait_until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def test_a_backlog_and_live_messages_arrive_in_order(spool, kafka):
    for number in range(100):
        spool.put("samples", [chunk(number, 90_000)])
    with forwarding(spool, kafka):
        for number in range(100, 200, 2):
            spool.put("samples", [chunk(number), chunk(number + 1)])
        spool.put("events", [chunk(0)])
    assert (spool.pending_bytes, spool.dropped) == (0, 0)
    assert first_arrivals(kafka, 199) == list(range(200))
    assert first_arrivals(kafka, 0, "events") == [0]


@pytest.mark.parametrize("size", [60_000, 2_000_000], ids=["by the broker", "by the client"])
def test_only_the_message_that_is_refused_is_lost(spool, kafka, size, caplog):
    topic = NewTopic(cluster.topic_name(kafka, "samples"), 4, config={"max.message.bytes": "50000"})
    admin = cluster.admin_client(kafka)
    admin.create_topics([topic])[topic.topic].result()
    for first in range(0, 90, 3):
        spool.put("samples", [chunk(n, size if n == 4 else 20_000) for n in range(first, first + 3)])
    with forwarding(spool, kafka):
        pass
    assert (spool.pending_bytes, spool.dropped) == (0, 1)
    assert first_arrivals(kafka, 89) == [n for n in range(90) if n != 4]
    assert "never take" in caplog.text


def test_with_no_broker_it_stops_keeps_all_and_delivers_at_the_next_start(spool, kafka, caplog):
    spool.put("samples", [chunk(0), chunk(1)])
    with forwarding(spool, KafkaSettings(bootstrap_servers=f"127.0.0.1:{free_ports(1)[0]}"), drain_s=0.1):
        wait_until(lambda: caplog.records)
    assert ["cannot deliver" in message for message in caplog.messages] == [True]
    with forwarding(spool, kafka):
        pass
    assert first_arrivals(kafka, 1) == [0, 1]


@pytest.mark.soak
@pytest.mark.usefixtures("broker")  # skips where no broker can run
def test_a_broker_that_restarts_under_load_gets_everything_in_order(spool, tmp_path, caplog):
    jars = local_broker.fetch_jars(ROOT / local_broker.HOME)
    broker = local_broker.LocalBroker(tmp_path / "broker", *free_ports(2))
    done, count = threading.Event(), 0

    def acquire():
        nonlocal count
        while not done.wait(0.01):
            spool.put("samples", [chunk(count, 5000)])
            count += 1

    source = threading.Thread(target=acquire)
    broker.start(jars)
    try:
        with forwarding(spool, broker.settings):
            source.start()
            wait_until(lambda: count > 50 and not spool.pending_bytes)
            caplog.clear()
            broker.stop()
            broker.start(jars, keep_data=True)
            done.set()
            source.join()
            wait_until(lambda: caplog.messages and "delivering to" in caplog.messages[-1])
        assert first_arrivals(broker.settings, count - 1) == list(range(count))
        assert ["delivering to" in r.message for r in caplog.records if r.name == "wearflow.spool"] == [
            False,
            True,
        ]
    finally:
        done.set()
        broker.stop()


def test_a_secret_under_the_wrong_property_stays_out_of_the_log(spool, caplog):
    nobody = f"127.0.0.1:{free_ports(1)[0]}"
    kafka = KafkaSettings(bootstrap_servers=nobody, properties={"security.protocol": "hunter2"})
    with forwarding(spool, kafka):
        wait_until(lambda: "security.protocol" in caplog.text)
    assert "hunter2" not in caplog.text
