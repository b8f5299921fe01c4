"""Keyed state, held by library objects that know nothing of Bytewax."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import StatefulBatchLogic

from operators.outcome import Outcome, Traced, X, attempt, split
from wearflow.errors import InputError

Snapshot = dict[str, Any]


STATE_VERSION = 2


def readable(stored: Snapshot | None) -> Snapshot | None:
    if stored and stored["version"] > STATE_VERSION:
        raise InputError("this state was written by a newer wearflow; upgrade, or use another state folder")
    return stored


class Keeper(Protocol):
    def push(self, item: Any, /) -> Iterable[Any]:
        """Refuses an item by raising `ValueError`, before it changes anything."""

    def snapshot(self) -> Snapshot:
        """Plain data that later calls cannot change. Bytewax pickles it, so it names no class of ours."""


class _Logic(StatefulBatchLogic[Traced[Any], Any, Snapshot]):
    def __init__(self, step_id: str, keeper: Keeper) -> None:
        self._step_id, self._keeper = step_id, keeper

    def on_batch(self, values: list[Traced[Any]]) -> tuple[list[Any], bool]:
        return [
            result for traced in values for result in attempt(self._step_id, self._keeper.push, traced)
        ], self.RETAIN

    def snapshot(self) -> Snapshot:
        return self._keeper.snapshot()


@operator
def per_key(
    step_id: str, up: Stream[Traced[X]], key: Callable[[X], str], build: Callable[[Snapshot | None], Keeper]
) -> Outcome[Any]:
    """Pushes each item to its key's keeper. The step ids here are part of the stored state's address."""
    keyed = op.key_on("key", up, lambda traced: key(traced.item))
    results = op.stateful_batch("state", keyed, lambda stored: _Logic(step_id, build(readable(stored))))
    return split("split", op.key_rm("unkey", results))
