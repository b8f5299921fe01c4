import pytest

from wearflow.catalogue import ByToolType
from wearflow.errors import InputError
from wearflow.force import model
from wearflow.force.histories import load_histories
from wearflow.force.tracking import ToolTracker
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.samples import MeasuredCut


@pytest.fixture(scope="module")
def histories(simulated):
    return load_histories(simulated / "force")


@pytest.fixture(scope="module")
def trained(simulated):
    return model.load(simulated / "force.model")


def cuts_of(history, **changes):
    return [
        MeasuredCut(
            **{
                "machine": "m",
                "stream": "s",
                "tool": "t",
                "cut": seen.cut,
                "features": seen.features,
                **changes,
            },
            conditions=seen.conditions,
            first_sample=seen.cut,
            time=EARLIEST_TIME,
        )
        for seen in history.observations()
    ]


def track(tracker, cuts):
    return [record for cut in cuts for record in tracker.push(cut)]


def test_the_tracker_gives_what_the_pure_step_gives(histories, trained):
    state, expected = None, []
    for observation in histories[0].observations():
        state, estimate = model.step(trained, state, observation)
        expected.append(estimate.wear_um)
    assert [r.wear_um for r in track(ToolTracker(ByToolType(trained)), cuts_of(histories[0]))] == expected


def test_unnumbered_cuts_are_counted_across_machines_and_repeats_are_not(histories):
    here, there = cuts_of(histories[0], cut=None)[:3], cuts_of(histories[0], cut=None, machine="other")[:2]
    records = track(ToolTracker(ByToolType()), here + there + here)
    assert [(r.cut, r.wear_um) for r in records] == [(n, None) for n in range(1, 6)]


def test_a_reused_tool_name_is_refused_and_changes_nothing(histories, trained):
    tracker = ToolTracker(ByToolType(trained))
    track(tracker, cuts_of(histories[0]))
    before = tracker.snapshot()
    with pytest.raises(InputError, match="a tool name of its own"):
        tracker.push(cuts_of(histories[1], stream="next day")[0])
    assert tracker.snapshot() is before


def test_a_model_that_takes_over_does_not_start_from_zero_wear(histories, trained):
    cuts = cuts_of(histories[0])
    without = ToolTracker(ByToolType())
    track(without, cuts[:17])
    last = track(ToolTracker(ByToolType(trained), without.snapshot()), cuts[17:])[-1]
    assert last.wear_um == pytest.approx(track(ToolTracker(ByToolType(trained)), cuts)[-1].wear_um, rel=0.15)
    assert "took over at cut 18" in " ".join(last.notes)


def test_cuts_from_other_sensors_get_no_number(histories, trained):
    [record] = ToolTracker(ByToolType(trained)).push(cuts_of(histories[0], features={"other__rms": 1.0})[0])
    assert record.wear_um is None
    assert "none of the features" in record.notes[0]


def test_the_tool_type_picks_the_model(histories, trained):
    models = ByToolType(None, {"ball6": trained})
    assert ToolTracker(models).push(cuts_of(histories[0], tool_type="ball6")[0])[0].model_id == trained.id
    assert ToolTracker(models).push(cuts_of(histories[0], tool_type="face50")[0])[0].model_id is None


def test_a_cut_that_was_never_zeroed_does_not_become_the_tools_reference(histories, trained):
    cuts = cuts_of(histories[0], cut=None)

    def last_um(offset):
        features = {name: value + offset for name, value in cuts[0].features.items()}
        first = cuts[0].model_copy(update={"truncated": True, "features": features})
        return [record.wear_um for record in track(ToolTracker(ByToolType(trained)), [first, *cuts[1:]])]

    assert last_um(500.0) == last_um(0.0)
