"""Keeping a view of the shop up to date with the topics."""

import contextlib
import logging
import threading
from collections.abc import Sequence
from typing import Protocol

from connectors.kafka.history import Follower
from wearflow.settings import KafkaSettings
from wearflow_app.status.pipeline import Link

log = logging.getLogger("wearflow")

_SAID: dict[Link, tuple[int, str]] = {
    "no_broker": (logging.WARNING, "no answer from Kafka at %s; waiting for it"),
    "denied": (logging.ERROR, "Kafka at %s does not let this login read all that it needs"),
    "catching_up": (logging.INFO, "reading the topics at %s"),
    "live": (logging.INFO, "up to date with the topics at %s"),
}


class View(Protocol):
    """Something that is built from the topics' messages, and knows whether it is up to date."""

    link: Link

    def clear(self) -> None: ...

    def take(self, topic: str, value: bytes) -> None: ...


def follow(view: View, kafka: KafkaSettings, topics: Sequence[str], stop: threading.Event) -> None:
    """Reads the topics from their beginning until stopped."""
    restarts = 0
    with contextlib.closing(Follower(kafka, topics)) as follower:
        while not stop.is_set():
            values = follower.poll()
            if follower.restarts > restarts:  # or the old revisions would outrank the new
                log.warning("a topic was deleted; starting again from what the topics hold now")
                restarts, view.link = follower.restarts, "catching_up"
                view.clear()
            for topic, value in values:
                view.take(topic, value)
            if (link := _link(follower)) != view.link:
                view.link = link
                log.log(*_SAID[link], kafka.bootstrap_servers)
                for refusal in follower.denied.values():
                    log.error("%s", refusal)


def _link(follower: Follower) -> Link:
    if follower.denied:
        return "denied"
    return "live" if follower.caught_up else "catching_up" if follower.connected else "no_broker"
