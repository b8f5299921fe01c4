import random
from dataclasses import dataclass

from wearflow.storage import blocks
from wearflow.storage.blocks import BlockFormat
from wearflow.storage.codec import Format
from wearflow.storage.ledger import Entry, Ledger, LedgerState


@dataclass(frozen=True)
class Sum:
    ledger: LedgerState[int, int]


FORMAT = Format("tool_filter", Sum)


def add(total, entry):
    return (total or 0) + entry.data, None


def test_a_snapshot_is_the_state_whatever_came_late_was_replaced_or_left(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 7)
    rng, ledger, stored_as = random.Random(0), Ledger(horizon=60), BlockFormat(FORMAT)
    for n in range(700):
        ledger.add(Entry(10 * n - rng.choice([0, 0, 0, 205]) + 500, 0, str(n), n))
        if n % 31 == 30:
            ledger.add(Entry(ledger.find(str(n - 20)).time_us, 0, str(n - 20), -1, revision=2))
        ledger.settle(add)
        if rng.random() < 0.2:
            assert BlockFormat(FORMAT).decode(stored_as.encode(Sum(ledger.state))) == Sum(ledger.state)


def test_old_entries_are_not_encoded_again():
    ledger, stored_as, snapshots = Ledger(), BlockFormat(FORMAT), []
    for n in range(420):
        ledger.add(Entry(n, 0, str(n), n))
        ledger.settle(add)
        if n in (310, 419):
            snapshots.append(stored_as.encode(Sum(ledger.state)))
    assert [len(s["value"]["ledger"]["entries"]) for s in snapshots] == [11, 20]
    assert [a is b for a, b in zip(*(s["blocks"] for s in snapshots), strict=False)] == [True] * 3
