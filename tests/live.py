"""Running the product as a user does: commands, background processes and topics."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager

import httpx
from bytewax.recovery import RecoveryConfig
from click.testing import CliRunner

from connectors.kafka.topics import KafkaTopics
from connectors.topics import open_topics
from wearflow.settings import KafkaSettings
from wearflow_app.cli import main
from wearflow_app.service.runner import free_ports as free_ports
from wearflow_app.service.runner import state_folder

WEARFLOW = [sys.executable, "-m", "wearflow_app"]
_STATES = tempfile.TemporaryDirectory(prefix="wearflow-state-", ignore_cleanup_errors=True)


def wearflow(*arguments, env=None):
    """Runs a command in this process. A traceback fails the test."""
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], env=env, catch_exceptions=False
    )


def json_lines(*arguments, env=None):
    result = wearflow(*arguments, "--json", env=env)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@contextmanager
def recovery(state, name):
    if state is None:
        yield None
        return
    with state_folder(state, name) as folder:
        yield RecoveryConfig(folder)


def kafka_env(kafka):
    return {
        "WEARFLOW_KAFKA__BOOTSTRAP_SERVERS": kafka.bootstrap_servers,
        "WEARFLOW_KAFKA__TOPIC_PREFIX": kafka.topic_prefix,
        "WEARFLOW_STATE": f"{_STATES.name}/{kafka.bootstrap_servers.rpartition(':')[2]}-{kafka.topic_prefix}",
    }


def env_of(settings):
    """For a command that is to use the topics, state and spool of these settings."""
    topics = {"WEARFLOW_LOG": str(settings.log)} if settings.log else kafka_env(settings.kafka)
    return topics | {"WEARFLOW_STATE": str(settings.state), "WEARFLOW_SPOOL": str(settings.spool)}


@contextmanager
def background(command, env):
    process = subprocess.Popen([str(word) for word in command], env={**os.environ, **env})
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def read_topic(settings, topic, until, timeout_s=180):
    """The topic's JSON records from its start, as soon as `until(records)` holds."""
    topics = KafkaTopics(settings) if isinstance(settings, KafkaSettings) else open_topics(settings)
    records, deadline_s = [], time.monotonic() + timeout_s
    with closing(topics.follower([topic])) as follower:
        while not until(records):
            assert time.monotonic() < deadline_s, f"{topic} has {len(records)} records, ending {records[-1:]}"
            records += [json.loads(value) for _, value in follower.poll()]
    return records


def eventually(probe, timeout_s=120):
    end_s = time.monotonic() + timeout_s
    while True:
        try:
            if found := probe():
                return found
        except httpx.TransportError:
            pass
        assert time.monotonic() < end_s
        time.sleep(0.2)
