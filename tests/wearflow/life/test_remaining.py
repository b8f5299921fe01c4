import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.hmm.interface import Estimate
from wearflow.life.remaining import remaining_cuts
from wearflow.records.outlook import Outlook

OUTLOOK = Outlook(life_cuts=300, limit_um=200, ahead_cuts=(0, 100, 150), growth_um=(0, 50, 100))
WEAR = Estimate(100.0, 90.0, 110.0)


@pytest.mark.parametrize(("limit_um", "cuts"), [(125, 50), (175, 125), (300, 250)])
def test_the_outlook_is_followed_and_extended(limit_um, cuts):
    expected, low, high = remaining_cuts(OUTLOOK, 10, WEAR, limit_um)
    assert 0 < low < expected == pytest.approx(cuts)
    assert expected < high


def test_a_vaguer_wear_gives_a_wider_interval():
    _, low, high = remaining_cuts(OUTLOOK, 10, WEAR, 150)
    _, vague_low, vague_high = remaining_cuts(OUTLOOK, 10, Estimate(100.0, 50.0, 150.0), 150)
    assert 0 == vague_low < low < high < vague_high


def test_nothing_is_left_at_the_limit():
    assert remaining_cuts(OUTLOOK, 10, WEAR, 100) == remaining_cuts(None, 0, WEAR, 50) == (0, 0, 0)


def test_without_an_outlook_the_tools_own_rate_counts():
    assert remaining_cuts(None, 50, WEAR, 300)[0] == pytest.approx(100)
    assert remaining_cuts(None, 0, WEAR, 300) is None


UM = st.floats(0, 5000)


@given(st.none() | st.lists(st.floats(0, 100), min_size=1, max_size=9), UM, UM, UM, st.floats(1, 1e5))
def test_any_outlook_gives_finite_ordered_cuts(rises_um, wear_um, below_um, above_um, limit_um):
    outlook = rises_um and Outlook(
        life_cuts=50,
        limit_um=200,
        ahead_cuts=tuple(range(len(rises_um) + 1)),
        growth_um=(0, *itertools.accumulate(rises_um)),
    )
    wear = Estimate(wear_um, max(wear_um - below_um, 0), wear_um + above_um)
    expected, low, high = remaining_cuts(outlook, 7, wear, limit_um)
    assert 0 <= low <= expected <= high < math.inf
