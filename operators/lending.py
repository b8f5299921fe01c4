"""Keyed state that is lent to the worker which reads the key's partition, so that large messages stay there.

Bytewax keeps a key's state on the worker that the key hashes to, whichever worker read its messages. That
step, the *lender*, still stores it, so it has the same address for any number of workers or partitions.
A partition's reader, the *borrower*, asks for the state of each key that it meets, does the work, and sends
a copy back at the start of each epoch. It stores the position at which it made those copies, so that the
two agree after a crash. The work since then is done again, and gives the same results.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Generic

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.inputs import FixedPartitionedSource, Source, StatefulSourcePartition
from bytewax.operators import StatefulBatchLogic

from operators.backpressure import Throttled
from operators.feedback import feed_back
from operators.keyed import Keeper, S
from operators.outcome import Outcome, Traced, attempt, split
from wearflow.records.message import Message, Rejection
from wearflow.storage.codec import Format
from wearflow.storage.migrations import Plain

_ANSWER = timedelta(milliseconds=1)


@dataclass(frozen=True)
class Keepers(Generic[S]):
    """How one key's keeper is made and stored, on whichever side."""

    step_id: str
    build: Callable[[S | None], Keeper[S]]
    stored_as: Format[S]

    def open(self, stored: Plain | None) -> Keeper[S]:
        return self.build(self.stored_as.decode(stored) if stored else None)


@dataclass(frozen=True, slots=True)
class Request:
    """From a borrower: it needs this key's state."""

    part: str
    key: str


@dataclass(frozen=True, slots=True)
class Copy:
    """From a borrower: the state as it is now, and how many notices that includes since its last copy."""

    part: str
    key: str
    stored: Plain
    notices: int


@dataclass(frozen=True, slots=True)
class _Loan:
    """To a borrower."""

    part: str
    key: str
    stored: Plain | None


@dataclass(frozen=True, slots=True)
class _Notice:
    """To a borrower: an input of another topic, which changes the state and has no result."""

    part: str
    key: str
    traced: Traced[Any]


@dataclass
class _Borrowed:
    keeper: Keeper[Any]
    notices: int = 0


class _Borrower(StatefulSourcePartition[Any, Plain | None]):
    def __init__(
        self,
        source: "Borrowing",
        part: str,
        reader: StatefulSourcePartition[Message, Any],
        position: Plain | None,
    ) -> None:
        self._source, self._part, self._reader = source, part, reader
        self._borrowed: dict[str, _Borrowed] = {}
        self._changed: set[str] = set()
        self._waiting: dict[str, list[Traced[Any]]] = {}
        """By key, what was read before the state came."""
        self._copied_at, self._ended_at = position, None
        """The positions at which the last copies were made, and at which the next are due."""
        self._exhausted = False

    def next_batch(self) -> list[Any]:
        out = self._read_mail()
        if self._waiting:
            return out
        if self._exhausted and not out:
            raise StopIteration
        if self._ended_at is not None:
            out += self._copies()
            self._copied_at, self._ended_at = self._ended_at, None
        try:
            messages = list(self._reader.next_batch())
        except StopIteration:
            self._exhausted = True
            return out + self._copies()
        return out + self._take(messages) if messages else out

    def next_awake(self) -> datetime | None:
        return datetime.now(UTC) + _ANSWER if self._waiting else self._reader.next_awake()

    def snapshot(self) -> Plain | None:
        position = self._reader.snapshot()
        self._ended_at = position
        if not (self._changed or self._waiting):
            self._copied_at = position
        return self._copied_at

    def close(self) -> None:
        self._reader.close()

    def _take(self, messages: list[Message]) -> list[Any]:
        out: list[Any] = []
        by_key: dict[str, list[Traced[Any]]] = defaultdict(list)
        for message in messages:
            if (item := self._source.decode(message)) is None:
                out.append(message)
            else:
                by_key[message.key].append(Traced(item, message.key, message.origin))
        self._source.source.confirm(self._part, [len(messages) - len(out)])
        for key, items in by_key.items():
            if key in self._borrowed:
                out += self._push(key, items)
            else:
                self._waiting[key] = items
                out.append(Request(self._part, key))
        return out

    def _push(self, key: str, items: list[Traced[Any]]) -> list[Any]:
        self._changed.add(key)
        push = partial(attempt, self._source.keepers.step_id, self._borrowed[key].keeper.push)
        out, start = [], 0
        for count, item in self._source.join([traced.item for traced in items]):
            parts, start = items[start : start + count], start + count
            results = push(Traced(item, key, parts[-1].origin))
            if count > 1 and results and isinstance(results[0], Rejection):  # one must not cost the others
                results = [result for traced in parts for result in push(traced)]
            out += results
        return out

    def _read_mail(self) -> list[Any]:
        out: list[Any] = []
        mail = self._source.mail[self._part]
        while mail:
            letter = mail.popleft()
            if isinstance(letter, _Loan):
                self._borrowed[letter.key] = _Borrowed(self._source.keepers.open(letter.stored))
                out += self._push(letter.key, self._waiting.pop(letter.key))
            elif borrowed := self._borrowed.get(letter.key):  # else its next loan includes it
                borrowed.notices += 1
                out += attempt(self._source.keepers.step_id, borrowed.keeper.push, letter.traced)
        return out

    def _copies(self) -> list[Copy]:
        """A key that has been quiet since the last copies is given up, as it may come back elsewhere."""
        changed = {key: self._borrowed[key] for key in self._changed}
        self._borrowed, self._changed = {key: _Borrowed(one.keeper) for key, one in changed.items()}, set()
        encode = self._source.keepers.stored_as.encode
        return [Copy(self._part, key, encode(one.keeper.state), one.notices) for key, one in changed.items()]


