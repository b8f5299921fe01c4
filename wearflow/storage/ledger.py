"""One key's inputs in event order, so that no result depends on the order in which they arrived."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from wearflow.errors import InputError
from wearflow.records.message import Refusal

HORIZON = 5_000
"""A late input may precede at most this many of its key's inputs."""
SEALED = "ledger.entries", "ledger.base.state"
"""For the `Format` of a state whose `ledger` is a `LedgerState`."""
_TRIM = 250
_RECENT = 16
"""Most late inputs are only a little late, so the last two checkpoints are at multiples of this."""
_MOST_PENDING = 1_000

S = TypeVar("S")
D = TypeVar("D")
R = TypeVar("R")

log = logging.getLogger("wearflow")


@dataclass(frozen=True, slots=True)
class Entry(Generic[D]):
    """One input, with what places it among the others."""

    time_us: int
    rank: int
    """Orders the kinds of input at one time."""
    id: str
    data: D
    cut: int = 0
    """The cut that this is, where it has a number."""
    follows: int = 0
    """The cut that this comes after, whatever its time."""
    revision: int = 1
    """A higher one replaces the entry of the same id."""
    withdrawn: bool = False
    """It is never folded. It stays, so that its lower revisions stay out whenever they come."""

    @property
    def place(self) -> tuple[int, int, str]:
        return self.time_us, self.rank, self.id


@dataclass(frozen=True)
class Base(Generic[S]):
    """What is left of the entries that have passed the horizon."""

    state: S | None = None
    weight: int = 0
    place: tuple[int, int, str] = (-1, 0, "")
    cut: int = 0


@dataclass(frozen=True)
class LedgerState(Generic[S, D]):
    """A ledger as it is stored."""

    base: Base[S]
    head: S | None
    """The state after all of `entries`."""
    weight: int
    entries: tuple[Entry[D], ...]
    pending: tuple[Entry[D], ...]


@dataclass(frozen=True)
class Folded(Generic[D, R]):
    """An entry with its result, which is None if the entry is withdrawn."""

    entry: Entry[D]
    result: R | None
    weight: int
    """The sum of the revisions up to here, which only grows as inputs arrive."""
    own_weight: int = 0
    """The same, but never with the withdrawn entries that follow the last one that stands."""


Fold = Callable[[S | None, Entry[D]], tuple[S, R]]
"""A pure step from the state before an entry, None at first, to the state after it and a result."""


def in_order(entries: Iterable[Entry[D]], reached: int = 0) -> list[Entry[D]]:
    """By time, kind and id. One that follows cut N goes between that cut and the first above it.

    If there is no such cut yet, its time places it, so that a mistyped N does not keep it last for ever.
    `reached` is the highest cut before these entries.
    """
    by_time = sorted(entries, key=lambda entry: entry.place)
    waiting = sorted((entry for entry in by_time if entry.follows), key=lambda entry: entry.follows)[::-1]
    ordered: dict[str, Entry[D]] = {}
    last = max(reached, _last_cut(by_time))
    for entry in by_time:
        reached = reached if entry.withdrawn else max(reached, entry.cut)
        while waiting and waiting[-1].follows < reached:
            ordered.setdefault(waiting[-1].id, waiting.pop())
        if not entry.follows or (entry.time_us and not reached < entry.follows <= last):
            ordered.setdefault(entry.id, entry)
    return [*ordered.values(), *(entry for entry in reversed(waiting) if entry.id not in ordered)]


def _last_cut(entries: Iterable[Entry[D]]) -> int:
    return max((entry.cut for entry in entries if not entry.withdrawn), default=0)


