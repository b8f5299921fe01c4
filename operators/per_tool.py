"""Keyed state for a physical tool, of which only a tombstone is left some time after it is retired."""

import pickle
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, Protocol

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


@dataclass(frozen=True)
class Packed(Generic[S]):
    """A tool's state. A retired tool waits weeks for a reading, so its state is compressed."""

    open: S | None = None
    compressed: bytes | None = None


class Packing(Generic[S]):
    """A keeper that is compressed, in memory and in snapshots, while its tool is retired."""

    def __init__(
        self,
        build: Callable[[S | None], ToolKeeper[S]],
        stored_as: Format[Packed[S]],
        stored: Packed[S] | None = None,
    ) -> None:
        self._build, self._stored_as = build, stored_as
        self._held = (stored and stored.compressed) or build(stored.open if stored else None)

    @property
    def state(self) -> Packed[S]:
        held = self._held
        return Packed(compressed=held) if isinstance(held, bytes) else Packed(held.state)

    @property
    def retired(self) -> bool:
        return isinstance(self._held, bytes) or self._held.retired

    def wait_s(self) -> float:
        return 0.0 if isinstance(self._held, bytes) else self._held.wait_s()

    def push(self, item: Any) -> None:
        if isinstance(self._held, bytes):  # from our own snapshot, which Bytewax has unpickled too
            self._held = self._build(self._stored_as.decode(pickle.loads(zlib.decompress(self._held))).open)
        self._held.push(item)

    def settle(self) -> list[Any]:
        if isinstance(self._held, bytes):
            return []
        results = list(self._held.settle())
        if self._held.retired:
            self._held = zlib.compress(pickle.dumps(self._stored_as.encode(self.state)))
        return results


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
