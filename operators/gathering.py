"""Keyed state around a ledger: late inputs gather briefly, so that they need few new folds.

The clock decides only when results are sent and when state is freed, never what they say.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import StatefulBatchLogic

from operators.keyed import S_co
from operators.outcome import Outcome, Traced, X, attempt, split
from wearflow.records.message import Origin
from wearflow.storage.migrations import Plain


class LedgerKeeper(Protocol[S_co]):
    def push(self, item: Any, /) -> None:
        """Refuses an item by raising `ValueError`, before it changes anything."""

    def wait_s(self) -> float: ...

    def settle(self) -> Iterable[Any]: ...

    @property
    def state(self) -> S_co: ...


class Gathering(StatefulBatchLogic[Traced[Any], Any, Plain]):
    def __init__(self, step_id: str, keeper: LedgerKeeper[Any], encode: Callable[[Any], Plain]) -> None:
        self._step_id, self.keeper, self.encode = step_id, keeper, encode
        self._last: Traced[Any] = Traced(None, "", Origin())
        self._heard_at = datetime.now(UTC)
        self._settle_at = self._heard_at if keeper.wait_s() else None

    def on_batch(self, values: list[Traced[Any]]) -> tuple[list[Any], bool]:
        refused: list[Any] = []
        for traced in values:
            refused += attempt(f"{self._step_id}.take", self._push, traced)
        self._last, self._heard_at = Traced(None, values[-1].key, values[-1].origin), datetime.now(UTC)
        if wait_s := self.keeper.wait_s():
            self._settle_at = self._settle_at or self._heard_at + timedelta(seconds=wait_s)
            return refused, self.RETAIN
        return refused + self._settle(), self.RETAIN

    def on_notify(self) -> tuple[list[Any], bool]:
        due = self.notify_at()
        if due is None or due > datetime.now(UTC):  # Bytewax keeps wake-ups that are no longer wanted
            return [], self.RETAIN
        if self._settle_at:
            return self._settle(), self.RETAIN
        self.free()
        return [], self.RETAIN

    def on_eof(self) -> tuple[list[Any], bool]:
        return self._settle(), self.RETAIN

    def notify_at(self) -> datetime | None:
        keep = self.keep()
        return self._settle_at or (None if keep is None else self._heard_at + keep)

    def snapshot(self) -> Plain:
        return self.encode(self.keeper.state)

    def keep(self) -> timedelta | None:
        """How long after its last input the state is freed; None for never."""
        return None

    def free(self) -> None:
        """Called when that time has passed."""

    def _push(self, item: Any) -> tuple[()]:
        self.keeper.push(item)
        return ()

    def _settle(self) -> list[Any]:
        self._settle_at = None
        return attempt(self._step_id, lambda _: self.keeper.settle(), self._last)


@operator
def gather(
    step_id: str,
    up: Stream[Traced[X]],
    key: Callable[[X], str],
    build: Callable[[str, Plain | None], Gathering],
) -> Outcome[Any]:
    """The step ids here are part of the stored state's address."""
    keyed = op.key_on("key", up, lambda traced: key(traced.item))
    results = op.stateful_batch("state", keyed, lambda stored: build(step_id, stored))
    return split("split", op.key_rm("unkey", results))
