"""Trials of what the service needs of the broker. Each returns what it found, or raises `TopicsError`."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from confluent_kafka import TIMESTAMP_LOG_APPEND_TIME, KafkaError, KafkaException
from confluent_kafka.admin import ConfigResource, ResourceType  # type: ignore[attr-defined]

from connectors.kafka.cluster import (
    access_denied,
    client_config,
    create_topics,
    failure,
    partitions_by_topic,
    producer,
)
from connectors.kafka.sink import producer_defaults
from connectors.kafka.watch import TopicWatch
from connectors.topics import TopicsError
from connectors.topics.catalogue import ACCESS, COMPACTED, TOPICS, topic_name
from wearflow.settings import KafkaSettings

_PATIENCE_S = 5.0
_BATCH_BYTES = 1_000_000  # a client's default limit, which a photo's parts and a batch of results fill
_CLOCK_TOLERANCE_S = 60.0  # mountings, samples and photos are matched by their times


def check_answer(kafka: KafkaSettings) -> str:
    missing = _missing(kafka)
    topics = f"`run` or `acquire` will create {len(missing)} topics" if missing else "all topics exist"
    return f"{kafka.bootstrap_servers} answers; {topics}"


def check_rights(kafka: KafkaSettings) -> str:
    watch, users = _look(kafka), defaultdict[tuple[str, str], list[str]](list)
    for command, access in ACCESS.items():
        for topic, right in access.rights:
            if watch.denies(topic, right):
                users[topic, right].append(command)
    faults = [
        f"no {right} on {topic_name(kafka, topic)}, for {', '.join(commands)}"
        for (topic, right), commands in users.items()
    ]
    if absent := [topic for topic in _missing(kafka) if not watch.denies(topic, "Describe")]:
        faults += map(str, create_topics(kafka, absent, trial=True).values())
    return _verdict(faults, "this login may do all that the commands need")


def check_topic_settings(kafka: KafkaSettings) -> str:
    faults = []
    if int(client_config(kafka).get("message.max.bytes", _BATCH_BYTES)) < _BATCH_BYTES:
        faults.append(f"raise message.max.bytes in kafka.properties to {_BATCH_BYTES}, or leave it out")
    for topic, config in _configs(kafka):
        name = topic_name(kafka, topic)
        if config is None:
            faults.append(str(access_denied(name, "DescribeConfigs")))
            continue
        compacted = "compact" in config["cleanup.policy"]
        if topic in COMPACTED and not compacted:
            harm = "grow for days" if topic == "heartbeats" else "lose what was learned"
            faults.append(f"{name} would {harm}; set its cleanup.policy to compact")
        if compacted and topic not in COMPACTED:
            faults.append(f"{name} is compacted, which loses messages; set its cleanup.policy to delete")
        if topic != "heartbeats" and (limit := int(config["max.message.bytes"])) < _BATCH_BYTES:
            faults.append(f"{name} takes {limit} bytes; raise its max.message.bytes to {_BATCH_BYTES}")
    return _verdict(faults, "they keep every message, and take the largest")


def check_delivery(kafka: KafkaSettings) -> str:
    """Sends one empty heartbeat, as the service sends its data. Its receipt tells the broker's time."""
    name, receipts = topic_name(kafka, "heartbeats"), list[tuple[KafkaError | None, Any]]()
    sender = producer(kafka, producer_defaults(_PATIENCE_S), {})
    if "heartbeats" in _missing(kafka) and (errors := create_topics(kafka, ["heartbeats"])):
        raise errors["heartbeats"]
    sent_s = time.time()
    sender.produce(
        name, None, "check", timestamp=round(1000 * sent_s), on_delivery=lambda *r: receipts.append(r)
    )
    sender.flush(2 * _PATIENCE_S)
    if not receipts:
        raise TopicsError(f"Kafka did not confirm a message for {name}")
    refusal, message = receipts[0]
    if refusal:
        raise failure(f"Kafka did not take a message for {name}", name, "Write", refusal)
    kind, broker_ms = message.timestamp()
    if kind != TIMESTAMP_LOG_APPEND_TIME:
        return "a message was confirmed, and the broker accepts this computer's clock"
    ahead_s, behind_s = sent_s - broker_ms / 1000, broker_ms / 1000 - time.time()
    if max(ahead_s, behind_s) > _CLOCK_TOLERANCE_S:
        way = "ahead of" if ahead_s > 0 else "behind"
        minutes = max(ahead_s, behind_s) / 60
        raise TopicsError(f"this computer's clock is {minutes:.0f} min {way} the broker's; set both right")
    return "a message was confirmed, and the clocks agree"


def _missing(kafka: KafkaSettings) -> list[str]:
    present = partitions_by_topic(kafka, _PATIENCE_S)
    return [topic for topic in TOPICS if topic_name(kafka, topic) not in present]


def _look(kafka: KafkaSettings) -> TopicWatch:
    watch = TopicWatch(kafka, TOPICS)
    if not watch.look(_PATIENCE_S):
        raise TopicsError(f"Kafka at {kafka.bootstrap_servers} did not describe the topics")
    return watch


def _configs(kafka: KafkaSettings) -> Iterator[tuple[str, dict[str, str] | None]]:
    """The settings of each topic that exists; None where this login may not see them."""
    watch = _look(kafka)
    for topic in watch.facts:
        resource = ConfigResource(ResourceType.TOPIC, topic_name(kafka, topic))
        [answer] = watch.admin.describe_configs([resource], request_timeout=_PATIENCE_S).values()
        try:
            yield topic, {key: entry.value for key, entry in answer.result().items()}
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise TopicsError(
                    f"cannot see the settings of {resource.name}: {error.args[0].str()}"
                ) from None
            yield topic, None


def _verdict(faults: list[str], otherwise: str) -> str:
    if faults:
        raise TopicsError(". ".join(faults))
    return otherwise
