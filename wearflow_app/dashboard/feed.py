"""The dashboard's link to Kafka: following the topics, and sending an entry."""

import logging
import threading

from pydantic import SecretStr

from connectors.kafka import sink
from connectors.kafka.cluster import BrokerError, BrokerRefusal, partitions_by_topic
from wearflow.records.events import ToolEvent, record_message
from wearflow.settings import KafkaSettings
from wearflow_app.dashboard.board import TOPICS, Board
from wearflow_app.dashboard.entries import BROKER_AWAY
from wearflow_app.status import following

log = logging.getLogger("wearflow")


def follow(board: Board, kafka: KafkaSettings, stop: threading.Event) -> None:
    """Reads the dashboard's topics from their beginning until stopped."""
    following.follow(board, kafka, TOPICS, stop)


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
