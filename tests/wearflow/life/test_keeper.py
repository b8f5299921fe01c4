import pickle
import random
from datetime import timedelta

import pytest

from operators.life import TOOL_RECORD
from wearflow.errors import InputError
from wearflow.life.keeper import RecordKeeper
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.condition import SignalHealth
from wearflow.records.events import ToolEvent
from wearflow.records.outlook import Outlook
from wearflow.records.results import Alert, CutRecord, InspectionRecord, WearRecord
from wearflow.settings.catalogue import ByToolType, LifeRules

LIMITS = ByToolType(200.0, {"finisher": 60.0})
OUTLOOK = Outlook(life_cuts=100, limit_um=250, ahead_cuts=(0, 100), growth_um=(0, 200))


def at(minute):
    return EARLIEST_TIME + timedelta(minutes=minute)


def cut(n, wear_um=None, **fields):
    wear_um = 2.0 * n if wear_um is None else wear_um
    wear = {
        "wear_um": wear_um,
        "wear_low_um": 0.75 * wear_um,
        "wear_high_um": 1.25 * wear_um,
        "outlook": OUTLOOK,
    }
    ids = {"id": f"c{n}", "cut_id": f"c{n}", "revision": n, "stream": "s", "first_sample": n}
    return CutRecord(**{**ids, "machine": "m", **wear, **fields}, tool="t", cut=n, time=at(n), features={})


def event(kind, minute, **fields):
    return ToolEvent(kind=kind, tool="t", time=at(minute), **fields)


def photo(minute, edge, inspection="i", **fields):
    return InspectionRecord(
        id=f"{inspection}{edge}", tool="t", time=at(minute), inspection=inspection, edge=edge, **fields
    )


def classed(name):
    return {
        "wear_class": name,
        "class_probabilities": {c: 0.8 if c == name else 0.1 for c in ("low", "mid", "high")},
    }


def unmodelled(n, **fields):
    return cut(n, **fields).model_copy(
        update=dict.fromkeys(("wear_um", "wear_low_um", "wear_high_um", "outlook"))
    )


def run(inputs, limits=LIMITS, restarts=False, **options):
    rules = LifeRules(limits, **options)
    keeper, results = RecordKeeper(rules), []
    for item in inputs:
        keeper.push(item)
        if restarts:
            stored = pickle.loads(pickle.dumps(TOOL_RECORD.encode(keeper.state)))
            keeper = RecordKeeper(rules, TOOL_RECORD.decode(stored))
        results += keeper.settle()
    return [r for r in results if isinstance(r, WearRecord)], [r for r in results if isinstance(r, Alert)]


def final(inputs, **options):
    return max(run(inputs, **options)[0], key=lambda record: record.revision)


def history(records):
    latest = {record.point: record for record in sorted(records, key=lambda record: record.revision)}
    return {
        point: record.model_dump(exclude={"id", "revision"})
        for point, record in latest.items()
        if not record.withdrawn
    }


LIFE = [
    event("mounted", 0, machine="m", tool_type="rougher"),
    *(cut(n, machine="m" if n < 20 else "other") for n in range(1, 31)),
    cut(12, wear_um=99.0, revision=3),  # sent before its predecessors were known
    event("reading", 999, cut=10, vb_um=30),
    event("reading", 15.5, vb_um=42),
    photo(25.5, 1, vb_max_um=40, pixel_size_um=2),
    photo(25.6, 2, vb_max_um=70, pixel_size_um=2),
    photo(27.5, 1, "j", **classed("mid")),
    event("retired", 40),
]


@pytest.mark.parametrize("seed", range(12))
def test_the_record_and_its_history_are_the_same_in_any_order_with_repeats(seed):
    draws = random.Random(seed)
    inputs = LIFE + draws.sample(LIFE, 10)
    draws.shuffle(inputs)
    records, _ = run(inputs, restarts=seed % 2)
    assert max(records, key=lambda record: record.revision) == records[-1] == final(LIFE)
    assert history(records) == history(run(LIFE)[0])
    assert (records[-1].state, records[-1].machine, records[-1].cut) == ("retired", "other", 30)


def test_batching_changes_no_record_of_inputs_in_order():
    cuts, keeper = [cut(n) for n in range(1, 20)], RecordKeeper(LifeRules(LIMITS))
    for item in cuts:
        keeper.push(item)
    assert keeper.settle() == run(cuts)[0]


def test_a_reading_corrects_later_cuts():
    cuts = [cut(n) for n in range(1, 61)]
    assert final(cuts).wear_um == 120
    assert 135 < final([*cuts, event("reading", 0, cut=50, vb_um=130)]).wear_um < 165


def test_the_worst_edge_counts_alone():
    edges = [photo(50.5, edge, vb_max_um=vb, pixel_size_um=2) for edge, vb in enumerate((90, 140, 60), 1)]
    assert final([cut(50), *edges]).wear_um == final([cut(50), edges[1]]).wear_um > 105


def test_a_class_is_weaker_than_a_width():
    by_class = final([cut(50), photo(51, 1, **classed("high"))])
    assert 100 < by_class.wear_um < final([cut(50), photo(51, 1, vb_max_um=190, pixel_size_um=2)]).wear_um


