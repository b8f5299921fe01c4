"""Sealed blocks of a key's history, kept in Bytewax's own state under keys of their own.

Bytewax writes all of a key's state whenever the key has had an input. So a long history is stored apart
from the step that uses it, on shelves that are written only when a block is put there or taken away:

    inputs ──▶ courier ──▶ shelves ──▶ the step
                  ▲                       │
                  └─────── mailbox ───────┘

A flow has no loops, so the step hands its blocks back through a mailbox in memory. Its courier has the same
key, and so the same worker. Nothing depends on the mailbox: the step keeps a block in its own snapshots
until the shelf says that it has it, which it says in the epoch in which it stores it. After a restart, a
key's first input has the courier call its blocks back, and they reach the step in that input's epoch.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import bytewax.operators as op
from bytewax.dataflow import Stream, operator
from bytewax.operators import KeyedStream, StatefulBatchLogic
from bytewax.outputs import DynamicSink, StatelessSinkPartition

from wearflow.storage.codec import Format
from wearflow.storage.migrations import Plain

_SHELF_BLOCKS = 16
_SHELVES = 32
"""A key's blocks go round so many, since Bytewax keeps a row for each key that it has ever seen."""

SHELF = Format("shelf", dict[int, bytes])
COURIER = Format("courier", int)


class Block(NamedTuple):
    """One that is to be shelved, or is."""

    key: str
    number: int
    data: bytes


class _Release(NamedTuple):
    number: int


class _Recall(NamedTuple):
    key: str


_Order = Block | _Release | _Recall


class Mailbox(DynamicSink[Any], StatelessSinkPartition[Any]):
    """From one step to its couriers, within one process.

    It is a sink only to learn when the flow starts. What an earlier run left may be ahead of the snapshot.
    """

    def __init__(self) -> None:
        self.sealed: dict[str, dict[int, bytes]] = {}
        self.released: dict[str, tuple[int, ...]] = {}
        """Any key's courier takes these, as a retired tool has no more inputs."""

    def release(self, key: str, numbers: list[int]) -> None:
        if key and numbers:  # state of version 1 has no key, and no shelf, until its first input
            self.released[key] = (*self.released.get(key, ()), *numbers)

    def build(self, step_id: str, worker_index: int, worker_count: int) -> "Mailbox":
        self.sealed.clear()
        self.released.clear()
        return self

    def write_batch(self, items: list[Any]) -> None:
        """It has no use for them."""


@dataclass
class _Courier(StatefulBatchLogic[str, tuple[str, _Order], Plain]):
    """Woken with its key at each batch of inputs. It knows how many shelves the key has used."""

    mailbox: Mailbox
    shelves: int
    recalled: bool = False

    def on_batch(self, values: list[str]) -> tuple[list[tuple[str, _Order]], bool]:
        key, orders = values[0], list[tuple[str, _Order]]()
        if not self.recalled:
            orders += [(f"{shelf} {key}", _Recall(key)) for shelf in range(self.shelves)]
            self.recalled = True
        for number, data in self.mailbox.sealed.pop(key, {}).items():
            orders.append((f"{_shelf(number)} {key}", Block(key, number, data)))
            self.shelves = max(self.shelves, _shelf(number) + 1)
        with suppress(KeyError):  # another worker's courier may take the last
            while self.mailbox.released:
                owner, numbers = self.mailbox.released.popitem()
                orders += [(f"{_shelf(number)} {owner}", _Release(number)) for number in numbers]
        return orders, self.RETAIN if self.shelves else self.DISCARD

    def snapshot(self) -> Plain:
        return COURIER.encode(self.shelves)


def _shelf(number: int) -> int:
    return number // _SHELF_BLOCKS % _SHELVES


class _Shelf(StatefulBatchLogic[_Order, Block, Plain]):
    def __init__(self, stored: Plain | None) -> None:
        self._blocks = SHELF.decode(stored) if stored else {}

    def on_batch(self, values: list[_Order]) -> tuple[list[Block], bool]:
        shelved: list[Block] = []
        for order in values:
            if isinstance(order, Block):
                self._blocks[order.number] = order.data
                shelved.append(order)
            elif isinstance(order, _Release):
                self._blocks.pop(order.number, None)
            else:
                shelved += [Block(order.key, *block) for block in self._blocks.items()]
        return shelved, self.RETAIN if self._blocks else self.DISCARD

    def snapshot(self) -> Plain:
        return SHELF.encode(self._blocks)


def _courier(mailbox: Mailbox, stored: Plain | None) -> _Courier:
    return _Courier(mailbox, COURIER.decode(stored) if stored else 0)


@operator
def shelve(step_id: str, inputs: KeyedStream[Any], mailbox: Mailbox) -> Stream[tuple[str, Block]]:
    """The blocks that are on a shelf, for the step that takes `inputs`."""
    keys = op.flat_map_batch("keys", inputs, lambda batch: [(key, key) for key in dict(batch)])
    orders = op.key_rm("orders", op.stateful_batch("courier", keys, partial(_courier, mailbox)))
    shelved = op.stateful_batch("shelf", orders, _Shelf)
    op.output("mailbox", shelved, mailbox)
    return op.map("rekey", shelved, lambda item: (item[1].key, item[1]))
