"""Keyed state for a physical tool: late inputs gather briefly, and a retired tool leaves a tombstone.

The clock decides only when results are sent and when state is freed, never what they say.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import StatefulBatchLogic

from operators.keyed import S_co
from operators.outcome import Outcome, Traced, attempt, split
from wearflow.errors import InputError
from wearflow.records.message import Origin
from wearflow.storage.codec import Format
from wearflow.storage.migrations import Plain

TOMBSTONE: Plain = {"version": 1, "tombstone": True}


class ToolKeeper(Protocol[S_co]):
    def push(self, item: Any, /) -> None:
        """Refuses an item by raising `ValueError`, before it changes anything."""

    def wait_s(self) -> float: ...

    def settle(self) -> Iterable[Any]: ...

    @property
    def state(self) -> S_co: ...

    @property
    def retired(self) -> bool: ...


class _Logic(StatefulBatchLogic[Traced[Any], Any, Plain]):
    def __init__(
        self, step_id: str, keeper: Any, keep_retired: timedelta, stored_as: Format[Any] | None
    ) -> None:
        self._stored_as = stored_as
        self._step_id, self._keeper, self._keep_retired = step_id, keeper, keep_retired
        self._last: Traced[Any] = Traced(None, "", Origin())
        self._heard_at = datetime.now(UTC)
        self._settle_at = self._heard_at if keeper and keeper.wait_s() else None

    def on_batch(self, values: list[Traced[Any]]) -> tuple[list[Any], bool]:
        refused: list[Any] = []
        for traced in values:
            refused += attempt(f"{self._step_id}.take", self._push, traced)
        self._last, self._heard_at = Traced(None, values[-1].key, values[-1].origin), datetime.now(UTC)
        if self._keeper and (wait_s := self._keeper.wait_s()):
            self._settle_at = self._settle_at or self._heard_at + timedelta(seconds=wait_s)
            return refused, self.RETAIN
        return refused + self._settle(), self.RETAIN

    def on_notify(self) -> tuple[list[Any], bool]:
        due = self.notify_at()
        if due is None or due > datetime.now(UTC):  # Bytewax keeps wake-ups that are no longer wanted
            return [], self.RETAIN
        if self._settle_at:
            return self._settle(), self.RETAIN
        self._keeper = None
        return [], self.RETAIN

    def on_eof(self) -> tuple[list[Any], bool]:
        return self._settle(), self.RETAIN

    def notify_at(self) -> datetime | None:
        retired = self._keeper and self._keeper.retired
        return self._settle_at or (self._heard_at + self._keep_retired if retired else None)

    def snapshot(self) -> Plain:
        if self._keeper is None:
            return TOMBSTONE
        return self._stored_as.encode(self._keeper.state) if self._stored_as else self._keeper.snapshot()

    def _push(self, item: Any) -> tuple[()]:
        if self._keeper is None:
            raise InputError(
                f"{item.tool} was retired and its record is closed; a new cutter needs a name of its own"
            )
        self._keeper.push(item)
        return ()

    def _settle(self) -> list[Any]:
        self._settle_at, keeper = None, self._keeper
        return attempt(self._step_id, lambda _: keeper.settle(), self._last) if keeper else []


@operator
def per_tool(
    step_id: str,
    up: Stream[Traced[Any]],
    build: Callable[[Any], Any],
    keep_retired: timedelta,
    stored_as: Format[Any] | None = None,
) -> Outcome[Any]:
    def logic(stored: Plain | None) -> _Logic:
        if stored and stored.get("tombstone"):
            return _Logic(step_id, None, keep_retired, stored_as)
        keeper = build(stored_as.decode(stored) if stored and stored_as else stored)
        return _Logic(step_id, keeper, keep_retired, stored_as)

    keyed = op.key_on("key", up, lambda traced: traced.item.tool)
    return split("split", op.key_rm("unkey", op.stateful_batch("state", keyed, logic)))
