from hypothesis import given
from hypothesis import strategies as st

from wearflow.storage.ledger import Entry, Ledger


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
