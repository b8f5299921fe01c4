"""The dashboard's link to the topics: following them, and sending an entry."""

import logging
import threading
from functools import partial

from connectors.topics import Topics, TopicsError, TopicsRefusal
from connectors.topics.errors import Unconfirmed
from wearflow.records.events import ToolEvent, record_message
from wearflow_app.dashboard.board import TOPICS, Board
from wearflow_app.dashboard.entries import BROKER_AWAY
from wearflow_app.status import following

log = logging.getLogger("wearflow")


def follow(board: Board, topics: Topics, stop: threading.Event) -> None:
    """Reads the dashboard's topics from their beginning until stopped."""
    following.follow(board, topics, TOPICS, stop, partial(setattr, board, "warning"))


def send_event(topics: Topics, event: ToolEvent) -> None:
    """A person is waiting, so it gives up sooner than a flow would."""
    try:
        topics.require_answer(timeout_s=3)
    except TopicsRefusal:
        raise
    except TopicsError:
        raise TopicsError(BROKER_AWAY) from None
    try:
        topics.send("events", record_message(event), patience_s=10)
    except Unconfirmed as error:  # any other says what is wrong, and nothing was saved
        log.warning("%s", error)
        raise TopicsError("The broker did not confirm this. See if it shows before you try again.") from None
