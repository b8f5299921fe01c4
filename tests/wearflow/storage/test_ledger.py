import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.storage.ledger import Entry, Ledger, in_order


def fold(state, entry):
    state = (*(state or ()), entry.data)
    return state, state


@given(st.data(), st.integers(1, 8))
def test_whatever_the_order_a_withdrawn_entry_leaves_no_trace(data, count):
    gone = data.draw(st.sets(st.integers(0, count - 1)))
    inputs = [Entry(n, 0, str(n), n) for n in range(count)]
    inputs += [
        Entry(data.draw(st.integers(0, 20)), 0, str(n), None, revision=2, withdrawn=True) for n in gone
    ]
    ledger, latest, last_weight = Ledger(), {}, None
    for entry in data.draw(st.permutations(inputs * 2)):
        ledger.add(entry)
        ledger = Ledger(ledger.state)
        for step in ledger.settle(fold):
            latest[step.entry.id] = step.result
            last_weight = last_weight if step.entry.withdrawn else step.weight
    standing = tuple(n for n in range(count) if n not in gone)
    assert (ledger.head or ()) == standing
    assert latest == {str(n): None if n in gone else standing[: standing.index(n) + 1] for n in range(count)}
    assert not standing or last_weight == count + len(gone)


def test_checkpoints_save_folds_and_change_no_result(monkeypatch):
    monkeypatch.setattr("wearflow.storage.ledger._TRIM", 5)
    rng, folds, ledger = random.Random(0), [], Ledger(horizon=40)

    def chain(state, entry):
        folds.append(entry.id)
        state = hash((state or 0, entry.data))
        return state, state

    steps = 0
    for n in range(300):
        ledger.add(Entry(10 * n + 100 - rng.choice([0, 0, 0, 35]), 0, str(n), n))
        if n % 17 == 16:
            ledger.add(replace(ledger.find(str(n - 3)), revision=2, withdrawn=True))
        expected = (restarted := Ledger(ledger.state, horizon=40)).settle(chain)
        folds.clear()
        assert ledger.settle(chain) == expected
        assert ledger.state == restarted.state
        steps += len(folds)
    assert steps < 3 * 300


@pytest.mark.parametrize("seed", range(40))
def test_entries_that_come_nearly_in_order_are_placed_as_if_all_were_sorted_at_once(seed):
    rng, ledger, entries, cut = random.Random(seed), Ledger(), [], 0
    for n in range(1, 60):
        time_us = max(10 * n + rng.choice([0] * 8 + [-25, 25, -1_000]), 0)
        kind = rng.choice(["cut", "cut", "follows", "follows", "other"])
        cut += (kind == "cut") * rng.choice([1, 1, 1, 0, 2])
        named = {"cut": {"cut": cut}, "follows": {"follows": max(cut + rng.choice([0, 0, 0, 1, 3, -1]), 1)}}
        entries.append(Entry(time_us, 0, f"{n} ", None, **named.get(kind, {})))
        ledger.add(entries[-1])
        if rng.random() < 0.7:
            ledger.settle(fold)
            assert ledger.entries == in_order(entries)


def test_inputs_in_order_are_sorted_without_the_history_even_where_they_follow_a_cut(monkeypatch):
    ledger, sizes = Ledger(), []
    monkeypatch.setattr(
        "wearflow.storage.ledger.in_order", lambda new, *more: sizes.append(len(new)) or in_order(new, *more)
    )
    for n in range(1, 30):
        for entry in (Entry(2 * n, 0, f"c{n}", None, cut=n), Entry(2 * n + 1, 0, f"r{n}", None, follows=n)):
            ledger.add(entry)
            ledger.settle(fold)
    assert set(sizes) == {1}
