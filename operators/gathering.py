"""Keyed state with a long history: late inputs gather briefly, and a snapshot holds only what has changed.

The clock decides only when results are sent and when state is freed, never what they say.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Generic, Protocol, cast

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import StatefulBatchLogic

from operators.keyed import S, S_co
from operators.outcome import Outcome, Traced, attempt, split
from operators.shelves import Block, Mailbox, shelve
from wearflow.errors import InputError
from wearflow.records.message import Origin
from wearflow.storage.blocks import Blocks
from wearflow.storage.codec import Format
from wearflow.storage.migrations import Plain

_MOST_GATHERING = timedelta(seconds=5)
"""Each input puts the new fold off again, up to this. Else a backlog's folds would hold up its reading."""
_IDLE = timedelta(hours=1)
"""After so long with no input, a long history is held only in its stored form, at a quarter of the memory."""
_LOADING = timedelta(seconds=1)
"""What is sent while a cluster still loads its state may reach a step before that step's own state does."""


class LedgerKeeper(Protocol[S_co]):
    """What holds one key's state, and gives the results of its inputs when it is settled."""

    def push(self, item: Any, /) -> Iterable[Any] | None:
        """Refuses an item by raising `ValueError`, before it changes anything."""

    def wait_s(self) -> float: ...

    def settle(self) -> Iterable[Any]: ...

    @property
    def state(self) -> S_co: ...


class ToolKeeper(LedgerKeeper[S_co], Protocol[S_co]):
    """A keeper whose tool can be retired."""

    @property
    def retired(self) -> bool:
        """And not yet freed."""

    def free(self) -> None: ...


@dataclass(frozen=True)
class Keeping(Generic[S]):
    """How a step keeps each key's state."""

    key: Callable[[Any], str]
    build: Callable[[S | None], LedgerKeeper[S]]
    stored_as: Format[S]
    keep_retired: timedelta | None = None
    """For a `ToolKeeper`: how long after a retired tool's last input it is freed."""


class _Gathering(StatefulBatchLogic[Traced[Any] | Block, Any, Plain]):
    """One key. Its keeper is built at an input, and let go at a snapshot if it is short, retired or idle."""

    def __init__(self, step_id: str, keeping: Keeping[Any], mailbox: Mailbox, stored: Plain | None) -> None:
        self._step_id, self._keeping, self._mailbox = step_id, keeping, mailbox
        self._blocks = Blocks(keeping.stored_as, stored)
        self._keeper: LedgerKeeper[Any] | None = None
        self._held: list[Traced[Any]] = []
        """Inputs that have come before the key's blocks."""
        self._last: Traced[Any] = Traced(None, "", Origin())
        self._heard_at, self._idle = datetime.now(UTC), False
        self._key, self._retired, waiting, released = (stored or {}).get("step", ("", False, False, []))
        if stored and "step" not in stored:  # version 1 said none of this
            waiting = self._awake().wait_s()
            self._note_retired()
        self._settle_by = self._heard_at + _LOADING
        self._settle_at = self._settle_by if waiting else None
        mailbox.release(self._key, released)

    def on_batch(self, values: list[Traced[Any] | Block]) -> tuple[list[Any], bool]:
        for value in values:
            if not isinstance(value, Block):
                self._held.append(value)
            elif not self._blocks.shelved(value.number, value.data):
                self._mailbox.release(value.key, [value.number])
        if not (self._held and self._blocks.whole):
            return [], self.RETAIN
        inputs, self._held, self._idle, keeper = self._held, [], False, self._awake()
        results = [
            result
            for traced in inputs
            for result in attempt(f"{self._step_id}.take", lambda item: keeper.push(item) or (), traced)
        ]
        self._key, self._heard_at = self._keeping.key(inputs[-1].item), datetime.now(UTC)
        self._last = Traced(None, inputs[-1].key, inputs[-1].origin)
        if wait_s := keeper.wait_s():
            wait = timedelta(seconds=wait_s)
            if not self._settle_at:
                self._settle_by = self._heard_at + max(wait, _MOST_GATHERING)
            self._settle_at = min(self._heard_at + wait, self._settle_by)
            return results, self.RETAIN
        return results + self._settle(), self.RETAIN

    def on_notify(self) -> tuple[list[Any], bool]:
        due = self.notify_at()
        if due is None or due > datetime.now(UTC):  # Bytewax keeps wake-ups that are no longer wanted
            return [], self.RETAIN
        if self._settle_at:
            return self._settle(), self.RETAIN
        if self._retired:
            cast("ToolKeeper[Any]", self._awake()).free()
            self._note_retired()
        self._idle = True
        return [], self.RETAIN

    def on_eof(self) -> tuple[list[Any], bool]:
        return self._settle() if self._settle_at else [], self.RETAIN

    def notify_at(self) -> datetime | None:
        if self._settle_at:
            return self._settle_at
        if self._retired and self._keeping.keep_retired is not None:
            return self._heard_at + self._keeping.keep_retired
        return self._heard_at + _IDLE if self._keeper and not self._idle else None

    def snapshot(self) -> Plain:
        """Only an input calls blocks back, so a key that will act without one keeps them all with it."""
        blocks, mailbox, waiting = self._blocks, self._mailbox, bool(self._settle_at)
        if self._held:
            raise InputError(
                f"a part of the stored state of {self._key} is missing; restore the whole state folder from "
                "a backup, or move it aside to start again from the topics"
            )
        if self._keeper:
            mailbox.release(self._key, blocks.encode(self._keeper.state))
            mailbox.sealed.pop(self._key, None)
            if self._key and (sealed := blocks.unshelved()):
                mailbox.sealed[self._key] = sealed
            if (blocks.short or self._retired or self._idle) and not waiting:
                self._keeper = None
                blocks.shrink()
        step = self._key, self._retired, waiting, list(mailbox.released.get(self._key, ()))
        return {**blocks.snapshot(alone=waiting or self._retired), "step": step}

    def _awake(self) -> LedgerKeeper[Any]:
        self._keeper = self._keeper or self._keeping.build(self._blocks.decode())
        return self._keeper

    def _settle(self) -> list[Any]:
        self._settle_at, keeper = None, self._awake()
        results = attempt(self._step_id, lambda _: keeper.settle(), self._last)
        self._note_retired()
        return results

    def _note_retired(self) -> None:
        keeps = self._keeping.keep_retired is not None
        self._retired = keeps and cast("ToolKeeper[Any]", self._keeper).retired


@operator
def gather(step_id: str, up: Stream[Traced[Any]], keeping: Keeping[Any]) -> Outcome[Any]:
    """The step ids here are part of the stored state's address."""
    keyed, mailbox = op.key_on("key", up, lambda traced: keeping.key(traced.item)), Mailbox()
    inputs: Any = op.merge("with_blocks", shelve("blocks", keyed, mailbox), keyed)
    results = op.stateful_batch("state", inputs, partial(_Gathering, step_id, keeping, mailbox))
    return split("split", op.key_rm("unkey", results))