def test_a_tool_with_only_photos_has_a_record():
    assert final([photo(1, 1, vb_max_um=90, pixel_size_um=2)]).wear_um == pytest.approx(90)
    [record], [alert] = run([photo(1, 1, **classed("high"))])
    assert (record.wear_um, record.wear_class, record.state, alert.kind) == (
        None,
        "high",
        "warning",
        "wear_warning",
    )


def test_what_is_unknown_is_never_ok():
    faulty = SignalHealth(faults={"sensor_fault": "fx is flat"}, faulty_channels=("fx",))
    unknown = [
        [event("mounted", 0)],
        [photo(1, 1, problem="black")],
        [cut(5, health=faulty)],
        [cut(5, out_of_range=True)],
    ]
    assert [final(inputs).state for inputs in unknown] == ["unknown"] * 4
    assert final([event("reading", 1, vb_um=20)], limits=ByToolType()).state == "unknown"
    assert final([event("reading", 1, vb_um=20), unmodelled(5)]).state == "unknown"
    assert final([cut(5)]).state == final([unmodelled(5), event("reading", 6, vb_um=20)]).state == "ok"


def test_the_limit_belongs_to_the_tool_type():
    assert final([cut(40, tool_type="finisher")]).state == "worn_out"
    assert final([cut(40)], limits=ByToolType()).limit_um == OUTLOOK.limit_um


def test_a_wavering_estimate_raises_each_alert_once_an_episode():
    wears = [150, 161, 158, 165, 201, 195, 205, 90, 170]
    _, alerts = run(
        [cut(n, wear_um) for n, wear_um in enumerate(wears, 1)]
        + [event("reading", 0.5, vb_um=150, error_um=900)]
    )
    assert [(a.kind, a.episode, a.time) for a in alerts] == [
        ("wear_warning", 1, at(2)),
        ("wear_limit", 1, at(5)),
        ("wear_warning", 2, at(9)),
    ]
    assert len({alert.id for alert in alerts}) == 3


def test_state_is_bounded_and_an_input_past_the_horizon_is_refused():
    inputs = [cut(n, 50.0) for n in range(1, 900)]
    inputs.insert(880, event("reading", 870.5, vb_um=70))
    keeper = RecordKeeper(LifeRules(LIMITS, horizon=50))
    for item in inputs:
        keeper.push(item)
        results = keeper.settle()
    assert results[-1] == final(inputs)
    assert len(keeper.state.ledger.entries) <= 300
    for late in (event("reading", 3, vb_um=9), event("reading", 999, cut=3, vb_um=9)):
        with pytest.raises(InputError, match="too late"):
            keeper.push(late)


def test_a_broken_tool_has_no_cuts_left():
    record = final([cut(5, health=SignalHealth(faults={"breakage": "the load fell to air"}))])
    assert (record.state, record.remaining_high_cuts) == ("broken", 0)


def test_a_tool_shows_one_wear_alert_at_a_time():
    records, alerts = run([cut(n, wear_um) for n, wear_um in enumerate([100, 170, 210, 215], 1)])
    assert [r.open_alerts for r in records] == [(), ("wear_warning",), ("wear_limit",), ("wear_limit",)]
    assert [alert.kind for alert in alerts] == ["wear_warning", "wear_limit"]
    assert final([cut(1, 50), cut(2, 250)]).alerts == ("wear_limit",)
    grown = SignalHealth(faults={"load_growth": "It has grown."})
    records, _ = run([cut(n, wear_um, health=grown) for n, wear_um in enumerate([100, 170], 1)])
    assert [r.open_alerts for r in records] == [("load_growth",), ("wear_warning",)]


def test_further_damage_raises_a_further_alert():
    healths = [SignalHealth(faults={"breakage": "a jump"}, breakages=n) for n in (1, 1, 2)]
    _, alerts = run([cut(n, health=health) for n, health in enumerate(healths, 1)])
    assert [(alert.cut, alert.episode) for alert in alerts] == [(1, 1), (3, 2)]


def test_the_cut_under_way_does_not_reopen_a_retired_tool_but_more_work_does():
    retired = [cut(1), event("retired", 1.5), cut(2)]
    assert (final(retired).state, final(retired).cut) == ("retired", 2)
    assert final([*retired, cut(3)]).state == "ok"


def test_a_reading_of_a_cut_that_was_never_made_goes_by_its_time_and_slows_nothing():
    keeper = RecordKeeper(LifeRules(LIMITS))
    for item in [*map(cut, range(1, 9)), event("reading", 8.5, cut=200_000, vb_um=16)]:
        keeper.push(item)
    keeper.settle()
    for n in range(9, 111):
        keeper.push(cut(n))
        [record] = (result for result in keeper.settle() if isinstance(result, WearRecord))
    assert (record.state, record.cut, record.wear_um) == ("worn_out", 110, pytest.approx(220))


def test_a_long_record_says_how_far_back_it_can_be_changed_and_takes_an_entry_there():
    keeper = RecordKeeper(LifeRules(LIMITS))
    for n in range(1, 5251):
        keeper.push(cut(n, 50.0))
    records = keeper.settle()
    assert (records[4000].open_from, records[-1].open_from_cut) == (None, 750)
    keeper.push(event("reading", 9000, cut=750, vb_um=55))
    keeper.push(event("reading", 750.5, vb_um=55))
