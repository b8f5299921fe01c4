import pickle
import random
from dataclasses import dataclass, field, replace

import pytest

from wearflow.errors import InputError
from wearflow.storage.blocks import Blocks
from wearflow.storage.codec import Format
from wearflow.storage.ledger import SEALED, Entry, Ledger, LedgerState


@dataclass(frozen=True)
class Seen:
    times: int


@dataclass(frozen=True)
class Sum:
    ledger: LedgerState[int, int]
    latest: dict[str, Seen] = field(default_factory=dict)


FORMAT = Format("tool_filter", Sum, (*SEALED, "latest"))


def add(total, entry):
    return (total or 0) + entry.data, None


def shelve(blocks, shelf):
    for number, data in blocks.unshelved().items():
        assert shelf.setdefault(number, data) == data and blocks.shelved(number, data)


def restarted(blocks, shelf):
    again = Blocks(FORMAT, pickle.loads(pickle.dumps(blocks.snapshot())))
    assert again.whole == (not shelf)
    assert all(again.shelved(*block) for block in shelf.items()) and again.whole
    return again


@pytest.mark.parametrize("seed", range(2))
def test_a_snapshot_and_its_shelf_are_the_state_whatever_came_late_was_replaced_or_left(seed):
    rng, ledger, blocks, shelf, latest = random.Random(seed), Ledger(horizon=60), Blocks(FORMAT), {}, {}
    for n in range(700):
        ledger.add(Entry(10 * n - rng.choice([0, 0, 0, 205]) + 500, 0, str(n), n))
        if n % 31 == 30:
            ledger.add(Entry(ledger.find(str(n - 20)).time_us, 0, str(n - 20), -1, revision=2))
        ledger.settle(add)
        name = str(rng.randrange(40))
        latest = {**{k: seen for k, seen in latest.items() if k != name}, name: Seen(n)}
        if rng.random() < 0.8:
            continue
        for number in blocks.encode(state := Sum(ledger.state, latest)):
            shelf.pop(number, None)
        read = (again := restarted(blocks, shelf)).decode()
        assert (read, list(read.latest)) == (state, list(latest))
        assert Blocks(FORMAT, blocks.snapshot(alone=True)).decode() == state
        if rng.random() < 0.2:
            blocks, ledger, latest = again, Ledger(read.ledger, horizon=60), read.latest
        if rng.random() < 0.7:
            shelve(blocks, shelf)
    assert 0 < len(shelf) < 40


def sealed(count):
    ledger, blocks, shelf = Ledger(), Blocks(FORMAT), {}
    for n in range(count):
        ledger.add(Entry(2 * n, 0, str(n), n))
    ledger.settle(add)
    blocks.encode(Sum(ledger.state))
    shelve(blocks, shelf)
    return ledger, blocks, shelf


def test_a_snapshot_of_a_long_history_is_as_small_as_that_of_a_short_one():
    short, long = (len(pickle.dumps(sealed(count)[1].snapshot())) for count in (16 + 5, 4_000 + 5))
    assert long < short + 50 < 1_000


def test_neither_a_restart_nor_a_late_entry_has_anything_sealed_again():
    _, blocks, shelf = sealed(100)
    ledger = Ledger((blocks := restarted(blocks, shelf)).decode().ledger)
    ledger.add(Entry(41, 0, "late", 7))
    ledger.settle(add)
    assert (blocks.encode(Sum(ledger.state)), blocks.unshelved()) == ([], {})


def test_blocks_that_are_no_longer_needed_are_given_up():
    ledger, blocks, shelf = sealed(100)
    assert blocks.encode(Sum(replace(ledger.state, entries=ledger.state.entries[40:]))) == [0, 1]
    assert [blocks.shelved(number, shelf[number]) for number in (1, 2)] == [False, True]


def test_a_newer_snapshot_is_refused_before_any_input():
    with pytest.raises(InputError, match="upgrade wearflow"):
        Blocks(FORMAT, {**sealed(1)[1].snapshot(), "version": 99})
