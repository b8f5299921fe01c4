"""`wearflow run` as a service."""

import json
import os
import subprocess
from concurrent.futures import wait

import httpx
import psutil
import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

from connectors.kafka import cluster
from connectors.kafka.topics import KafkaTopics
from connectors.topics import open_topics
from tests.live import WEARFLOW, background, env_of, eventually, free_ports, json_lines, kafka_env, read_topic
from tests.wearflow_app.service.running import have_ended
from wearflow.records.message import Message
from wearflow.records.results import WearRecord

pytestmark = pytest.mark.long


@pytest.mark.soak
def test_a_cluster_reports_on_itself_stops_cleanly_and_resumes_smaller_with_no_repeat(
    kafka, simulated, tmp_path
):
    env, [port] = kafka_env(kafka), free_ports(1)
    run = [*WEARFLOW, "run", "force", "--model", simulated / "force.model", "--state", tmp_path]
    json_lines("publish", simulated / "force", "--tool", "sim-1", env=env)
    with background([*run, "--processes", 2], env) as supervisor:
        read_topic(kafka, "cuts", until=lambda cuts: len(cuts) == 20)
        supervisor.terminate()
        assert supervisor.wait(30) == 0
    KafkaTopics(kafka).send("samples", Message("m", b"junk"))
    json_lines("publish", simulated / "force", "--tool", "sim-2", env=env)
    admin, group = cluster.admin_client(kafka), ConsumerGroupTopicPartitions(f"{kafka.topic_prefix}.force")

    def committed():
        [offsets] = admin.list_consumer_group_offsets([group]).values()
        return sum(partition.offset for partition in offsets.result().topic_partitions)

    with background([*run, "--metrics-port", port], env):
        cuts = read_topic(kafka, "cuts", until=lambda cuts: len({cut["id"] for cut in cuts}) == 40)
        eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz").status_code == 200)
        eventually(lambda: committed() == 2 * 200 + 1)
        scraped = httpx.get(f"http://127.0.0.1:{port}/metrics").text
    assert len(cuts) == 40
    samples = f'{{topic="{kafka.topic_prefix}.samples"}}'
    assert f"wearflow_messages_read_total{samples} 201" in scraped
    assert f"wearflow_messages_rejected_total{samples} 1" in scraped
    assert all(
        f"wearflow_{name}{{" in scraped for name in ("lag_messages", "data_age_seconds", "step_seconds_sum")
    )


def test_a_topic_recreated_under_a_running_flow_stops_it_with_one_message(kafka):
    env = {**os.environ, **kafka_env(kafka)}
    with subprocess.Popen(
        [*WEARFLOW, "run", "life"], env=env, stderr=subprocess.PIPE, text=True
    ) as supervisor:
        try:
            json_lines("mount", "m", "t", env=kafka_env(kafka))
            read_topic(kafka, "wear", until=bool)
            admin = cluster.admin_client(kafka)
            wait(admin.delete_topics([cluster.topic_name(kafka, "cuts")]).values())
            eventually(lambda: cluster.ensure_topics(kafka) or supervisor.poll() is not None)
        finally:
            supervisor.kill()
        lines = supervisor.stderr.read().splitlines()
    assert supervisor.returncode == 1
    logged = [json.loads(line) for line in lines if line.startswith("{")]
    assert "deleted and made again" in logged[-1]["message"]


def test_with_no_option_the_state_lies_beside_the_settings_and_a_restart_repeats_nothing(on_log, tmp_path):
    env = env_of(on_log) | {"WEARFLOW_STATE": ""}
    (tmp_path / "w.toml").touch()
    for tool in ("first", "second"):
        json_lines("mount", f"mill-{tool}", tool, env=env)
        with background([*WEARFLOW, "run", "life", "--config", tmp_path / "w.toml"], env) as supervisor:
            records = read_topic(on_log, "wear", lambda records, t=tool: t in [r["tool"] for r in records])
            supervisor.terminate()
            assert supervisor.wait(30) == 0
    assert sorted(record["tool"] for record in records) == ["first", "second"]
    assert len(list(open_topics(on_log).read_records("wear", WearRecord))) == 2
    assert any((tmp_path / "state" / "life").glob("part-*.sqlite3"))


def test_workers_die_with_their_supervisor(on_log):
    with background([*WEARFLOW, "run", "life", "--processes", 2], env_of(on_log)) as supervisor:
        workers = eventually(lambda: len(found := psutil.Process(supervisor.pid).children()) == 2 and found)
    assert eventually(lambda: have_ended(workers), 20)
