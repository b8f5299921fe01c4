import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow.life.test_export import measured
from tests.wearflow.life.test_keeper import at, event, photo, unmodelled
from wearflow.learning import store as module
from wearflow.learning.store import MOST_WHOLE_CUTS, Store, is_kept
from wearflow.learning.tools import histories, summaries
from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import LifeRules

RULES = LifeRules()


def cuts(numbers, tool="t", later=0, **fields):
    return [
        measured(unmodelled(n, tool_type="a", **fields), tool=tool, cut_id=f"{tool}{n}", time=at(later + n))
        for n in numbers
    ]


def seen(store):
    found = histories(store, summaries(store, "a", RULES), RULES)
    return {
        one.tool: (
            one.cuts.tolist(),
            one.features[:, 0].tolist(),
            one.reading_cuts.tolist(),
            one.worst_um.tolist(),
        )
        for one in found
    }


@given(st.integers(1, 10**6), st.integers(1, 10**6), st.integers(0, 10**6))
def test_a_cut_that_was_thinned_out_is_never_wanted_later(number, more, more_again):
    assert is_kept(number, number + more) or not is_kept(number, number + more + more_again)


@pytest.mark.parametrize("last", [500, 501, 1000, 4001, 100_000])
def test_a_life_of_any_length_keeps_a_few_hundred_cuts_with_its_first_and_last(last):
    kept = [number for number in range(1, last + 1) if is_kept(number, last)]
    assert MOST_WHOLE_CUTS / 2 < len(kept) < MOST_WHOLE_CUTS + 70
    assert (kept[:60], kept[-1]) == (list(range(1, 61)), last)


@pytest.mark.parametrize("seed", range(3))
def test_moved_cuts_photos_and_undone_readings_end_alike_in_any_order_with_repeats_and_restarts(
    seed, tmp_path
):
    stamped = cuts(range(1, 9))
    withdrawn = [
        cut.model_copy(update={"withdrawn": True, "revision": 20, "features": {}}) for cut in stamped[5:]
    ]
    moved = [
        cut.model_copy(update={"tool": "u", "cut": cut.cut - 5, "withdrawn": False}) for cut in withdrawn
    ]
    mounting = ToolEvent(kind="mounted", tool="u", machine="m", replaces="t", time=at(5.5), entered=at(9))
    slip = event("reading", 2.5, vb_um=30)
    inputs = [
        *(*stamped, *withdrawn, *moved, mounting, slip, event("undo", 9, entry=slip.id)),
        event("retired", 21),
        *(event("reading", 20, cut=5, vb_um=90), photo(7.5, 1, machine="m", vb_max_um=25)),
    ] * 2
    random.Random(seed).shuffle(inputs)
    for n, item in enumerate([*inputs, stamped[-1]]):
        store = Store(tmp_path / "store")
        assert store.position == (str(n - 1) if n else None)
        store.take([item], str(n))
        found = seen(store)
        store.close()
    assert found == {
        "t": ([1, 2, 3, 4, 5], [101, 102, 103, 104, 105], [5], [90]),
        "u": ([1, 2], [106, 107], [2], [25]),
    }


def test_a_reading_far_below_the_estimate_of_the_model_in_use_is_learned_from():
    store = Store()
    wrong = {"wear_um": 300.0, "wear_low_um": 290.0, "wear_high_um": 310.0}
    store.take([*(cut.model_copy(update=wrong) for cut in cuts([1, 2])), event("reading", 2.5, vb_um=40)])
    assert seen(store)["t"][3] == [40]


def test_only_what_can_change_a_type_gives_it_a_turn():
    store = Store()
    assert store.take([event("reading", 2.5, vb_um=40)]) == set()
    assert store.take(cuts([1, 2])) == {"a"}
    assert store.take([*cuts([1, 2, 3, 4]), event("mounted", 3.5, machine="m")]) == set()
    assert store.take([event("mounted", 5, machine="m", tool_type="b", entered=at(5))]) == {"a", "b"}


def test_thinning_bounds_the_store_and_changes_nothing_that_is_learned(monkeypatch):
    monkeypatch.setattr(module, "MOVABLE_CUTS", 100)
    store = Store()
    store.take(
        [*cuts(range(1, 2101), cutting_s=6.0), event("reading", 3000, vb_um=90), event("retired", 3001)]
    )
    before = seen(store)
    store.thin()
    assert store._column("SELECT count(*) FROM measured")[0] < 420 and seen(store) == before
    assert summaries(store, "a", RULES)[0].retirement.minutes == pytest.approx(210)


def test_old_tools_lose_their_cuts_and_are_then_forgotten_but_not_those_that_are_trained_on(monkeypatch):
    monkeypatch.setattr(module, "MOST_WAITING_CUTS", 10)
    store = Store()
    for n in range(8):
        retirement = ToolEvent(kind="retired", tool=f"t{n}", time=at(10 * n + 6))
        store.take([*cuts(range(1, 6), f"t{n}", 10 * n), retirement])
    summaries(store, "a", RULES)
    store.hold("a", ["t0"])
    monkeypatch.setattr(module, "MOST_TOOLS", 4)
    store.forget_oldest()
    assert store._column("SELECT DISTINCT tool FROM cuts ORDER BY tool") == ["t0", "t6", "t7"]
    store.take([ToolEvent(kind="retired", tool="t4", time=at(46.1), entered=at(99), reason="scheduled")])
    assert [
        (one.name, one.closed, one.retirement.cuts, one.retirement.reason)
        for one in summaries(store, "a", RULES)
    ] == [
        ("t7", False, 5, None),
        ("t6", False, 5, None),
        ("t5", True, 5, None),
        ("t4", True, 5, "scheduled"),
        ("t0", False, 5, None),
    ]


def test_a_fit_takes_fewer_tools_where_they_are_large_but_always_enough(monkeypatch):
    store = Store()
    for n in range(7):
        store.take(
            [
                *cuts(range(1, 6), f"t{n}", 10 * n),
                ToolEvent(kind="retired", tool=f"t{n}", time=at(10 * n + 6)),
            ]
        )
    for most_values, tools in ((25, ["t2", "t3", "t4", "t5", "t6"]), (1, ["t3", "t4", "t5", "t6"])):
        monkeypatch.setattr("wearflow.learning.tools._MOST_VALUES", most_values)
        assert list(seen(store)) == tools
