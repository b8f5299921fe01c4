from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.wearflow.force.made_up import Shop, alerts, cut_of, judged
from wearflow.force.cut import Cut
from wearflow.records.samples import MeasuredCut, Preview


def agreement(order, judgements):
    """The share of cuts that have their operation's commonest name, and how many such names there are."""
    names = {
        op: Counter(j.operation for o, j in zip(order, judgements, strict=True) if o == op) for op in order
    }
    best = [counts.most_common(1)[0] for counts in names.values()]
    return sum(count for _, count in best) / len(order), len({name for name, _ in best})


@pytest.mark.parametrize("operations", [1, 2, 3, 12, pytest.param(200, marks=pytest.mark.soak)])
@pytest.mark.parametrize("seed", [0, 1])
def test_operations_and_parts_are_found_with_no_names(operations, seed):
    parts = 5 if operations == 200 else 20
    order = list(range(operations)) * parts
    cuts = Shop(operations, seed).cuts(order)
    found = judged(cuts)
    share, names = agreement(order[2 * operations :], found[2 * operations :])
    assert share > 0.97
    assert names >= {12: 11, 200: 150}.get(operations, operations)  # some are drawn the same in all
    assert found[-1].part == pytest.approx(parts, abs=2)  # the first operation may have a double
    assert alerts(cuts, "load_growth") == []


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_restarted_parts_and_skipped_passes_change_no_name_and_add_no_part(seed, named):
    whole = list(range(8))
    order = [*whole * 4, 0, 1, *whole, 0, 1, 2, 4, 5, 6, 7, *whole, 0, 3, 4, 5, 6, 7, 0, *whole * 3]
    cuts = Shop(8, seed).cuts(order, named=named)
    found = judged(cuts)
    assert agreement(order[16:], found[16:]) == (1.0, 8)
    assert found[-1].part == 11
    assert alerts(cuts, "load_growth") == []


def test_two_operations_with_one_signal_are_told_apart_by_their_lengths_once_they_come_round():
    shop, order = Shop(3), [0, 1, 2] * 12
    shop.gains[1], shop.lengths_s = shop.gains[0], np.array([2.0, 80.0, 20.0])
    found = judged(shop.cuts(order))
    assert agreement(order[9:], found[9:]) == (1.0, 3)
    assert found[-1].part == 12


@pytest.mark.parametrize("program", [[0, 1, 0, 2], [0, 0, 0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_an_operation_that_comes_several_times_a_part_does_not_begin_a_part_each_time(program):
    cuts = Shop(3, 1).cuts(program * 30)
    found = judged(cuts)
    assert found[-1].part - found[10 * len(program) - 1].part == 20
    assert alerts(cuts, "load_growth") == []


def test_a_pass_that_differs_only_in_load_becomes_an_operation_when_it_keeps_its_place():
    shop, order = Shop(2), [0, 0, 0, 0, 1] * 8
    shop.gains[1], shop.lengths_s[1] = 2 * shop.gains[0], shop.lengths_s[0]
    found = judged(shop.cuts(order))[20:]
    assert agreement(order[20:], found) == (1.0, 2)
    assert {j.verdict for j in found} == {"usual"}


def test_lengths_that_never_repeat_make_no_operations():
    lengths_s = np.random.default_rng(0).uniform(60, 400, 80)
    found = judged([replace(c, cutting_s=s) for c, s in zip(Shop(1).cuts([0] * 80), lengths_s, strict=True)])
    assert {j.operation for j in found} == {"1"}
    assert found[-1].part == pytest.approx(80, abs=2)


def test_the_shape_along_the_cut_tells_two_operations_apart():
    def cut(number):
        size = np.linspace(0.1, 2, 60)[:: 1 if number % 2 else -1]
        preview = Preview(start_s=0, step_s=0.1, low={"Fx": (-size).tolist()}, high={"Fx": size.tolist()})
        stamp = {
            "machine": "m",
            "stream": "s",
            "tool": "t",
            "first_sample": 0,
            "time": "2026-01-01T00:00:00Z",
        }
        return Cut.of(MeasuredCut(**stamp, end_s=6, cutting_s=6, features={"Fx__std": 1.0}, preview=preview))

    assert [j.operation for j in judged(map(cut, range(6)))] == ["1", "2"] * 3


@pytest.mark.parametrize("named", [False, True])
def test_a_feed_that_jitters_keeps_its_reference_and_one_that_is_changed_gets_a_new_one(named):
    draws, cuts = np.random.default_rng(0), Shop(1).cuts([0] * 200, named=named)
    jittering = [replace(c, conditions={"feed": 600 * draws.uniform(0.9, 1.1)}) for c in cuts]
    assert Counter(j.references for j in judged(jittering)).most_common(1)[0][1] > 190
    changed = judged([replace(c, conditions={"feed": 600 if c.number <= 100 else 660}) for c in cuts])
    assert list(Counter(j.references for j in changed).values()) == [100, 100]
    assert len({j.operation for j in changed}) == (1 if named else 2)


def test_a_named_part_and_operation_are_kept():
    [judgement] = judged([cut_of(1, {"Fx__std": 1.0}, operation="N120", part=7)])
    assert (judgement.operation, judgement.part) == ("N120", 7)
