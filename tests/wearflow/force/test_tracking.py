import pickle
import random
from datetime import timedelta

import pytest

from wearflow.errors import InputError
from wearflow.force import model
from wearflow.force.histories import load_histories
from wearflow.force.tracking import ToolTracker
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import ByToolType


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
            end_s=seen.cut + 0.5,
            time=EARLIEST_TIME + timedelta(seconds=seen.cut),
        )
        for seen in history.observations()
    ]


def track(tracker, cuts):
    records = []
    for cut in cuts:
        tracker.push(cut)
        records += tracker.settle()
    return records


def test_the_tracker_gives_what_the_pure_step_gives(histories, trained):
    state, expected = None, []
    for observation in histories[0].observations():
        state, estimate = model.step(trained, state, observation)
        expected.append(estimate.wear_um)
    assert [r.wear_um for r in track(ToolTracker(ByToolType(trained)), cuts_of(histories[0]))] == expected


@pytest.mark.parametrize("numbered", [True, False])
def test_a_tool_that_moved_machine_gets_the_same_cuts_whichever_machine_is_read_first(
    histories, trained, numbered
):
    changes = {} if numbered else {"cut": None}
    cuts = cuts_of(histories[0], **changes)[:9] + cuts_of(histories[0], machine="other", **changes)[9:]

    def latest(arrivals):
        stored, records = None, []
        for cut in arrivals:
            tracker = ToolTracker(ByToolType(trained), stored)
            tracker.push(cut)
            tracker = ToolTracker(ByToolType(trained), pickle.loads(pickle.dumps(tracker.snapshot())))
            records += tracker.settle()
            stored = tracker.snapshot()
        assert sum(bool(record.features) for record in records) == 20
        return {
            r.cut_id: (r.end_s, r.cut, r.wear_um, r.health) for r in sorted(records, key=lambda r: r.revision)
        }

    expected = latest(cuts)
    assert [cut for _, cut, _, _ in expected.values()] == list(range(1, 21))
    assert latest(cuts[9:] + cuts[:9] + cuts) == latest(random.Random(0).sample(cuts, 20)) == expected


def test_a_dataset_published_again_as_a_new_stream_repeats_nothing(histories):
    tracker = ToolTracker(ByToolType())
    track(tracker, cuts_of(histories[0])[:15])
    assert [r.cut for r in track(tracker, cuts_of(histories[0], stream="grown"))] == [16, 17, 18, 19, 20]


def test_a_reused_tool_name_is_refused_and_changes_nothing(histories, trained):
    tracker = ToolTracker(ByToolType(trained))
    track(tracker, cuts_of(histories[0]))
    before = tracker.snapshot()
    with pytest.raises(InputError, match="a tool name of its own"):
        tracker.push(cuts_of(histories[1], stream="next day")[0])
    assert pickle.dumps(tracker.snapshot()) == pickle.dumps(before)


def test_a_model_that_takes_over_does_not_start_from_zero_wear(histories, trained):
    cuts = cuts_of(histories[0])
    without = ToolTracker(ByToolType())
    track(without, cuts[:17])
    taken_over = track(ToolTracker(ByToolType(trained), without.snapshot()), cuts[17:])
    assert taken_over == track(ToolTracker(ByToolType(trained)), cuts)[17:]


def test_cuts_from_other_sensors_get_no_number(histories, trained):
    [record] = track(
        ToolTracker(ByToolType(trained)), cuts_of(histories[0], features={"other__rms": 1.0})[:1]
    )
    assert record.wear_um is None
    assert "none of the features" in record.notes[0]


def test_the_tool_type_picks_the_model(histories, trained):
    models = ByToolType(None, {"ball6": trained})
    served = [
        track(ToolTracker(models), cuts_of(histories[0], tool_type=name)[:1]) for name in ("ball6", "face50")
    ]
    assert [record.model_id for [record] in served] == [trained.id, None]


def test_a_cut_that_was_never_zeroed_does_not_become_the_tools_reference(histories, trained):
    cuts = cuts_of(histories[0], cut=None)

    def last_um(offset):
        features = {name: value + offset for name, value in cuts[0].features.items()}
        first = cuts[0].model_copy(update={"truncated": True, "features": features})
        return [record.wear_um for record in track(ToolTracker(ByToolType(trained)), [first, *cuts[1:]])]

    assert last_um(500.0) == last_um(0.0)


def clipped(cut, channel, times):
    features = {n: x * times if n.startswith(f"{channel}__") else x for n, x in cut.features.items()}
    return cut.model_copy(update={"features": features, "clipped": (channel,)})


def test_a_clipped_channel_is_not_read_and_only_lasting_clipping_is_a_fault(histories, trained):
    channel = trained.feature_names[0].rpartition("__")[0]

    def run(times):
        cuts = [clipped(c, channel, times) if c.cut in (6, 9, 10) else c for c in cuts_of(histories[0])[:12]]
        return track(ToolTracker(ByToolType(trained)), cuts)

    records = run(5.0)
    assert [r.wear_um for r in records] == [r.wear_um for r in run(0.01)]
    assert [r.cut for r in records if r.health.faults.keys() - {"load_growth"}] == [10]
    assert f"{channel} clipped; widen the range" in records[9].health.faults["sensor_fault"]
    assert [r.cut for r in records if f"{channel} clipped; widen" in " ".join(r.notes)] == [6, 9, 10]
