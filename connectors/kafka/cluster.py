"""Client settings and topics."""

import logging
import re
import time
from collections.abc import Callable, Iterable
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicCollection
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from connectors.topics import AccessDenied, TopicsError, TopicsRefusal
from connectors.topics.catalogue import COMPACTED, TOPICS, retention_ms, topic_name
from connectors.topics.errors import Unconfirmed
from wearflow.settings import KafkaSettings

TIMEOUT_S = 15.0

# Besides its retention.
_OWN_CONFIG = {
    "samples": {"segment.ms": "3600000"},  # only whole segments expire
    "events": {"flush.messages": "1"},  # nobody enters these twice
    "heartbeats": {
        "segment.ms": "600000",
        "message.timestamp.type": "LogAppendTime",  # taken from any clock, and `check` learns the broker's
    },
}
# Kafka's own defaults, which a broker may have changed.
_EVERY_TOPIC = {"cleanup.policy": "delete", "max.message.bytes": "1048588"}
_EVERY_PRODUCER = {
    "enable.idempotence": True,  # or a retry could reorder chunks; it also holds `acks` at `all`
    # A partition that is just starting may refuse a producer's first batch and take its second (KAFKA-15591).
    # The client then reports both as delivered.
    "max.in.flight.requests.per.connection": 1,
}

_GRANT = "grant what docs/deploying.md lists"
_ADVICE = {
    KafkaError.INVALID_TIMESTAMP: "this computer's clock is far from the broker's; set both right",
    KafkaError.MSG_SIZE_TOO_LARGE: "raise the topic's max.message.bytes, as `wearflow check` says",
}
_REFUSALS = {
    KafkaError._AUTHENTICATION: "authentication failed ({}); check the sasl.* values in kafka.properties",
    KafkaError._SSL: "TLS failed ({}); check security.protocol and the ssl.* values in kafka.properties",
}

log = logging.getLogger("wearflow.kafka")
# A broker that has just started says this to its first producer, which then tries again and succeeds.
log.addFilter(lambda record: "Coordinator load in progress" not in record.getMessage())


def access_denied(name: str, right: str) -> AccessDenied:
    return AccessDenied(f"Kafka denies this login {right} on the topic {name}; {_GRANT}")


def failure(what: str, name: str, right: str, error: KafkaError) -> TopicsError:
    """A client's error on the topic `name`, with what to do about it."""
    if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        return access_denied(name, right)
    if advice := _ADVICE.get(error.code()):
        return TopicsRefusal(f"{what}: {error.str()}; {advice}")
    return Unconfirmed(f"{what}: {error.str()}")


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
        raise _refused_property(kafka, error) from None


def consumer(kafka: KafkaSettings, group: str, defaults: dict[str, Any]) -> Consumer:
    own = {"group.id": topic_name(kafka, group), "enable.auto.commit": False, **defaults}
    try:
        return Consumer(client_config(kafka, own))
    except KafkaException as error:
        raise _refused_property(kafka, error) from None


def producer(kafka: KafkaSettings, defaults: dict[str, Any], fixed: dict[str, Any]) -> Producer:
    """`kafka.properties` override `defaults`, but not `fixed`."""
    own = {"partitioner": "murmur2_random", "linger.ms": 1, **defaults}  # it places keys as Java clients do
    try:
        return Producer({**client_config(kafka, own), **_EVERY_PRODUCER, **fixed})
    except KafkaException as error:
        raise _refused_property(kafka, error) from None


def _refused_property(kafka: KafkaSettings, error: KafkaException) -> TopicsRefusal:
    cause = error.args[0].str()  # it quotes a value that it refuses, which may be a misplaced secret
    for value in filter(None, (secret.get_secret_value() for secret in kafka.properties.values())):
        cause = re.sub(rf"(?<![\w.]){re.escape(value)}(?!\.?\w)", "***", cause)
    return TopicsRefusal(f"kafka.properties: {cause}")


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
                raise TopicsError(f"Kafka at {kafka.bootstrap_servers}: {refusal.format(notice.str())}")
        spell_s, left_s = 2 * spell_s, left_s - spell_s
        if left_s <= 0:
            raise TopicsError(
                f"no answer from Kafka at {kafka.bootstrap_servers} ({cause}); "
                "start one with `make kafka`, or set kafka.bootstrap_servers. If your data is in a log, "
                "run this in the folder of wearflow.toml, or give --config"
            )


def partitions_by_topic(kafka: KafkaSettings, timeout_s: float = TIMEOUT_S) -> dict[str, list[int]]:
    """The topics whose partitions all have a leader."""
    topics = _list_topics(kafka, timeout_s)
    return {
        name: sorted(topic.partitions)
        for name, topic in topics.items()
        if topic.partitions and all(partition.leader >= 0 for partition in topic.partitions.values())
    }


def ensure_topics(kafka: KafkaSettings, topics: Iterable[str] = TOPICS) -> None:
    """Creates these topics if they are missing, and waits for them. Several programs may do so at once.

    It then creates wearflow's other topics too, where it may, so that other programs find them all.
    """
    present = partitions_by_topic(kafka)
    absent = [topic for topic in TOPICS if topic_name(kafka, topic) not in present]
    needed = [topic for topic in topics if topic in absent]
    if not needed:
        return
    _refuse_hidden(kafka, needed)
    errors = create_topics(kafka, absent)
    for topic in needed:
        if topic in errors:
            raise errors[topic]
    missing, deadline_s = {topic_name(kafka, topic) for topic in needed}, time.monotonic() + TIMEOUT_S
    while missing := missing - partitions_by_topic(kafka).keys():
        if time.monotonic() > deadline_s:
            raise TopicsError(f"the topic {min(missing)} has no leader after {TIMEOUT_S:g} s")
        time.sleep(0.1)


def _refuse_hidden(kafka: KafkaSettings, topics: list[str]) -> None:
    """The list of topics leaves out those on which a login has no right at all."""
    admin, names = admin_client(kafka), TopicCollection([topic_name(kafka, topic) for topic in topics])
    for name, answer in admin.describe_topics(names, request_timeout=TIMEOUT_S).items():
        error = answer.exception()
        if error and error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise AccessDenied(f"Kafka gives this login no right on the topic {name}; {_GRANT}")


def create_topics(kafka: KafkaSettings, topics: Iterable[str], trial: bool = False) -> dict[str, TopicsError]:
    """Returns the error of each topic that was not created. A `trial` only asks whether they would be."""
    admin, errors = admin_client(kafka), dict[str, TopicsError]()
    wanted = {topic: _new_topic(kafka, topic) for topic in topics}
    answers = admin.create_topics(list(wanted.values()), request_timeout=TIMEOUT_S, validate_only=trial)
    for topic in wanted:
        name = topic_name(kafka, topic)
        try:
            answers[name].result()
        except KafkaException as error:
            if error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                errors[topic] = access_denied(name, "Create")
            elif error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                errors[topic] = TopicsError(f"Kafka did not create the topic {name}: {error.args[0].str()}")
    return errors


def _new_topic(kafka: KafkaSettings, topic: str) -> NewTopic:
    kept = (
        {"cleanup.policy": "compact"}
        if topic in COMPACTED
        else {"retention.ms": str(retention_ms(kafka, topic))}
    )
    config = _EVERY_TOPIC | kept | _OWN_CONFIG.get(topic, {})
    return NewTopic(topic_name(kafka, topic), kafka.partitions, config=config)
