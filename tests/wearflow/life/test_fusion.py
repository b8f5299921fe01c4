import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.hmm.interface import Estimate
from wearflow.life.fusion import (
    Belief,
    after_class,
    after_cut,
    after_first_reading,
    after_measurement,
    current,
    photo_error_um,
    rate,
)
from wearflow.storage.codec import Format

FILTER = Estimate(100.0, 70.0, 130.0)
AT_100 = after_cut(None, 100, FILTER, 300)


def wear(belief):
    return current(belief).wear_um


def width(belief):
    return current(belief).wear_high_um - current(belief).wear_low_um


def test_without_evidence_the_filter_is_passed_on():
    odd = Estimate(0.1 + 0.2, 0.0, 7.0, saturated=True, out_of_range=True)
    assert current(after_cut(AT_100, 101, odd, 300)) == odd
    assert current(None) is current(after_cut(None, 5, None, None)) is None
    corrected = current(after_measurement(after_cut(None, 1, odd, 300), 2, 1))
    assert (corrected.saturated, corrected.out_of_range) == (True, True)


@pytest.mark.parametrize("readings", [[(120, 3)], [(120, 30)], [(120, 10), (105, 5)], [(105, 5), (120, 10)]])
def test_readings_at_one_cut_are_weighted_by_their_precision(readings):
    belief = AT_100
    for reading in readings:
        belief = after_measurement(belief, *reading)
    evidence = [(100, 30 / 1.645), *readings]
    precision = sum(sigma**-2 for _, sigma in evidence)
    assert wear(belief) == pytest.approx(sum(x / sigma**2 for x, sigma in evidence) / precision)
    assert width(belief) == pytest.approx(2 * 1.645 / math.sqrt(precision))


def test_a_correction_carries_on_while_the_interval_regrows():
    read = after_measurement(AT_100, 130, 3)
    soon, late = (after_cut(read, cut, FILTER, 300) for cut in (110, 250))
    assert 130 > wear(read) > wear(soon) > wear(late) > 115
    assert width(read) < width(soon) < width(late) < 60


def test_a_widened_filter_widens_the_interval_and_keeps_the_estimate():
    read = after_measurement(AT_100, 130, 3)
    calm, blind = (after_cut(read, 101, e, 300) for e in (FILTER, replace(FILTER, wear_high_um=300)))
    assert wear(blind) == wear(calm)
    assert width(blind) > 2 * width(calm)


def test_chipping_is_believed_and_lasts_and_a_typo_can_be_undone():
    chipped = after_measurement(AT_100, 400, 20)
    assert wear(chipped) == pytest.approx(400, abs=3)
    assert wear(after_cut(chipped, 300, FILTER, 300)) == pytest.approx(400, abs=3)
    for typo_um in (11, 1100):
        undone = after_measurement(after_measurement(AT_100, typo_um, 5), 110, 5)
        assert wear(after_cut(undone, 130, FILTER, 300)) == pytest.approx(110, abs=4)


def test_a_reading_before_the_first_cut_counts_for_a_used_tool_only():
    first = Estimate(40.0, 25.0, 55.0)
    new, used = (after_measurement(None, vb_um, 5) for vb_um in (0, 150))
    assert (wear(new), wear(used)) == (0, 150)
    assert current(after_cut(new, 1, first, 300)) == first
    assert wear(after_cut(used, 1, first, 300)) == pytest.approx(150, abs=2)


def test_without_a_filter_measurements_set_the_wear_and_cuts_carry_it_on():
    assert wear(after_measurement(after_measurement(None, 200, 5), 80, 20)) == 80
    read = after_measurement(after_cut(None, 100, None, None), 100, 5)
    later = after_cut(read, 110, None, None)
    assert wear(later) == pytest.approx(110, abs=1)
    assert width(later) > 2 * width(read)
    assert 80 < wear(after_cut(read, 110, Estimate(60.0, 30.0, 90.0), 300)) < 110


def test_a_gap_in_the_filter_keeps_the_correction():
    read = after_measurement(AT_100, 130, 3)
    gap = after_cut(read, 101, None, None)
    assert wear(gap) == pytest.approx(wear(read), abs=2)
    assert wear(after_cut(gap, 102, FILTER, 300)) == pytest.approx(wear(read), abs=2)


def test_a_class_is_weak_evidence_and_makes_no_number():
    assert after_class(None, [0, 0, 1], 200) is None
    assert current(after_class(after_cut(None, 9, None, None), [0, 0, 1], 200)) is None
    assert 100 < wear(after_class(AT_100, [0, 0.1, 0.9], 200)) < 115
    assert 90 < wear(after_class(AT_100, [1, 0, 0], 160)) < 100
    assert after_class(AT_100, [1, 0, 0], 80) == AT_100  # far below
    assert after_class(AT_100, [0, 1, 0], 150) == after_class(AT_100, [0.25] * 4, 300) == AT_100
    assert 100 < wear(after_class(after_measurement(None, 100, 10), [0, 1], 200)) < 110


def test_a_photo_is_as_good_as_its_pixels():
    assert 25 < photo_error_um(400, 2.4) < 30
    assert 0 < photo_error_um(15, 0.2) < 2


def test_a_correction_changes_the_rate_unless_the_wear_was_there_before():
    assert rate(AT_100) == rate(None) == 1
    assert rate(after_measurement(AT_100, 75, 3)) == 1 < rate(after_measurement(AT_100, 140, 3)) < 1.4
    assert rate(after_measurement(AT_100, 900, 3)) == 2
    assert rate(after_first_reading(AT_100, 220, 3)) == pytest.approx(1, abs=0.02)


UM = st.floats(0, 5000)
FILTERS = st.none() | st.builds(lambda w, a, b: Estimate(w, max(w - a, 0), w + b), UM, UM, UM)
STEPS = st.one_of(
    st.tuples(st.just(after_cut), st.integers(0, 10**6), FILTERS, st.none() | st.floats(1, 1e5)),
    st.tuples(st.just(after_measurement), UM, st.floats(0, 500)),
    st.tuples(st.just(after_class), st.sampled_from([(1, 0), (0.1, 0.2, 0.7), (1,)]), st.floats(1, 1000)),
)


@given(st.lists(STEPS, max_size=25))
def test_any_history_gives_plain_data_and_ordered_bounds(steps):
    belief = None
    for step, *arguments in steps:
        belief = step(belief, *arguments)
        stored = Format("tool_record", Belief)
        assert belief is None or stored.decode(stored.encode(belief)) == belief
        assert 1 <= rate(belief) <= 2
        if now := current(belief):
            assert 0 <= now.wear_low_um <= now.wear_um <= now.wear_high_um < math.inf
