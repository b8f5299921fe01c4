"""Wear does not fall: low measurements, blank photos, slipped decimal points and tools of unknown age."""

import pytest

from tests.wearflow.life.test_keeper import classed, cut, event, final, photo, run, unmodelled

WORN = [cut(n) for n in range(1, 116)]  # 230 µm, against a limit of 200
LOW = event("reading", 115.5, vb_um=23)


def shot(minute, inspection, vb_um, edge=1, **fields):
    return photo(minute, edge, inspection, vb_max_um=vb_um, pixel_size_um=2, **fields)


@pytest.mark.parametrize("low", [LOW, event("reading", 115.5, vb_um=123), shot(115.5, "a", 30)])
def test_a_measurement_far_below_the_estimate_is_held_with_a_note(low):
    record = final([*WORN, low, cut(116)])
    assert (record.state, record.wear_um, record.held) == ("worn_out", 232, low.id)
    assert "and the estimate of 230 µm disagree" in record.notes[0]


def test_it_is_held_with_no_model_too():
    record = final([unmodelled(1), event("reading", 2, vb_um=230), event("reading", 3, vb_um=23)])
    assert (record.state, record.wear_um, record.measured_um) == ("worn_out", 230, 23)


def test_an_ordinary_correction_downwards_is_not_held():
    record = final([*WORN, event("reading", 115.5, vb_um=175)])
    assert (record.held, record.wear_um) == (None, pytest.approx(179, abs=2))


@pytest.mark.parametrize(
    "second",
    [event("reading", 120.5, vb_um=35), shot(120.5, "a", 33), event("confirm", 120.5, entry=LOW.id)],
    ids=["reading", "photo", "person"],
)
def test_a_second_that_agrees_or_a_person_bears_it_out(second):
    record = final([*map(cut, range(1, 121)), LOW, second])
    assert (record.state, record.held, record.open_alerts, record.notes) == ("ok", None, (), ())
    assert record.wear_um == pytest.approx(34, abs=3)


def test_a_second_that_differs_does_not():
    other = event("reading", 115.6, vb_um=110)
    record = final([*WORN, LOW, other, event("confirm", 115.7, entry=LOW.id)])
    assert (record.state, record.wear_um, record.held) == ("worn_out", 230, other.id)
    right = final([*WORN, LOW, event("reading", 115.6, vb_um=232)])
    assert (right.state, right.held, right.notes) == ("worn_out", None, ())


def test_two_edges_of_one_inspection_are_no_second_opinion():
    edges = [shot(115.5, "a", 30), shot(116.5, "a", 32, edge=2)]
    assert final([*WORN, *edges]).state == final([*WORN, cut(116), *edges]).state == "worn_out"
    assert final([*WORN, *edges, shot(116.6, "a", 225, edge=3)]).held is None


@pytest.mark.parametrize("vb_um", [0, 2])
def test_photos_that_find_nothing_on_a_used_tool_are_a_problem_however_many(vb_um):
    record = final([*WORN, *(shot(116 + n, f"i{n}", vb_um, **classed("low")) for n in range(3))])
    assert (record.state, record.wear_um, record.measured_um, record.held) == ("worn_out", 230, None, None)
    assert "no wear was found" in record.notes[0]
    assert final([unmodelled(1), shot(2, "a", vb_um)]).state == "unknown"
    assert final([event("mounted", 0), shot(1, "a", vb_um)]).wear_um == vb_um


def test_no_run_of_low_classes_turns_a_worn_tool_green():
    assert final([*WORN, *(photo(116 + n, 1, f"i{n}", **classed("low")) for n in range(20))]).wear_um == 230


def test_a_photo_counts_by_its_own_error():
    sharp, rough = (final([cut(50), shot(51, "a", 130, vb_error_um=um)]).wear_um for um in (2, 60))
    assert (sharp, rough) == (pytest.approx(129.5, abs=0.5), pytest.approx(101.8, abs=0.5))


@pytest.mark.parametrize("make", [cut, unmodelled])
@pytest.mark.parametrize("named", [None, 70])
def test_the_right_reading_mends_a_slipped_decimal_point(make, named):
    cuts, right = [make(n) for n in range(1, 71)], event("reading", 70.7, vb_um=142)
    slipped = [*cuts, event("reading", 70.5, vb_um=1420, cut=named)]
    assert final(slipped).state == "worn_out"
    mended = final([*slipped, right])
    assert (mended.state, mended.open_alerts, mended.wear_um) == ("ok", (), final([*cuts, right]).wear_um)
    assert "1420 µm is taken to be wrong" in mended.notes[0]


def test_the_real_warning_still_comes_after_a_mended_slip():
    slip = [event("reading", 70.5, vb_um=1400), event("reading", 72.5, vb_um=144)]
    _, alerts = run(sorted([*map(cut, range(1, 90)), *slip], key=lambda item: item.time))
    assert [(alert.kind, alert.cut) for alert in alerts] == [("wear_limit", 70), ("wear_warning", 80)]


def test_a_chip_that_a_person_measured_is_not_mended_by_a_photo_or_by_another_slip():
    chipped = [*WORN[:70], event("reading", 70.5, vb_um=600)]
    for low in (shot(70.7, "a", 140), event("reading", 70.7, vb_um=60)):
        assert (final([*chipped, low]).state, final([*chipped, low]).held) == ("worn_out", low.id)


def test_a_found_tool_is_never_ok_until_it_has_an_age_or_a_reading():
    for found in ([event("mounted", 0, age_unknown=True), cut(40)], [cut(40, age_unknown=True)]):
        record = final([*found, shot(41, "a", 80)])
        assert (record.state, record.age_unknown, record.remaining_cuts) == ("unknown", True, None)
        assert final([*found, event("age", 41, used_cuts=0)]).state == "ok"
        read = final([*found, event("reading", 41, vb_um=130), cut(42, age_unknown=True)])
        assert (read.state, read.age_unknown, read.wear_um) == ("ok", False, pytest.approx(132, abs=2))
        assert read.remaining_cuts == pytest.approx((200 - read.wear_um) / 2, rel=0.1)
    assert final([cut(85, age_unknown=True)]).state == "warning"
    assert final([event("mounted", 0), event("mounted", 1, age_unknown=True), cut(2)]).state == "ok"
