"""Brokers and clients that are set up in ways that would lose data."""

import json
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from confluent_kafka.cimpl import NewTopic

from connectors.acquire import forwarder
from connectors.acquire.spool import Spool
from connectors.kafka import checks, cluster
from connectors.kafka.topics import KafkaTopics
from connectors.topics import TopicsError
from tests.live import eventually, kafka_env, wearflow
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings


def create(kafka, topic, config):
    admin, name = cluster.admin_client(kafka), cluster.topic_name(kafka, topic)
    admin.create_topics([NewTopic(name, 1, config=config)])[name].result()
    eventually(lambda: name in cluster.partitions_by_topic(kafka))


def faults(kafka, **properties):
    env = {f"WEARFLOW_KAFKA__PROPERTIES__{name.upper()}": value for name, value in properties.items()}
    result = wearflow("check", "--json", env=kafka_env(kafka) | env)
    lines = map(json.loads, result.stdout.splitlines())
    found = {line["subject"]: line["detail"] for line in lines if not line["ok"]}
    assert result.exit_code == bool(found)
    return found


def test_the_topics_that_wearflow_makes_pass_and_check_itself_makes_only_one(kafka):
    assert faults(kafka) == {}
    made = [name for name in cluster.partitions_by_topic(kafka) if name.startswith(kafka.topic_prefix)]
    assert made == [f"{kafka.topic_prefix}.heartbeats"]
    cluster.ensure_topics(kafka)
    assert faults(kafka) == {}


def test_compaction_and_small_limits_are_named_by_topic(kafka):
    create(kafka, "frames", {"cleanup.policy": "compact,delete"})
    create(kafka, "samples", {"max.message.bytes": "262144"})
    [(subject, detail)] = faults(kafka, message_max_bytes="500000").items()
    assert subject == "topic settings"
    assert f"{kafka.topic_prefix}.frames is compacted" in detail
    assert f"{kafka.topic_prefix}.samples takes 262144 bytes" in detail
    assert "message.max.bytes in kafka.properties" in detail


def test_acks_of_one_broker_are_refused_in_words_by_check_and_by_a_command(kafka):
    assert "`acks` must be set to `all`" in faults(kafka, acks="1")["delivery and clock"]
    result = wearflow("capture", "mill", env=kafka_env(kafka) | {"WEARFLOW_KAFKA__PROPERTIES__ACKS": "1"})
    assert result.exit_code == 1
    assert (
        result.stderr.startswith("Error: kafka.properties") and "`acks` must be set to `all`" in result.stderr
    )


@pytest.mark.parametrize(
    ("off_s", "made_by_hand", "words"),
    [(5400, False, "90 min ahead of"), (-600, False, "10 min behind"), (5400, True, "clock is far from")],
)
def test_a_wrong_clock_is_named(kafka, monkeypatch, off_s, made_by_hand, words):
    if made_by_hand:
        create(kafka, "heartbeats", {"cleanup.policy": "compact"})
    monkeypatch.setattr(checks, "time", SimpleNamespace(time=lambda: time.time() + off_s))
    assert words in faults(kafka)["delivery and clock"]


def test_the_forwarder_blames_the_clock_for_a_refused_timestamp_and_loses_nothing(
    kafka, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(forwarder, "_DRAIN_S", 0)
    create(kafka, "samples", {"message.timestamp.before.max.ms": "20"})
    late = KafkaSettings(**kafka.model_dump() | {"properties": {"linger.ms": 200}})
    with closing(Spool(tmp_path, 10**6)) as spool:
        spool.put("samples", [Message("mill", b"x")])
        stop = threading.Event()
        thread = threading.Thread(target=KafkaTopics(late).forwarder(spool, stop).run)
        thread.start()
        try:
            eventually(lambda: "clock is far from the broker's" in caplog.text, 30)
        finally:
            stop.set()
            thread.join()
        assert (len(spool.oldest(10**6, 0)), spool.dropped) == (1, 0)


@pytest.mark.parametrize("name", ["sasl.mechanism", "security.protocol"])
def test_a_password_under_the_wrong_name_is_not_printed(kafka, name):
    properties = {"security.protocol": "sasl_ssl", name: "wrong-Zp4m9"}
    with pytest.raises(TopicsError, match=r"kafka.properties: .*\*\*\*") as refusal:
        cluster.ensure_topics(KafkaSettings(bootstrap_servers=kafka.bootstrap_servers, properties=properties))
    assert "Zp4m9" not in str(refusal.value)
