"""What one receiver has been told and has yet to be told, in a file that outlasts a kill."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from connectors.state_file import StateFile
from wearflow.storage.codec import Format

MAX_WAITING = 1_000
MAX_KNOWN = 20_000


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


def open_outbox(path: Path) -> StateFile[OutboxState]:
    return StateFile(path, Format("outbox", OutboxState), OutboxState())
