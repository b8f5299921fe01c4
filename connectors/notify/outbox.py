"""What one receiver has been told and has yet to be told, in a file that outlasts a kill."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from wearflow.errors import InputError
from wearflow.storage.codec import Format

MAX_WAITING = 1_000
MAX_KNOWN = 20_000

log = logging.getLogger("wearflow.outputs")


@dataclass(frozen=True)
class Notice:
    """One thing to tell."""

    title: str
    """In our own words only."""
    text: str
    good_news: bool = False


@dataclass(frozen=True)
class OutboxState:
    known: dict[str, float] = field(default_factory=dict)
    """The alerts that have been queued, by id, each with the time in seconds at which it happened."""
    stopped: dict[str, str] = field(default_factory=dict)
    """The stops that have been queued and have not ended, each with the name of what stopped."""
    waiting: tuple[Notice, ...] = ()
    overflow: dict[str, int] = field(default_factory=dict)
    """By title, how many more are waiting, for which there was no room."""

    def queued(self, notices: Iterable[Notice]) -> "OutboxState":
        waiting = (*self.waiting, *notices)
        overflow = Counter(self.overflow) + Counter(notice.title for notice in waiting[:-MAX_WAITING])
        known = dict(list(self.known.items())[-MAX_KNOWN:])
        return replace(self, known=known, waiting=waiting[-MAX_WAITING:], overflow=dict(overflow))


_FORMAT = Format("outbox", OutboxState)


class OutboxFile:
    """On a full disk the state lives on in the process, since the messages matter more than a repeat."""

    def __init__(self, path: Path) -> None:
        self._path, self.failing = path, False
        try:
            self.saved = _FORMAT.decode(json.loads(path.read_bytes())) if path.exists() else OutboxState()
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} cannot be read ({error}); without it, the last few alerts are sent again"
            ) from None

    def save(self, state: OutboxState) -> None:
        if state is self.saved:
            return
        draft = self._path.with_suffix(".part")
        try:
            with draft.open("w", encoding="utf-8") as file:
                json.dump(_FORMAT.encode(state), file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            if not self.failing:
                log.error("cannot write %s, so a restart may repeat messages: %s", self._path, error.strerror)
            self.failing = True
        else:
            self.saved, self.failing = state, False
