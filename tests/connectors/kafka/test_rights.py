"""The commands against a broker of our own that has ACLs."""

import json
import os
import subprocess
from contextlib import closing, contextmanager

import httpx
import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from connectors.kafka import cluster, local_broker
from connectors.kafka.history import KafkaFollower
from connectors.kafka.source import KafkaSource
from connectors.kafka.topics import KafkaTopics
from connectors.kafka.watch import TopicWatch
from connectors.topics.catalogue import ACCESS
from tests.conftest import ROOT
from tests.live import WEARFLOW, eventually, free_ports, json_lines, kafka_env, read_topic, wearflow
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message

pytestmark = pytest.mark.soak  # it starts a broker


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """Takes the usual broker's place behind the `kafka` fixture."""
    if (missing := local_broker.missing_programs()) and not os.environ.get("CI"):
        pytest.skip(f"a broker with ACLs needs {', '.join(missing)}")
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
    }
    own = local_broker.LocalBroker(tmp_path_factory.mktemp("acls"), *free_ports(2), properties)
    own.start(local_broker.fetch_jars(ROOT / local_broker.HOME))
    yield own
    own.stop()


def add_rules(kafka, kind, name, *rules):
    """Once a resource has a rule, whatever no rule allows is denied."""
    pattern = ResourcePatternType.PREFIXED if kind == ResourceType.GROUP else ResourcePatternType.LITERAL
    bindings = [
        AclBinding(kind, name, pattern, "User:*", "*", AclOperation[right], AclPermissionType[verdict])
        for verdict, right in rules
    ]
    admin = cluster.admin_client(kafka)
    for created in admin.create_acls(bindings).values():
        created.result()


def deny(kafka, topic, right):
    """Leaves every other right on the topic, unless `right` is ALL."""
    add_rules(kafka, ResourceType.TOPIC, cluster.topic_name(kafka, topic), ("ALLOW", "ALL"), ("DENY", right))
    watch = TopicWatch(kafka, [topic])
    eventually(lambda: watch.look(5) and watch.denies(topic, "Write" if right == "WRITE" else "Read"))


@contextmanager
def service(kafka, tmp_path, *words):
    """Yields a function that gives the parts which are down. The log goes to `tmp_path / "log"`."""
    [port] = free_ports(1)
    (tmp_path / "w.toml").write_text('machines.mill.daq.driver = "simulator"')
    command = [*WEARFLOW, *words, "--config", tmp_path / "w.toml", "--metrics-port", str(port)]
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(command, env=os.environ | kafka_env(kafka), stderr=log)
    try:
        yield lambda: httpx.get(f"http://127.0.0.1:{port}/healthz").json()["down"]
    finally:
        process.terminate()
        assert process.wait(60) == 0


def check_rights(kafka):
    lines = map(json.loads, wearflow("check", "--json", env=kafka_env(kafka)).stdout.splitlines())
    [line] = [line for line in lines if line["subject"] == "rights"]
    assert not line["ok"]
    return line["detail"]


def test_a_flow_needs_no_more_than_its_listed_rights_also_to_resume(kafka, tmp_path):
    cluster.ensure_topics(kafka)
    add_rules(kafka, ResourceType.GROUP, kafka.topic_prefix, ("DENY", "ALL"))
    granted = [*ACCESS["run life"].rights, ("events", "Write"), ("wear", "Read")]  # the last are the test's
    for topic in cluster.TOPICS:
        rules = [("ALLOW", right.upper()) for of, right in granted if of == topic] or [("DENY", "ALL")]
        add_rules(kafka, ResourceType.TOPIC, cluster.topic_name(kafka, topic), *rules)
    for tool in ("red", "blue"):
        with service(kafka, tmp_path, "run", "life") as down:
            json_lines("mount", f"mill-{tool}", tool, env=kafka_env(kafka))
            read_topic(kafka, "wear", lambda records, t=tool: t in {r["tool"] for r in records}, 60)
            eventually(lambda: down() == [], 30)
        assert "ERROR" not in (tmp_path / "log").read_text()


def test_a_topic_that_may_be_described_but_not_read_is_named_by_all_who_read_it(kafka):
    cluster.ensure_topics(kafka)
    reader = KafkaSource(kafka, "events").build_part("", "0", None)
    deny(kafka, "events", "READ")
    words = f"denies this login Read on the topic {kafka.topic_prefix}.events"
    with closing(reader), pytest.raises(cluster.AccessDenied, match=words):
        eventually(reader.next_batch, 30)
    with pytest.raises(cluster.AccessDenied, match=words):
        list(KafkaTopics(kafka).read_records("events", ToolEvent))
    run = subprocess.run([*WEARFLOW, "run", "life"], env=os.environ | kafka_env(kafka), capture_output=True)
    assert run.returncode == 1 and words in run.stderr.decode()
    assert check_rights(kafka).startswith(f"no Read on {kafka.topic_prefix}.events, for acquire, run force")


def test_a_follower_reads_the_topics_that_it_may_and_is_not_caught_up(kafka):
    KafkaTopics(kafka).send("alerts", Message("t", b"seen"))
    deny(kafka, "wear", "ALL")
    with closing(KafkaFollower(kafka, ["wear", "alerts"])) as follower:
        assert eventually(follower.poll, 30) == [("alerts", b"seen")]
        assert (list(follower.denied), follower.connected, follower.caught_up) == (["wear"], True, False)


def test_commands_do_not_need_a_topic_that_they_do_not_use(kafka, tmp_path):
    deny(kafka, "wear", "ALL")
    assert f"no Write on {kafka.topic_prefix}.wear, for run life" in check_rights(kafka)
    with service(kafka, tmp_path, "acquire") as down:
        json_lines("mount", "mill", "blue", env=kafka_env(kafka))
        with closing(KafkaFollower(kafka, ["samples"])) as follower:
            eventually(lambda: any(b'"blue"' in value for _, value in follower.poll()), 60)
        eventually(lambda: down() == [], 30)


def test_without_the_right_to_send_heartbeats_a_flow_works_and_says_what_to_grant(kafka, tmp_path):
    deny(kafka, "heartbeats", "ALL")
    with service(kafka, tmp_path, "run", "life") as down:
        json_lines("mount", "mill", "blue", env=kafka_env(kafka))
        assert read_topic(kafka, "wear", bool)[0]["tool"] == "blue"
        eventually(lambda: down() == ["heartbeats"] and "grant" in (tmp_path / "log").read_text(), 30)
    [line] = [line for line in (tmp_path / "log").read_text().splitlines() if "ERROR" in line]
    assert f"{kafka.topic_prefix}.heartbeats" in line and "the dashboard shows this part as stopped" in line


def test_a_spool_that_may_not_be_delivered_shows_in_the_heartbeat_the_log_and_the_health(kafka, tmp_path):
    cluster.ensure_topics(kafka)
    deny(kafka, "samples", "WRITE")
    with service(kafka, tmp_path, "acquire") as down:
        read_topic(kafka, "heartbeats", lambda beats: beats and beats[-1]["behind_s"] > 2, 60)
        assert down() == ["forwarder"]
    assert (
        f"denies this login Write on the topic {kafka.topic_prefix}.samples" in (tmp_path / "log").read_text()
    )
