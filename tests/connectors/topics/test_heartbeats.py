"""What `acquire` and the flows say of their own progress."""

import sys
import threading
import time

import pytest

from connectors.kafka.topics import KafkaTopics
from connectors.topics import open_topics
from connectors.topics.heartbeats import HeartbeatSender
from connectors.topics.progress import FlowProgress
from tests.live import WEARFLOW, background, env_of, eventually, free_ports, read_topic
from wearflow import metrics
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

STUCK_FLOW = """
import pathlib, time
import bytewax.operators as op
from bytewax.dataflow import Dataflow
from connectors.topics.flow import FlowTopics
from operators.backpressure import hand_over
from wearflow.settings import load_settings

def hang(_step, _message):
    while not pathlib.Path(__file__).with_name("go").exists():
        time.sleep(0.05)

flow, source = Dataflow("image"), FlowTopics(load_settings(), "image").source("frames")
op.inspect("hang", hand_over("hand_over", op.input("source", flow, source), source), hang)
"""


def produce(settings, topic, ages_s):
    open_topics(settings).send(
        topic, *(Message("k", b"x", stamped_s=time.time() - age_s) for age_s in ages_s)
    )


def test_a_backlog_shows_its_age_and_its_size_until_it_is_worked_off(on_either):
    settings = on_either.model_copy(update={"kafka": on_either.kafka.model_copy(update={"partitions": 2})})
    produce(settings, "samples", [3600, 1800, 600])  # Kafka puts their key in partition 0
    inputs = open_topics(settings).flow_inputs("force")
    source, progress = inputs.source("samples", batch=1), FlowProgress("force", inputs)
    progress.sources.append(source)
    reader, said = source.build_part("", "0", None), []
    for _ in range(3):
        eventually(reader.next_batch)
        [beat] = progress.heartbeats()
        lag = metrics.LAG.labels(source.topic, 0).collect()[0].samples[0].value
        said.append((round(beat.behind_s / 60), lag))
        source.in_flight.clear()
    reader.next_batch()
    [beat] = progress.heartbeats()
    reader.close()
    assert said == [(60, 3), (30, 2), (10, 1)]
    assert (beat.part, beat.source, beat.sources, beat.behind_s) == (
        "force",
        "samples/0",
        1 if settings.log else 2,
        0,
    )


@pytest.mark.soak
def test_under_bytewax_itself_a_stuck_step_shows_as_falling_behind(on_log, tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK_FLOW)

    def latest(beats):
        return {beat["source"]: beat["behind_s"] for beat in beats}

    with background([sys.executable, "-m", "bytewax.run", tmp_path / "stuck.py"], env_of(on_log)):
        read_topic(on_log, "heartbeats", lambda beats: latest(beats) == {"frames/0": 0})
        produce(on_log, "frames", [0])
        read_topic(on_log, "heartbeats", lambda beats: latest(beats).get("frames/0", 0) > 3, 30)
        (tmp_path / "go").touch()
        beats = read_topic(
            on_log,
            "heartbeats",
            lambda beats: any(b["behind_s"] for b in beats) and not any(latest(beats).values()),
        )
    assert {(beat["part"], beat["sources"]) for beat in beats} == {("image", 1)}


def test_acquire_names_each_machines_instruments_that_give_nothing(on_log, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "mute.py").write_text(
        "class Daq:\n    channels, rate_hz = ('fx',), 1000.0\n    def read(self): return None"
    )
    (tmp_path / "w.toml").write_text("""
        machines.good.daq.driver = "simulator"
        machines.good.cameras = [{ driver = "folder", path = "photos" }]
        machines.mute.daq = { driver = "python", factory = "mute:Daq" }
        machines.blind.control.driver = "simulator"
        machines.blind.cameras = [{ driver = "folder", path = "absent" }]
    """)
    expected = {"good": [], "mute": ["DAQ"], "blind": ["camera 1"]}
    with background([*WEARFLOW, "acquire", "--config", tmp_path / "w.toml"], env_of(on_log)):
        beats = read_topic(
            on_log, "heartbeats", lambda b: {r["source"]: r["down"] for r in b} == expected, 60
        )
    assert {beat["part"] for beat in beats} == {"acquire"}


def test_with_no_broker_heartbeats_do_not_pile_up_and_fail_the_health_check():
    stop = threading.Event()
    sender = HeartbeatSender(
        KafkaTopics(KafkaSettings(bootstrap_servers=f"127.0.0.1:{free_ports(1)[0]}")), stop
    )
    for number in range(1000):
        sender.offer([number])
    stop.set()
    assert sender._latest == [999]
    assert "heartbeats" in metrics.faults()
