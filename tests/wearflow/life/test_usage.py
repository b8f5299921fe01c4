import pytest

from tests.wearflow.life.test_keeper import cut, event, final, run, unmodelled
from wearflow.settings.catalogue import ByToolType, PlannedLife

PROGRAM = {"rough": 80.0, "slot": 38.0, "chamfer": 2.0}  # two minutes a part


def parts(count, make=cut, **fields):
    passes = [(part, *one) for part in range(count) for one in PROGRAM.items()]
    return [
        make(n, part=700 + 2 * part, operation=operation, cutting_s=cutting_s, **fields)
        for n, (part, operation, cutting_s) in enumerate(passes, 1)
    ]


def planned(**life):
    return {"lives": ByToolType(PlannedLife(**life))}


def test_minutes_and_parts_are_used_and_left_at_the_mix_of_whole_parts():
    records, _ = run(parts(10))
    assert (records[-1].operation, records[-1].used_minutes, records[-1].used_parts) == ("chamfer", 20, 10)
    assert (records[-1].remaining_cuts, records[-1].counting) == (70, False)
    for record in records[3:]:
        for end in ("", "low_", "high_"):
            cuts = getattr(record, f"remaining_{end}cuts")
            assert getattr(record, f"remaining_{end}minutes") == pytest.approx(cuts * 2 / 3)
            assert getattr(record, f"remaining_{end}parts") == pytest.approx(cuts / 3)


def test_cuts_with_no_length_or_part_give_none():
    record = final([cut(5)])
    assert (record.used_minutes, record.used_parts, record.remaining_minutes, record.remaining_parts) == (
        None,
    ) * 4


def test_cuts_that_were_not_recorded_count_too():
    record = final(parts(10)[:9] + parts(10)[15:])
    assert (record.used_minutes, record.used_parts) == (pytest.approx(20), 10)


def test_parts_are_unknown_until_one_shows_how_many_the_cuts_before_them_made():
    records, _ = run(parts(11, unmodelled)[27:], **planned(parts=10))
    assert [(record.used_parts, record.state) for record in records[:4]] == [
        *[(None, "unknown")] * 3,
        (11, "worn_out"),
    ]


def test_the_same_part_number_on_another_machine_is_another_part():
    assert final([cut(1, part=1), cut(2, part=1, machine="other")]).used_parts == 2


@pytest.mark.parametrize("life", [{"minutes": 20}, {"parts": 10}, {"minutes": 20, "parts": 50}])
def test_with_no_model_a_planned_life_gives_the_state_and_the_alerts(life):
    records, alerts = run(parts(11, unmodelled), **planned(**life))
    half = records[14]
    assert (half.state, half.wear_um, half.counting) == ("ok", None, True)
    assert (half.remaining_minutes, half.remaining_parts, half.remaining_cuts) == pytest.approx((10, 5, 15))
    assert "only counted" in half.notes[0]
    assert [(alert.kind, alert.cut) for alert in alerts] == [("wear_warning", 24), ("wear_limit", 30)]
    assert (records[-1].state, records[-1].remaining_high_minutes) == ("worn_out", 0)


def test_a_model_goes_before_a_planned_life_and_says_when_it_only_counts():
    assert final(parts(11), **planned(minutes=20)).state == "ok"
    assert final([cut(5, counting=True)]).counting


def test_a_planned_life_that_cannot_be_counted_is_not_ok():
    record = final([unmodelled(1)], **planned(minutes=20))
    assert (record.state, "no length" in record.notes[0]) == ("unknown", True)


@pytest.mark.parametrize("age", [{"used_minutes": 12}, {"used_parts": 6}, {"used_cuts": 18}])
def test_an_age_in_any_unit_counts_in_all(age):
    found, life = parts(3, unmodelled, age_unknown=True), planned(parts=10)
    assert final(found, **life).state == "unknown"
    assert final([*found, event("reading", 8.5, vb_um=40)], **life).state == "unknown"
    record = final([*found, event("age", 20, **age)], **life)
    assert (record.state, record.used_minutes, record.used_parts) == ("warning", pytest.approx(18), 9)


def test_a_tool_that_wears_faster_than_expected_has_less_left_than_its_wear_alone_says():
    record = final([cut(50), event("reading", 51, vb_um=140, error_um=2)])
    assert 0.7 * 30 < record.remaining_cuts < 0.9 * 30


@pytest.mark.parametrize(("vb_um", "left_parts"), [(37, 597), (150, 1)])
def test_running_in_is_not_taken_for_the_rate_at_which_a_planned_life_is_used_up(vb_um, left_parts):
    record = final([*parts(3, unmodelled), event("reading", 9.5, vb_um=vb_um)], **planned(parts=600))
    assert record.remaining_parts == pytest.approx(left_parts)


def test_in_the_first_part_no_more_parts_are_left_than_the_wear_or_the_minutes_allow():
    two_cuts = parts(1, unmodelled)[:2]  # of 59 s each, on average
    worn = final([*two_cuts, event("reading", 2.5, vb_um=150)], **planned(parts=600))
    assert worn.remaining_cuts < 2 and worn.remaining_parts == pytest.approx(worn.remaining_cuts / 2)
    short = final(two_cuts, **planned(parts=600, minutes=10))
    assert short.remaining_parts == pytest.approx((600 - 118) / 118)
    assert final(two_cuts, **planned(parts=600)).remaining_parts == 599
