import pickle
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.records.condition import SignalHealth
from wearflow.storage.codec import Format
from wearflow.storage.ledger import Base, Entry, LedgerState


@dataclass(frozen=True)
class Inner:
    names: tuple[str, ...]
    values: NDArray[np.float64] | None
    health: SignalHealth | None
    by_name: Mapping[str, tuple[float, ...]]


FORMAT = Format("tool_filter", LedgerState[Inner, Inner])


def ledger():
    inner = Inner(("a", "b"), np.arange(3.0), SignalHealth(load_growth=0.5), {"a": (1.0, 2.0)})
    entries = (Entry(1, 0, "x", inner), Entry(2, 0, "y", Inner(inner.names, None, None, {})))
    return LedgerState(Base(inner), inner, 2, entries, ())


def test_a_value_comes_back_whole_through_data_that_names_no_class_of_ours():
    pickled = pickle.dumps(FORMAT.encode(ledger()))
    assert b"wearflow" not in pickled and b"test_codec" not in pickled
    back = FORMAT.decode(pickle.loads(pickled))
    assert repr(back) == repr(ledger())
    assert back.entries[0].data.names is back.entries[1].data.names


def test_a_snapshot_does_not_change_with_its_value():
    value = ledger()
    stored = FORMAT.encode(value)
    value.head.values[:] = 9
    assert FORMAT.decode(stored).head.values.tolist() == [0, 1, 2]


def test_a_later_version_is_refused_by_name():
    with pytest.raises(InputError, match=r"tool filter has format version 99.*upgrade"):
        FORMAT.decode({"version": 99})
