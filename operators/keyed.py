"""Keyed state, held by library objects that know nothing of Bytewax."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import StatefulBatchLogic

from operators.outcome import Outcome, Traced, X, attempt, split

Snapshot = dict[str, Any]


class Keeper(Protocol):
    def push(self, item: Any, /) -> Iterable[Any]:
        """Refuses an item by raising `ValueError`, before it changes anything."""

    def snapshot(self) -> Snapshot:
        """Plain data that later calls cannot change. Bytewax pickles it, so it names no class of ours."""


class _Logic(StatefulBatchLogic[Traced[Any], Any, Snapshot]):
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    def on_batch(self, values: list[Traced[Any]]) -> tuple[list[Any], bool]:
        return [result for traced in values for result in attempt(self._keeper.push, traced)], self.RETAIN

    def snapshot(self) -> Snapshot:
        return self._keeper.snapshot()


@operator
def per_key(
    step_id: str, up: Stream[Traced[X]], key: Callable[[X], str], build: Callable[[Snapshot | None], Keeper]
) -> Outcome[Any]:
    """Pushes each item to its key's keeper. The step ids here are part of the stored state's address."""
    keyed = op.key_on("key", up, lambda traced: key(traced.item))
    results = op.stateful_batch("state", keyed, lambda stored: _Logic(build(stored)))
    return split("split", op.key_rm("unkey", results))
