import math
import random

import pytest

from tests.wearflow.force.stages import Stages, at, changed, cuts_of, entry, said, standing, undo
from wearflow.errors import InputError
from wearflow.force import tool_fold
from wearflow.force.step import Age, follow
from wearflow.force.tracked import cut_id
from wearflow.settings.catalogue import ByToolType


def claiming(cuts, claims):
    return [cut.model_copy(update={"cut": claim}) for cut, claim in zip(cuts, claims, strict=False)]


def test_the_stages_give_what_the_pure_steps_give(histories, trained):
    records = Stages(trained).take(*cuts_of(histories[0]))
    assert [r.wear_um for r in records] == [found.estimate.wear_um for found in follow(trained, histories[0])]


@pytest.mark.parametrize("numbers", [[None] * 20, range(1, 21), [*range(1, 10), *range(1, 12)]])
def test_a_tool_that_moved_machine_gets_the_same_cuts_whichever_machine_is_read_first(
    histories, trained, numbers
):
    cuts = claiming(cuts_of(histories[0])[:9] + cuts_of(histories[0], machine="other")[9:], numbers)

    def latest(arrivals):
        records = Stages(trained, restarts=True).take(*arrivals)
        assert sum(bool(record.features) for record in records) == 20
        return said(records)

    expected = latest(cuts)
    assert [record["cut"] for record in expected] == list(range(1, 21))
    assert latest(cuts[9:] + cuts[:9] + cuts) == latest(random.Random(0).sample(cuts, 20)) == expected


def test_a_dataset_published_again_repeats_nothing_though_its_last_bits_differ(histories):
    stages, cuts = Stages(), cuts_of(histories[0], stream="grown")
    stages.take(*cuts_of(histories[0])[:15])
    again = [
        c.model_copy(update={"features": {n: math.nextafter(x, 9e9) for n, x in c.features.items()}})
        for c in cuts
    ]
    assert list(map(cut_id, again)) == list(map(cut_id, cuts))
    assert [r.cut for r in stages.take(*again)] == [16, 17, 18, 19, 20]


def test_another_tools_cuts_for_the_same_name_and_time_are_refused(histories, trained):
    stages = Stages(trained)
    stages.take(*cuts_of(histories[0]))
    with pytest.raises(InputError, match="a tool name of its own"):
        stages.take(cuts_of(histories[1], stream="next day")[0])
    assert len(stages.tools["t"].state.ledger.entries) == 20
    assert not stages.tools["t"].state.ledger.pending


def test_a_number_that_leaps_never_moves_the_filter(histories, trained):
    cuts = cuts_of(histories[0])
    records = Stages(trained).take(*claiming(cuts, [*range(1, 11), 11_000, *range(12, 21)]))
    assert [(r.cut, r.wear_um) for r in records] == [(r.cut, r.wear_um) for r in Stages(trained).take(*cuts)]
    assert [r.cut for r in records if "came as number 11000" in " ".join(r.notes)] == [11]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("claims", "numbers"),
    [
        ([1, 2, 3, 1, 2, 3, 4], [1, 2, 3, 4, 5, 6, 7]),
        ([7, 8, 2, 10], [7, 8, 9, 10]),
        ([7, 8, 19, 10, 11], [7, 8, 9, 10, 11]),
        ([4000, 2, 3], [1, 2, 3]),
        ([5, 6, 900, 1, 2], [5, 6, 7, 8, 9]),
        ([1, 50, 100, 150], [1, 50, 100, 150]),
        ([1, 2, 3, 400, 401, 630], [1, 2, 3, 400, 401, 630]),
        ([300, None, 302], [300, 301, 302]),
    ],
)
def test_later_cuts_decide_which_claims_stand(histories, claims, numbers, together):
    cuts = claiming(cuts_of(histories[0]), claims)
    records = Stages(restarts=True).take(*([cuts] if together else cuts))
    assert [record.cut for record in standing(records)] == numbers


def test_wear_goes_on_rising_when_the_senders_counter_restarts(histories, trained):
    cuts = cuts_of(histories[0])
    records = Stages(trained).take(*claiming(cuts, [*range(1, 15), *range(1, 7)]))
    assert [r.wear_um for r in records] == [r.wear_um for r in Stages(trained).take(*cuts)]


