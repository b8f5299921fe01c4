"""Snapshots of a long ledger, at the cost of its new entries alone.

Entries never change, so each run of them is encoded and compressed once. A block is plain data, pickled as
Bytewax pickles the snapshot around it.
"""

import pickle
import zlib
from dataclasses import replace
from typing import Any, Generic, TypeVar

from wearflow.storage.codec import Format
from wearflow.storage.ledger import Entry
from wearflow.storage.migrations import Plain

BLOCK_ENTRIES = 100

S = TypeVar("S")

_Run = tuple[Entry[Any], ...]


class BlockFormat(Generic[S]):
    """A `Format` for one key's state, whose `ledger` field is a `LedgerState`."""

    def __init__(self, stored_as: Format[S]) -> None:
        self._format = stored_as
        self._blocks: dict[str, tuple[_Run, bytes]] = {}
        """By the id of the first entry."""

    def encode(self, value: Any) -> Plain:
        entries, start, loose = value.ledger.entries, 0, 0
        blocks: dict[str, tuple[_Run, bytes]] = {}
        for at, entry in enumerate(entries):
            if at < start:
                continue
            known = self._blocks.get(entry.id)
            known = known if known and entries[at : at + len(known[0])] == known[0] else None
            if at > loose and (known or at - loose == BLOCK_ENTRIES):
                blocks[entries[loose].id], loose = self._block(value, entries[loose:at]), at
            if known:
                blocks[entry.id], start, loose = known, at + len(known[0]), at + len(known[0])
        self._blocks = blocks
        rest = self._format.encode(replace(value, ledger=replace(value.ledger, entries=entries[loose:])))
        return {**rest, "blocks": [packed for _, packed in blocks.values()]}

    def decode(self, stored: Plain) -> S:
        """Migrations see the state whole, as if there were no blocks."""
        if blocks := stored.get("blocks"):
            ledger = stored["value"]["ledger"]
            entries = [entry for block in blocks for entry in pickle.loads(zlib.decompress(block))]
            value = {**stored["value"], "ledger": {**ledger, "entries": [*entries, *ledger["entries"]]}}
            stored = {**stored, "value": value}
        return self._format.decode(stored)

    def _block(self, value: Any, run: _Run) -> tuple[_Run, bytes]:
        plain = self._format.encode(replace(value, ledger=replace(value.ledger, entries=run)))
        return run, zlib.compress(pickle.dumps(plain["value"]["ledger"]["entries"]), 1)