class Ledger(Generic[S, D]):
    """An input in order costs one step of the fold. A late one costs a new fold from the last checkpoint."""

    def __init__(self, stored: LedgerState[S, D] | None = None, horizon: float = HORIZON) -> None:
        stored = stored or LedgerState(Base(), None, 0, (), ())
        self._horizon, self._base = horizon, stored.base
        self.head, self.weight = stored.head, stored.weight
        self.entries = list(stored.entries)
        self.pending = {entry.id: entry for entry in stored.pending}
        self._latest = {entry.id: entry for entry in (*stored.entries, *stored.pending)}
        self._last_cut, self._awaited_cut = 0, math.inf
        """The highest cut, and the lowest above it that an entry follows. When it comes, that entry moves."""
        self._note_cuts()
        self._replacing = len(self._latest) < len(self.entries) + len(self.pending)
        self._checkpoints: dict[int, tuple[S | None, int]] = {}
        """The state and the weight after so many entries. They are not stored, and only save work."""
        self._ordered: list[Entry[D]] | None = None
        self._wait_s = 0.0

    @property
    def state(self) -> LedgerState[S, D]:
        return LedgerState(
            self._base, self.head, self.weight, tuple(self.entries), tuple(self.pending.values())
        )

    @property
    def base(self) -> Base[S]:
        return self._base

    def ordered(self) -> list[Entry[D]]:
        """All that is kept, with what is pending in its place."""
        if self._ordered is None:
            unchanged = (entry for entry in self.entries if entry.id not in self.pending)
            self._ordered = in_order([*unchanged, *self.pending.values()])
        return self._ordered

    def forget(self) -> None:
        """Moves the horizon up to the present. Nothing may be pending."""
        places = [entry.place for entry in self.entries if not entry.follows]
        cuts = [entry.cut for entry in self.entries if not entry.withdrawn]
        base = self._base
        self._base = Base(self.head, self.weight, max([base.place, *places]), max([base.cut, *cuts]))
        self.entries, self._latest, self._checkpoints, self._ordered = [], {}, {}, None
        self._note_cuts()

    def find(self, id: str) -> Entry[D] | None:
        return self._latest.get(id)

    def add(self, entry: Entry[D]) -> None:
        if entry.id in self._latest and self._latest[entry.id].revision >= entry.revision:
            return
        if entry.follows < self._base.cut if entry.follows else entry.place <= self._base.place:
            raise InputError(f"it is older than the last {self._horizon} inputs, and comes too late")
        self._replacing |= entry.id in self._latest
        self.pending[entry.id] = self._latest[entry.id] = entry
        self._ordered = None

    def revises(self) -> bool:
        """Whether something pending changes what has been folded."""
        return not self._appends() and self._unchanged(self.ordered()) < len(self.entries)

    def to_fold_again(self) -> tuple[S | None, list[Entry[D]]]:
        """The entries that `settle` would fold again, as they are now, with the state before them."""
        start, state, _ = self._checkpoint(self._unchanged(self.ordered()))
        return state, self.entries[start:]

    def wait_s(self) -> float:
        """How long to let more late inputs gather, so that a backlog out of order needs few new folds."""
        if not self._wait_s and self.revises():
            self._wait_s = 0.2 + 0.001 * len(self.to_fold_again()[1])
        return self._wait_s if len(self.pending) < _MOST_PENDING else 0.0

    def settle(self, fold: Fold[S, D, R], afresh: bool = False) -> list[Folded[D, R] | Refusal]:
        """Takes in what is pending, and gives the result at each entry from the first that has changed.

        After a withdrawal that includes the last entry that still stands, with the whole ledger's weight.
        `afresh` folds all again, as for another model, and gives no more results for that.
        """
        if appends := self._appends() and not afresh:
            kept, todo, changed = self.entries, in_order(self.pending.values(), self._last_cut), 0
        else:
            todo = self.ordered()
            changed = self._unchanged(todo)
            if changed == len(self.entries) and not afresh:
                kept, todo, changed = self.entries, todo[changed:], 0
            else:
                start, self.head, self.weight = self._checkpoint(0 if afresh else changed)
                kept, todo, changed = todo[:start], todo[start:], changed - start
                self._checkpoints = {at: known for at, known in self._checkpoints.items() if at <= start}
        results: list[Folded[D, R] | Refusal] = []
        before = len(kept)
        for index, entry in enumerate(todo):
            result = None
            try:
                if not entry.withdrawn:
                    self.head, result = fold(self.head, entry)
            except Exception as error:  # kept, it would fail again at every later input
                log.exception("could not fold %s", entry.id)
                results.append(Refusal(f"the input {entry.id} was dropped: {error!r}"))
                del self._latest[entry.id]
                continue
            kept.append(entry)
            self.weight += entry.revision
            if len(kept) % _TRIM == 0 or len(kept) % _RECENT == 0:
                self._add_checkpoint(len(kept))
            if entry.id in self.pending if entry.withdrawn else index >= changed:
                results.append(Folded(entry, result, self.weight, self.weight))
        self.entries, self.pending, self._replacing, self._ordered = kept, {}, False, None
        self._wait_s = 0.0
        self._note_cuts(kept[before:] if appends else None)
        self._trim(fold)
        return self._weighed(results)

    def _add_checkpoint(self, entries: int) -> None:
        needed = (at for at in self._checkpoints if at >= entries - _RECENT or at % _TRIM == 0)
        self._checkpoints = {at: self._checkpoints[at] for at in needed} | {entries: (self.head, self.weight)}

    def _checkpoint(self, entries: int) -> tuple[int, S | None, int]:
        """The last one within so many entries: how many it follows, the state and the weight."""
        start = max((at for at in self._checkpoints if at <= entries), default=0)
        return start, *self._checkpoints.get(start, (self._base.state, self._base.weight))

    def _weighed(self, results: list[Folded[D, R] | Refusal]) -> list[Folded[D, R] | Refusal]:
        for at in reversed(range(len(results))):
            if isinstance(step := results[at], Folded) and not step.entry.withdrawn:
                results[at] = replace(step, weight=self.weight)
                break
        return results

    def _appends(self) -> bool:
        """A quick test that holds for nearly every input."""
        if not self.entries:
            return not any(entry.follows for entry in self.pending.values())
        last = self.entries[-1]
        return (
            not self._replacing
            and self._goes_by_time(last)
            and all(
                entry.place > last.place
                and entry.cut < self._awaited_cut
                and not (entry.withdrawn or 0 < entry.follows < self._last_cut)
                for entry in self.pending.values()
            )
        )

    def _goes_by_time(self, last: Entry[D]) -> bool:
        """False if it may be last only because it waits for the next cut."""
        if not last.follows or (last.time_us and last.follows > self._last_cut):
            return True
        timed = next((entry for entry in reversed(self.entries) if not entry.follows), None)
        return bool(timed and last.time_us and timed.place < last.place)

    def _note_cuts(self, appended: Sequence[Entry[D]] | None = None) -> None:
        if appended is None:
            appended, self._last_cut, self._awaited_cut = self.entries, 0, math.inf
        self._last_cut = max(self._last_cut, _last_cut(appended))
        awaited = (entry.follows for entry in appended if entry.follows > self._last_cut)
        self._awaited_cut = min([self._awaited_cut, *awaited])

    def _unchanged(self, merged: list[Entry[D]]) -> int:
        """How many entries from the start need no new result."""
        pairs = enumerate(zip(self.entries, merged, strict=False))
        shared = next((n for n, (old, new) in pairs if old is not new), len(self.entries))
        if any(entry.withdrawn for entry in self.pending.values()):
            return min(shared, max((n for n, e in enumerate(merged) if not e.withdrawn), default=0))
        return shared

    def _trim(self, fold: Fold[S, D, R]) -> None:
        if len(self.entries) < self._horizon + _TRIM:
            return
        base, excess = self._base, (len(self.entries) - int(self._horizon)) // _TRIM * _TRIM
        start, state, _ = self._checkpoint(excess)
        for entry in self.entries[start:excess]:
            state = state if entry.withdrawn else fold(state, entry)[0]
        self._checkpoints = {at - excess: known for at, known in self._checkpoints.items() if at > excess}
        for entry in self.entries[:excess]:
            del self._latest[entry.id]
            base = Base(
                state,
                base.weight + entry.revision,
                base.place if entry.follows else entry.place,
                base.cut if entry.withdrawn else max(base.cut, entry.cut),
            )
        self._base, self.entries = base, self.entries[excess:]
        self._note_cuts()