def test_the_last_age_that_stands_reaches_every_cut(histories, trained, monkeypatch):
    ages, assess = {}, tool_fold.assess

    def watching(model, state, cut, judgement, age, rules):
        ages[cut.number] = age
        return assess(model, state, cut, judgement, age, rules)

    monkeypatch.setattr(tool_fold, "assess", watching)
    stages, cuts = Stages(trained, restarts=True), cuts_of(histories[0])[:7]
    before = stages.take(*(cut.model_copy(update={"part": (cut.cut - 1) // 3}) for cut in cuts))
    revised = stages.take(entry("age", "t", 800, used_cuts=40, used_minutes=2))
    assert set(ages.values()) == {Age(40, 120.0)}
    assert [new.revision > old.revision for old, new in zip(before, revised, strict=True)] == [True] * 7
    stages.take(slip := entry("age", "t", 810, used_parts=5))
    assert ages[7] == Age(15)
    stages.take(undo(slip, 820))
    assert set(ages.values()) == {Age(40, 120.0)}


def test_a_tool_that_was_retired_and_freed_goes_on_where_it_was(histories, trained):
    stages, cuts = Stages(trained, restarts=True), cuts_of(histories[0], cut=None)
    stages.take(*cuts[:12], retirement := entry("retired", "t", 1290))
    tracker = stages.tools["t"]
    assert tracker.retired
    tracker.free()
    assert not tracker.state.ledger.entries
    stages.take(undo(retirement, 1295), *cuts[12:])
    assert stages.records == Stages(trained).take(*cuts)
    assert not stages.tools["t"].retired


def test_a_model_that_takes_over_revises_every_cut_as_if_it_had_always_served(histories, trained):
    stages, cuts = Stages(restarts=True), cuts_of(histories[0])
    stages.take(*cuts[:17])
    stages.models = ByToolType(trained)
    assert len(stages.take(cuts[17])) == 18 and len(stages.take(*cuts[18:])) == len(cuts) - 18
    assert said(stages.records) == said(Stages(trained).take(*cuts))


def test_a_thinning_share_of_a_long_tools_cuts_keeps_every_feature(histories):
    [cut], stages = cuts_of(histories[0], features={"x__rms": 1.0, "x__own": 3.0})[:1], Stages()
    numbers = [*range(1, 25), *range(253, 261), *range(509, 521)]
    stages.take(*(cut.model_copy(update={"cut": n, "time": at(n)}) for n in numbers))
    kept = [entry.data.cut for entry in stages.tools["t"].state.ledger.entries[24:]]
    whole = [cut.number for cut in kept if "x__own" in cut.names]
    assert whole == [253, 254, 255, 256, 258, 260, 510, 512, 516, 520]


def test_a_numbered_cut_that_is_measured_again_with_other_last_digits_is_a_repeat(histories):
    stages, cuts = Stages(), cuts_of(histories[0])[:3]
    stages.take(*cuts)
    again = {name: x * (1 + 1e-5) for name, x in cuts[1].features.items()}
    [repeat] = changed(cuts[1:2], features=again)
    assert cut_id(repeat) != cut_id(cuts[1]) and stages.take(repeat) == []
    stages.machines.clear()  # as after the upgrade, when only the tool knows it
    assert stages.take(repeat) == []


def test_cuts_of_one_time_are_taken_in_the_order_of_their_numbers_and_none_is_revised(histories):
    cuts = changed(cuts_of(histories[0]), time=at(0))
    assert [record.cut for record in Stages().take(*cuts)] == [cut.cut for cut in cuts]


def test_cuts_from_other_sensors_get_no_number(histories, trained):
    [record] = Stages(trained).take(cuts_of(histories[0], features={"other__rms": 1.0})[0])
    assert record.wear_um is None
    assert "none of the features" in record.notes[0]


def test_the_tool_type_picks_the_model(histories, trained):
    models, first = ByToolType(None, {"ball6": trained}), cuts_of(histories[0])[:1]
    served = [Stages(models).take(changed(first, tool_type=name)) for name in ("ball6", "face50")]
    assert [record.model_id for [record] in served] == [trained.id, None]


def test_a_cut_that_was_never_zeroed_does_not_become_the_tools_reference(histories, trained):
    cuts = cuts_of(histories[0], cut=None)

    def last_um(offset):
        features = {name: value + offset for name, value in cuts[0].features.items()}
        first = cuts[0].model_copy(update={"truncated": True, "features": features})
        return [record.wear_um for record in Stages(trained).take(first, *cuts[1:])]

    assert last_um(500.0) == last_um(0.0)


def clipped(cut, channel, times):
    features = {n: x * times if n.startswith(f"{channel}__") else x for n, x in cut.features.items()}
    return cut.model_copy(update={"features": features, "clipped": (channel,)})


def test_a_clipped_channel_is_not_read_and_only_lasting_clipping_is_a_fault(histories, trained):
    channel = trained.feature_names[0].rpartition("__")[0]

    def run(times):
        cuts = [clipped(c, channel, times) if c.cut in (6, 9, 10) else c for c in cuts_of(histories[0])[:12]]
        return Stages(trained).take(*cuts)

    records = run(5.0)
    assert [r.wear_um for r in records] == [r.wear_um for r in run(0.01)]
    assert [r.cut for r in records if r.health.faults.keys() - {"load_growth"}] == [10]
    assert channel in records[9].health.faults["sensor_fault"]
    assert [r.cut for r in records if f"{channel} clipped" in " ".join(r.notes)] == [6, 9, 10]
