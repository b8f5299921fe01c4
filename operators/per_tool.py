"""Keyed state for a physical tool, of which only a tombstone is left some time after it is retired."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, Protocol

from bytewax.dataflow import Stream

from operators.gathering import Gathering, LedgerKeeper, gather
from operators.keyed import S, S_co
from operators.outcome import Outcome, Traced
from wearflow.errors import InputError
from wearflow.storage.codec import Format
from wearflow.storage.migrations import Plain

TOMBSTONE: Plain = {"version": 1, "tombstone": True}


class ToolKeeper(LedgerKeeper[S_co], Protocol[S_co]):
    @property
    def retired(self) -> bool: ...


class _Closed:
    state, retired = None, False

    def push(self, item: Any) -> None:
        raise InputError(
            f"{item.tool} was retired and its record is closed; a new cutter needs a name of its own"
        )

    def wait_s(self) -> float:
        return 0.0

    def settle(self) -> tuple[()]:
        return ()


class _Closing(Gathering):
    keeper: ToolKeeper[Any]

    def __init__(
        self, step_id: str, keeper: ToolKeeper[Any], stored_as: Format[Any], keep: timedelta
    ) -> None:
        super().__init__(
            step_id, keeper, lambda state: TOMBSTONE if state is None else stored_as.encode(state)
        )
        self._keep = keep

    def keep(self) -> timedelta | None:
        return self._keep if self.keeper.retired else None

    def free(self) -> None:
        self.keeper = _Closed()


def per_tool(
    step_id: str,
    up: Stream[Traced[Any]],
    build: Callable[[S | None], ToolKeeper[S]],
    keep_retired: timedelta,
    stored_as: Format[S],
) -> Outcome[Any]:
    def logic(step_id: str, stored: Plain | None) -> Gathering:
        if stored and stored.get("tombstone"):
            return _Closing(step_id, _Closed(), stored_as, keep_retired)
        return _Closing(step_id, build(stored_as.decode(stored) if stored else None), stored_as, keep_retired)

    return gather(step_id, up, lambda item: item.tool, logic)
