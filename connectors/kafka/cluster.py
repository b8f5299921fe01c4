"""Client settings and topics."""

import logging
import re
import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from wearflow.errors import InputError
from wearflow.settings import KafkaSettings

TIMEOUT_S = 15.0
_DAY_MS = 86_400_000

# Raw samples are large and soon useless; results are small, and are the shop's history.
TOPICS: dict[str, dict[str, str]] = {
    "samples": {"segment.ms": str(_DAY_MS // 24)},  # only whole segments expire; the settings say when
    "frames": {"retention.ms": str(7 * _DAY_MS)},
    "inspections": {"retention.ms": str(365 * _DAY_MS)},
    "cuts": {"retention.ms": str(365 * _DAY_MS)},
    "events": {"retention.ms": str(365 * _DAY_MS)},
    "commands": {"retention.ms": str(_DAY_MS)},
    "heartbeats": {"cleanup.policy": "compact", "segment.ms": "600000"},  # a stopped part's last one stays
    "alerts": {"retention.ms": str(365 * _DAY_MS)},
    "wear": {"retention.ms": str(365 * _DAY_MS)},
    "rejected": {"retention.ms": str(30 * _DAY_MS)},
}

_REFUSALS = {
    KafkaError._AUTHENTICATION: "authentication failed ({}); check the sasl.* values in kafka.properties",
    KafkaError._SSL: "TLS failed ({}); check security.protocol and the ssl.* values in kafka.properties",
}

log = logging.getLogger("wearflow.kafka")
# A broker that has just started says this to its first producer, which then tries again and succeeds.
log.addFilter(lambda record: "Coordinator load in progress" not in record.getMessage())


class BrokerError(InputError):
    """The broker cannot be reached, or refuses what we ask."""


class TopicRecreated(BrokerError):
    """Offsets in the state belong to a topic that is gone."""


def topic_name(kafka: KafkaSettings, topic: str) -> str:
    return f"{kafka.topic_prefix}.{topic}"


def client_config(kafka: KafkaSettings, defaults: dict[str, Any] | None = None) -> dict[str, Any]:
    # A variable's name cannot hold dots, and no property's name holds an underscore.
    given = {name.replace("_", "."): value.get_secret_value() for name, value in kafka.properties.items()}
    return {
        "bootstrap.servers": kafka.bootstrap_servers,
        "logger": log,
        "reconnect.backoff.max.ms": 1000,
        **(defaults or {}),
        **given,
    }


def admin_client(kafka: KafkaSettings, on_error: Callable[[KafkaError], None] | None = None) -> AdminClient:
    defaults = {"log_level": 0, "error_cb": on_error} if on_error else {"log_level": 0}
    try:
        return AdminClient(client_config(kafka, defaults))
    except KafkaException as error:
        raise refused_property(kafka, error) from None


def refused_property(kafka: KafkaSettings, error: KafkaException) -> BrokerError:
    cause = error.args[0].str()  # it quotes a value that it refuses, which may be a misplaced secret
    for value in filter(None, (secret.get_secret_value() for secret in kafka.properties.values())):
        cause = re.sub(rf"(?<![\w.]){re.escape(value)}(?!\.?\w)", "***", cause)
    return BrokerError(f"kafka.properties: {cause}")


def _list_topics(kafka: KafkaSettings, timeout_s: float) -> dict[str, Any]:
    """Asks in growing spells, since a refused login fails no request: it only shows among the notices."""
    notices: list[KafkaError] = []
    admin, spell_s, left_s = admin_client(kafka, notices.append), 1.0, timeout_s
    while True:
        try:
            return admin.list_topics(timeout=min(spell_s, left_s)).topics
        except KafkaException as error:
            cause = error.args[0].str()
        admin.poll(0)
        for notice in notices:
            if refusal := _REFUSALS.get(notice.code()):
                raise BrokerError(f"Kafka at {kafka.bootstrap_servers}: {refusal.format(notice.str())}")
        spell_s, left_s = 2 * spell_s, left_s - spell_s
        if left_s <= 0:
            raise BrokerError(
                f"no answer from Kafka at {kafka.bootstrap_servers} ({cause}); "
                "start one with `make kafka`, or set kafka.bootstrap_servers"
            )


def partitions_by_topic(kafka: KafkaSettings, timeout_s: float = TIMEOUT_S) -> dict[str, list[int]]:
    """The topics whose partitions all have a leader."""
    topics = _list_topics(kafka, timeout_s)
    return {
        name: sorted(topic.partitions)
        for name, topic in topics.items()
        if topic.partitions and all(partition.leader >= 0 for partition in topic.partitions.values())
    }


def ensure_topics(kafka: KafkaSettings) -> None:
    """Creates those that are missing, and waits for them. Several programs may do so at once."""
    wanted = {topic_name(kafka, topic): config for topic, config in TOPICS.items()}
    name = topic_name(kafka, "samples")
    wanted[name] = {**wanted[name], "retention.ms": str(round(kafka.keep_samples_hours * _DAY_MS / 24))}
    missing = wanted.keys() - partitions_by_topic(kafka).keys()
    if not missing:
        return
    admin = admin_client(kafka)
    topics = [NewTopic(name, kafka.partitions, config=wanted[name]) for name in missing]
    for name, created in admin.create_topics(topics, request_timeout=TIMEOUT_S).items():
        try:
            created.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise BrokerError(f"Kafka did not create the topic {name}: {error.args[0].str()}") from None
    deadline_s = time.monotonic() + TIMEOUT_S
    while missing := missing - partitions_by_topic(kafka).keys():
        if time.monotonic() > deadline_s:
            raise BrokerError(f"the topic {min(missing)} has no leader after {TIMEOUT_S:g} s")
        time.sleep(0.1)
