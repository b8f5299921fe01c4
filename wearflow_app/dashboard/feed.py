"""The dashboard's link to Kafka: following the topics, and sending an entry."""

import contextlib
import logging
import threading

from pydantic import SecretStr

from connectors.kafka import sink
from connectors.kafka.cluster import BrokerError, BrokerRefusal, partitions_by_topic
from connectors.kafka.history import Follower
from wearflow.records.events import ToolEvent, record_message
from wearflow.settings import KafkaSettings
from wearflow_app.dashboard.board import TOPICS, Board
from wearflow_app.dashboard.entries import BROKER_AWAY
from wearflow_app.dashboard.pipeline import Link

log = logging.getLogger("wearflow")

_SAID: dict[Link, tuple[int, str]] = {
    "no_broker": (logging.WARNING, "no answer from Kafka at %s; waiting for it"),
    "denied": (logging.ERROR, "Kafka at %s does not let the dashboard read all that it needs"),
    "catching_up": (logging.INFO, "reading the topics at %s"),
    "live": (logging.INFO, "up to date with the topics at %s"),
}


def follow(board: Board, kafka: KafkaSettings, stop: threading.Event) -> None:
    """Reads the topics from their beginning until stopped."""
    restarts = 0
    with contextlib.closing(Follower(kafka, TOPICS)) as follower:
        while not stop.is_set():
            values = follower.poll()
            if follower.restarts > restarts:  # or the old revisions would outrank the new
                log.warning("a topic was deleted; starting again from what the topics hold now")
                restarts, board.link = follower.restarts, "catching_up"
                board.clear()
            for topic, value in values:
                board.take(topic, value)
            if (link := _link(follower)) != board.link:
                board.link = link
                log.log(*_SAID[link], kafka.bootstrap_servers)
                for refusal in follower.denied.values():
                    log.error("%s", refusal)


def _link(follower: Follower) -> Link:
    if follower.denied:
        return "denied"
    return "live" if follower.caught_up else "catching_up" if follower.connected else "no_broker"


def send_event(kafka: KafkaSettings, event: ToolEvent) -> None:
    """A person is waiting, so it gives up sooner than a flow would."""
    try:
        partitions_by_topic(kafka, timeout_s=3)
    except BrokerError:
        raise BrokerError(BROKER_AWAY) from None
    properties = {"message.timeout.ms": SecretStr("10000"), **kafka.properties}
    try:
        sink.send(kafka.model_copy(update={"properties": properties}), "events", record_message(event))
    except BrokerRefusal:  # it says what is wrong, and nothing was saved
        raise
    except BrokerError as error:
        log.warning("%s", error)
        raise BrokerError("The broker did not confirm this. See if it shows before you try again.") from None
