"""Keeping a view of the shop up to date with the topics."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from connectors.topics import Topics
from connectors.topics.interface import Follower
from wearflow_app.status.pipeline import Link

log = logging.getLogger("wearflow")

_WARN_EVERY_S = 30.0
_SAID: dict[Link, tuple[int, str]] = {
    "no_broker": (logging.WARNING, "no answer from %s; waiting for it"),
    "denied": (logging.ERROR, "%s does not let this login read all that it needs"),
    "catching_up": (logging.INFO, "reading %s"),
    "live": (logging.INFO, "up to date with %s"),
}


class View(Protocol):
    """Something that is built from the topics' messages, and knows whether it is up to date."""

    link: Link

    def clear(self) -> None: ...

    def take(self, topic: str, value: bytes) -> None: ...


def follow(
    view: View,
    topics: Topics,
    names: Sequence[str],
    stop: threading.Event,
    warn: Callable[[str | None], object] | None = None,
) -> None:
    """Reads the named topics from their beginning until stopped. `warn` is kept told of `topics.warning`."""
    restarts, warned_s = 0, -math.inf
    with contextlib.closing(topics.follower(names)) as follower:
        while not stop.is_set():
            if warn and time.monotonic() - warned_s > _WARN_EVERY_S:
                warn(topics.warning())
                warned_s = time.monotonic()
            values = follower.poll()
            if follower.restarts > restarts:  # or the old revisions would outrank the new
                log.warning("a topic was deleted; starting again from what the topics hold now")
                restarts, view.link = follower.restarts, "catching_up"
                view.clear()
            for topic, value in values:
                view.take(topic, value)
            if (link := _link(follower)) != view.link:
                view.link = link
                log.log(*_SAID[link], topics.where)
                for refusal in follower.denied.values():
                    log.error("%s", refusal)


def _link(follower: Follower) -> Link:
    if follower.denied:
        return "denied"
    return "live" if follower.caught_up else "catching_up" if follower.connected else "no_broker"
