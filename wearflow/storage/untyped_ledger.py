"""One tool's inputs in event order, so that no result depends on the order in which they arrived."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from wearflow.errors import InputError
from wearflow.records.message import Refusal

HORIZON = 5_000
"""A late input may precede at most this many of its tool's inputs."""
_TRIM = 250
_MOST_PENDING = 1_000

State = dict[str, Any]
R = TypeVar("R")

log = logging.getLogger("wearflow")


class Entry(NamedTuple):
    time_us: int
    rank: int
    """Orders the kinds of input at one time."""
    id: str
    data: Any
    """Plain data."""
    cut: int = 0
    """The cut that this is, where it has a number."""
    follows: int = 0
    """The cut that this comes after, whatever its time."""
    revision: int = 1
    """A higher one replaces the entry of the same id."""


@dataclass(frozen=True)
class Folded(Generic[R]):
    entry: Entry
    result: R
    weight: int
    """The sum of the revisions up to here, which only grows as inputs arrive."""


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """By time, kind and id. One that follows cut N goes just before the first cut above N."""
    by_time = sorted(entries, key=lambda entry: entry[:3])
    waiting = sorted((entry for entry in by_time if entry.follows), key=lambda entry: entry.follows)[::-1]
    ordered = []
    for entry in by_time:
        while waiting and waiting[-1].follows < entry.cut:
            ordered.append(waiting.pop())
        if not entry.follows:
            ordered.append(entry)
    return ordered + waiting[::-1]


class Ledger:
    """An input in order costs one step of the fold. A late one costs a new fold of the entries kept."""

    def __init__(self, stored: State | None, horizon: float = HORIZON) -> None:
        stored = stored or {}
        self._horizon = horizon
        self.entries = [Entry(*entry) for entry in stored.get("entries", ())]
        self.pending = {entry[2]: Entry(*entry) for entry in stored.get("pending", ())}
        self.head: State | None = stored.get("head")
        self.weight: int = stored.get("weight", 0)
        self._base: State = stored.get("base", {"state": None, "weight": 0, "key": (), "cut": 0})
        self._revisions = {entry.id: entry.revision for entry in (*self.entries, *self.pending.values())}

    def snapshot(self) -> State:
        """Folds make new states and change no old one, so those need no copy."""
        return {
            "entries": list(map(tuple, self.entries)),
            "pending": list(map(tuple, self.pending.values())),
            "head": self.head,
            "weight": self.weight,
            "base": self._base,
        }

    def has(self, entry: Entry) -> bool:
        return self._revisions.get(entry.id, 0) >= entry.revision

    def add(self, entry: Entry) -> None:
        if self.has(entry):
            return
        if entry.follows < self._base["cut"] if entry.follows else entry[:3] <= self._base["key"]:
            raise InputError(f"it is older than the tool's last {self._horizon} inputs, and comes too late")
        self.pending[entry.id] = entry
        self._revisions[entry.id] = entry.revision

    def revises(self) -> bool:
        """Whether something pending belongs before an entry that has been folded."""
        return not self._appends() and self._shared(self._merged()) < len(self.entries)

    def wait_s(self) -> float:
        """How long to let more late inputs gather, so that a backlog out of order needs few new folds."""
        return (
            0.2 + 0.002 * len(self.entries) if len(self.pending) < _MOST_PENDING and self.revises() else 0.0
        )

    def settle(
        self, fold: Callable[[State | None, Entry], tuple[State, R]], afresh: bool = False
    ) -> list[Folded[R] | Refusal]:
        """Takes in what is pending. Returns the result at each entry from the first that has changed."""
        if self._appends() and not afresh:
            kept, todo, changed = self.entries, in_order(self.pending.values()), 0
        else:
            todo = self._merged()
            changed = self._shared(todo)
            if changed == len(self.entries) and not afresh:
                kept, todo, changed = self.entries, todo[changed:], 0
            else:
                kept, self.head, self.weight = [], self._base["state"], self._base["weight"]
        results: list[Folded[R] | Refusal] = []
        for index, entry in enumerate(todo):
            try:
                self.head, result = fold(self.head, entry)
            except Exception as error:  # kept, it would fail again at every later input
                log.exception("could not fold %s", entry.id)
                results.append(Refusal(f"the input {entry.id} was dropped: {error!r}"))
                del self._revisions[entry.id]
                continue
            kept.append(entry)
            self.weight += entry.revision
            if index >= changed:
                results.append(Folded(entry, result, self.weight))
        self.entries, self.pending = kept, {}
        self._trim(fold)
        return results

    def _appends(self) -> bool:
        """A quick test that holds for nearly every input."""
        if not self.entries:
            return True
        last = self.entries[-1]
        return not last.follows and all(not e.follows and e[:3] > last[:3] for e in self.pending.values())

    def _merged(self) -> list[Entry]:
        return in_order([*(e for e in self.entries if e.id not in self.pending), *self.pending.values()])

    def _shared(self, merged: list[Entry]) -> int:
        differing = (
            n for n, (old, new) in enumerate(zip(self.entries, merged, strict=False)) if old is not new
        )
        return next(differing, len(self.entries))

    def _trim(self, fold: Callable[[State | None, Entry], tuple[State, R]]) -> None:
        if len(self.entries) < self._horizon + _TRIM:
            return
        base, excess = dict(self._base), len(self.entries) - int(self._horizon)
        for entry in self.entries[:excess]:
            base["state"], _ = fold(base["state"], entry)
            base["weight"] += self._revisions.pop(entry.id)
            base["cut"] = max(base["cut"], entry.cut)
            base["key"] = base["key"] if entry.follows else entry[:3]
        self._base, self.entries = base, self.entries[excess:]