class Borrowing(FixedPartitionedSource[Any, Plain | None]):
    """A source that works on its own messages, under their key. One key must keep to one partition.

    It gives their results, its requests and copies, and the messages that `decode` leaves by returning None.
    `join` makes fewer items of one key's, and gives each with how many it stands for.
    """

    def __init__(
        self,
        source: Throttled,
        decode: Callable[[Message], Any | None],
        join: Callable[[list[Any]], Iterable[tuple[int, Any]]],
        keepers: Keepers[Any],
    ) -> None:
        self.source, self.decode, self.join, self.keepers = source, decode, join, keepers
        self.mail: dict[str, deque[_Loan | _Notice]] = defaultdict(deque)

    def receive(self, part: str, letters: list[_Loan | _Notice]) -> None:
        self.mail[part].extend(letters)

    def list_parts(self) -> list[str]:
        return self.source.list_parts()

    def build_part(self, step_id: str, for_part: str, resume_state: Plain | None) -> _Borrower:
        reader = self.source.build_part(step_id, for_part, resume_state)
        return _Borrower(self, for_part, reader, resume_state)


class _Lender(StatefulBatchLogic[Any, Any, Plain | None]):
    """It also does the work itself on items that no borrower took."""

    def __init__(self, keepers: Keepers[Any], is_notice: Callable[[Any], bool], stored: Plain | None) -> None:
        self._keepers, self._is_notice, self._stored = keepers, is_notice, stored
        # Opened at once, so that a state which cannot be read stops the flow's start.
        self._keeper: Keeper[Any] | None = keepers.open(stored) if stored else None
        self._key = ""
        self._uncopied: dict[str, list[Traced[Any]]] = {}
        """By borrower, the notices that were sent to it and that no copy has included yet."""

    def on_batch(self, values: list[Any]) -> tuple[list[Any], bool]:
        out: list[Any] = []
        for value in values:
            if isinstance(value, Request):
                self._key, self._uncopied[value.part] = value.key, []
                out.append(_Loan(value.part, value.key, self.snapshot()))
            elif isinstance(value, Copy):
                self._stored, self._keeper = value.stored, None
                del self._uncopied[value.part][: value.notices]
                for traced in self._uncopied[value.part]:
                    self._push(traced)
            else:
                out += self._push(value)
                for part, notices in self._uncopied.items() if self._is_notice(value.item) else ():
                    notices.append(value)
                    out.append(_Notice(part, self._key, value))
        return out, self.RETAIN

    def snapshot(self) -> Plain | None:
        return self._keepers.stored_as.encode(self._keeper.state) if self._keeper else self._stored

    def _push(self, traced: Traced[Any]) -> list[Any]:
        self._keeper = self._keeper or self._keepers.open(self._stored)
        return attempt(self._keepers.step_id, self._keeper.push, traced)


@operator
def lend_per_key(
    step_id: str,
    up: Stream[Any],
    key: Callable[[Any], str],
    keepers: Keepers[Any],
    is_notice: Callable[[Any], bool],
    source: Source[Any],
) -> Outcome[Any]:
    """Takes traced items, and the requests and copies of `source` if it is `Borrowing`.

    The step ids here are part of the stored state's address.
    """
    keyed = op.key_on("key", up, lambda value: key(value.item) if isinstance(value, Traced) else value.key)
    out = op.key_rm("unkey", op.stateful_batch("state", keyed, partial(_Lender, keepers, is_notice)))
    if isinstance(source, Borrowing):
        letters = op.branch("letters", out, lambda value: isinstance(value, _Loan | _Notice))
        addressed = op.key_on("address", letters.trues, lambda letter: letter.part)
        feed_back("mail", addressed, source.list_parts, source.receive)
        out = letters.falses
    return split("split", out)
