import pytest

from tests.wearflow.force.stages import Stages, changed, cuts_of, entry, said, standing
from wearflow.force import resuming
from wearflow.force.resuming import resumed


def after_a_loss(model, topic, *inputs):
    first = next(at for at, item in enumerate(inputs) if not hasattr(item, "kind"))
    with_earlier = [*resumed(topic), inputs[first]]
    return Stages(model, restarts=True).take(*inputs[:first], with_earlier, *inputs[first + 1 :])


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("replayed_from", [0, 9, 14])
def test_a_tool_goes_on_as_if_nothing_was_lost(histories, trained, numbered, replayed_from):
    cuts = cuts_of(histories[0], **({} if numbered else {"cut": None}))
    whole = Stages(trained).take(*cuts)
    assert after_a_loss(trained, whole[:14] + whole[:3], *cuts[replayed_from:]) == whole[14:]


def test_the_piece_of_a_cut_with_which_the_samples_begin_is_not_counted(histories, trained):
    cuts = cuts_of(histories[0], cut=None)
    whole, late = Stages(trained).take(*cuts), cuts[13].time + (cuts[14].time - cuts[13].time) / 4
    piece = changed(cuts[13:14], first_sample=1425, start_s=1425, time=late, truncated=True)
    assert after_a_loss(trained, whole[:14], *piece, *cuts[14:]) == whole[14:]


@pytest.mark.parametrize("events_first", [True, False])
def test_moved_cuts_stay_moved_and_new_revisions_stand_above_the_old(histories, trained, events_first):
    cuts, stages = cuts_of(histories[0], cut=None), Stages(trained)
    blue, later = (
        entry("mounted", "blue", 750, 1290, machine="m", replaces="t"),
        changed(cuts[12:], tool="blue"),
    )
    topic = stages.take(*cuts[:12], blue, *later[:2])
    rest = [blue, *later[2:]] if events_first else [*later[2:], blue]
    rest.append(entry("mounted", "red", 450, 2100, machine="m", replaces="t"))
    stages.take(*rest)
    assert said(topic + after_a_loss(trained, topic, *rest)) == said(stages.records)


def test_a_tool_is_picked_up_in_another_machine_than_its_last(histories, trained):
    cuts = cuts_of(histories[0], cut=None)
    topic = Stages(trained).take(*cuts[:14])
    assert [r.cut for r in after_a_loss(trained, topic, *changed(cuts[14:16], machine="other"))] == [15, 16]


def test_the_count_goes_on_where_the_topic_has_lost_the_first_cuts(histories, trained):
    cuts = cuts_of(histories[0], cut=None)
    whole = Stages(trained).take(*cuts)
    records = after_a_loss(trained, whole[8:14], *cuts[14:])
    assert [(r.cut, r.revision) for r in records] == [(r.cut, r.revision) for r in whole[14:]]
    assert records[0].wear_um == pytest.approx(whole[14].wear_um, rel=0.15)


def test_of_a_long_topic_the_tools_that_rest_keep_their_counts(histories, monkeypatch):
    monkeypatch.setattr(resuming, "MOST_CUTS", 10)
    cuts = cuts_of(histories[0], cut=None)
    topic = Stages().take(*changed(cuts[:9], tool="rests"), *cuts[9:14])
    assert len(resumed(topic)) == 1 + 1 + 5
    records = after_a_loss(None, topic, cuts[14], *changed(cuts[15:16], tool="rests"))
    assert [(r.tool, r.cut) for r in standing(records)] == [("t", 6), ("rests", 10)]
