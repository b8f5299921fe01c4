"""Keyed state, held by library objects that know nothing of Bytewax or of how state is stored."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeVar

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import StatefulBatchLogic

from operators.outcome import Outcome, Traced, X, attempt, split
from wearflow.storage.codec import Format
from wearflow.storage.migrations import Plain

S = TypeVar("S")
S_co = TypeVar("S_co", covariant=True)


class Keeper(Protocol[S_co]):
    """What holds one key's state. It is made from a stored state, or from None at first."""

    def push(self, item: Any, /) -> Iterable[Any]:
        """Refuses an item by raising `ValueError`, before it changes anything."""

    @property
    def state(self) -> S_co: ...


class _Logic(StatefulBatchLogic[Traced[Any], Any, Plain]):
    def __init__(self, step_id: str, keeper: Keeper[S], stored_as: Format[S]) -> None:
        self._step_id, self._keeper, self._stored_as = step_id, keeper, stored_as

    def on_batch(self, values: list[Traced[Any]]) -> tuple[list[Any], bool]:
        return [
            result for traced in values for result in attempt(self._step_id, self._keeper.push, traced)
        ], self.RETAIN

    def snapshot(self) -> Plain:
        return self._stored_as.encode(self._keeper.state)


@operator
def per_key(
    step_id: str,
    up: Stream[Traced[X]],
    key: Callable[[X], str],
    build: Callable[[S | None], Keeper[S]],
    stored_as: Format[S],
) -> Outcome[Any]:
    """Pushes each item to its key's keeper. The step ids here are part of the stored state's address."""

    def logic(stored: Plain | None) -> _Logic:
        return _Logic(step_id, build(stored_as.decode(stored) if stored else None), stored_as)

    keyed = op.key_on("key", up, lambda traced: key(traced.item))
    return split("split", op.key_rm("unkey", op.stateful_batch("state", keyed, logic)))
