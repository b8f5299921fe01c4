"""Snapshots that cost what has changed, however long a key's history is.

The items of a format's `sealed` fields never change, so they are encoded once, some at a time, into numbered
blocks. A snapshot holds the rest of the state, where each item is, and the blocks that are not yet stored
elsewhere. Both are plain data, pickled as Bytewax pickles the snapshot around them.
"""

import pickle
import zlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from wearflow.storage.codec import Format, plain
from wearflow.storage.migrations import VERSION, Plain

BLOCK_ITEMS = 16
_FEW_BLOCKS = 4
_LOOSE = -1
"""The address of an item that is in no block. Any other is its block's number times 16, plus its place."""

S = TypeVar("S")

_Addresses = NDArray[np.int64]
_Runs = list[tuple[int, int]]
"""Addresses that follow each other, as the first and how many."""


class Blocks(Generic[S]):
    """One key's state as it is stored. `stored` is a snapshot, or all that `Format.encode` gave."""

    def __init__(self, stored_as: Format[S], stored: Plain | None = None) -> None:
        if stored:
            stored_as.require_known(stored)
        if stored and "rest" not in stored:
            stored = {"version": stored["version"], "rest": _packed(stored, 0)}
        stored = stored or {}
        self._format, self._version = stored_as, stored.get("version", VERSION)
        self._rest: bytes | None = stored.get("rest")
        self._runs: dict[str, _Runs] = stored.get("runs", {})
        self._count: int = stored.get("count", 0)
        """Of the blocks so far. No number is used twice, so a repeated message about one is harmless."""
        self._data: dict[int, bytes] = dict(stored.get("blocks", {}))
        self._unshelved = set(self._data)
        self._missing = _numbers(map(_expanded, self._runs.values())) - self._unshelved
        self._known: dict[str, tuple[Any, _Addresses]] = {}
        """Each sealed field as it last was. Holding it keeps other objects from taking its items' ids."""

    @property
    def whole(self) -> bool:
        """Every block is at hand. After a restart, those that were shelved must first come back."""
        return not self._missing

    @property
    def short(self) -> bool:
        """Little is sealed, so the state is quick to decode."""
        return len(self._data) < _FEW_BLOCKS

    def unshelved(self) -> dict[int, bytes]:
        return {number: self._data[number] for number in sorted(self._unshelved)}

    def shelved(self, number: int, data: bytes) -> bool:
        """Takes word that a block is stored elsewhere. Returns whether it is still needed."""
        if number in self._missing:
            self._missing.remove(number)
            self._data[number] = data
        self._unshelved.discard(number)
        return number in self._data

    def decode(self) -> S | None:
        """Migrations see the state as if there were no blocks."""
        if self._rest is None:
            return None
        stored, blocks = _unpacked(self._rest), {n: _unpacked(data) for n, data in self._data.items()}
        addresses = {path: _expanded(runs) for path, runs in self._runs.items()}
        for path, places in addresses.items():
            *parents, name = path.split(".")
            parent = stored["value"]
            for field in parents:
                parent = parent[field]
            loose = iter(_items(parent[name]))
            items = [
                next(loose) if at == _LOOSE else blocks[at // BLOCK_ITEMS][at % BLOCK_ITEMS]
                for at in places.tolist()
            ]
            parent[name] = items[0] if parent[name] is None else type(parent[name])(items)
        state = self._format.decode(stored)
        if self._version == VERSION:  # else the blocks are of an old form, and all is sealed again
            self._known = {path: (_field(state, path), places) for path, places in addresses.items()}
        return state

    def encode(self, state: S) -> list[int]:
        """Takes the state as it is now. Returns the blocks that it no longer needs."""
        known = {}
        for path in self._format.sealed:
            field = _field(state, path)
            items, places = _items(field), self._addresses(path, field)
            loose, many = np.flatnonzero(places == _LOOSE).tolist(), isinstance(field, tuple | Mapping)
            size = BLOCK_ITEMS if many else 1
            for start in range(0, len(loose) - size + 1, size):
                block = loose[start : start + size]
                places[block] = self._seal([items[at] for at in block])
            if len(left := loose[len(loose) // size * size :]) < len(items):
                known[path], rest = (field, places), [items[at] for at in left]
                state = _with(state, path, type(field)(rest) if many else None)
        self._rest, self._version = _packed(self._format.encode(state), 0), VERSION
        self._known, self._runs = known, {path: _runs(places) for path, (_, places) in known.items()}
        needed = _numbers(places for _, places in known.values())
        released = sorted(self._data.keys() - needed)
        self._data = {number: data for number, data in self._data.items() if number in needed}
        self._unshelved &= needed
        return released

    def shrink(self) -> None:
        """Lets go of the last state's objects, and compresses the rest. `decode` gives the state again."""
        if self._rest:
            self._rest, self._known = zlib.compress(zlib.decompress(self._rest), 1), {}

    def snapshot(self, alone: bool = False) -> Plain:
        """One that is to stand `alone` holds the shelved blocks too."""
        blocks = dict(self._data) if alone else self.unshelved()
        stored = {"rest": self._rest, "runs": self._runs, "count": self._count, "blocks": blocks}
        return {"version": self._version, **stored}

    def _addresses(self, path: str, field: Any) -> _Addresses:
        before, places = self._known.get(path, (None, np.zeros(0, np.int64)))
        if before is field:
            return places
        where = dict(zip(_identities(before), places.tolist(), strict=True))
        return np.fromiter(map(where.get, _identities(field), repeat(_LOOSE)), np.int64)

    def _seal(self, items: list[Any]) -> _Addresses:
        number, self._count = self._count, self._count + 1
        self._data[number] = _packed(plain(items), 1)
        self._unshelved.add(number)
        return number * BLOCK_ITEMS + np.arange(len(items))


def _packed(data: Any, level: int) -> bytes:
    return zlib.compress(pickle.dumps(data), level)


def _unpacked(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))


def _field(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = None if value is None else getattr(value, name)
    return value


def _with(value: Any, path: str, field: Any) -> Any:
    name, _, deeper = path.partition(".")
    return replace(value, **{name: _with(getattr(value, name), deeper, field) if deeper else field})


def _items(field: Any) -> Sequence[Any]:
    if isinstance(field, Mapping):
        return list(field.items())
    return field if isinstance(field, tuple | list) else () if field is None else (field,)


def _identities(field: Any) -> Iterable[Hashable]:
    if isinstance(field, Mapping):
        return zip(field, map(id, field.values()), strict=True)
    return map(id, _items(field))


def _runs(places: _Addresses) -> _Runs:
    onward = np.where(places == _LOOSE, _LOOSE, places + 1)
    starts = np.flatnonzero(np.append(True, places[1:] != onward[:-1]))
    return list(zip(places[starts].tolist(), np.diff(starts, append=len(places)).tolist(), strict=True))


def _expanded(runs: _Runs) -> _Addresses:
    return np.concatenate([first + np.arange(count) * (first != _LOOSE) for first, count in runs])


def _numbers(addresses: Iterable[_Addresses]) -> set[int]:
    return {n for places in addresses for n in np.unique(places[places != _LOOSE] // BLOCK_ITEMS).tolist()}
