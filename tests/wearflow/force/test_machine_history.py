import random

import pytest

from tests.wearflow.force.stages import Stages, at, changed, cuts_of, entry, said, standing, undo
from wearflow.force import mountings
from wearflow.records.base import to_us
from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import UNIDENTIFIED


def mounting(tool, replaces, seconds, entered, **fields):
    return entry("mounted", tool, seconds, entered, machine="m", replaces=replaces, **fields)


def announced(tool, seconds):
    return ToolEvent(kind="mounted", tool=tool, machine="m", time=at(seconds))


def test_a_mounting_that_is_dated_back_moves_the_cuts_since_and_its_undo_returns_them(histories, trained):
    stages, cuts = Stages(trained), cuts_of(histories[0], cut=None)[:12]
    first = stages.take(*cuts, announced("t", 1050))
    moved = stages.take(blue := mounting("blue", "t", 850, 1290))
    assert [r.cut_id for r in moved if r.withdrawn] == [r.cut_id for r in first[8:]]
    assert [(r.cut, r.cut_id) for r in moved if r.tool == "blue"] == [
        (n, first[7 + n].cut_id) for n in range(1, 5)
    ]
    stages.take(undo(blue, 1295))
    assert said(stages.records) == said(first)


def test_a_new_fold_passes_on_only_what_has_changed(histories, trained):
    stages, cuts = Stages(trained), cuts_of(histories[0], cut=None)
    others = changed(cuts[1::2], tool="drill", tool_type="drill")
    stages.take(*sorted(cuts[2::2] + others, key=lambda cut: cut.time))
    stages.passed_on.clear()
    stages.take(cuts[0])
    assert {cut.tool for cut in stages.passed_on} == {"t"}
    stages.passed_on.clear()
    stages.take(mounting("blue", "t", 1850, 2100))
    assert [(cut.tool, cut.withdrawn) for cut in stages.passed_on] == [("t", True), ("blue", False)]


@pytest.mark.parametrize("seed", range(12))
def test_any_order_gives_the_records_of_cuts_that_were_stamped_rightly(histories, trained, seed):
    rng, cuts = random.Random(seed), cuts_of(histories[seed % 3], cut=None)[:14]
    events, stamps, truth, entries, dated = [], [], [], [], 0
    for n in range(1, 15):  # what happens before cut n, to the stamps and to the truth
        here, seconds = entries[-1].tool if entries else "t", 100 * n - 20
        if rng.random() < 0.3:
            dated = rng.randrange(dated + 1, seconds)
            entries.append(mounting(f"tool-{n}", here, dated, seconds))
            events.append(entries[-1])
        elif entries and rng.random() < 0.25:
            events.append(undo(entries.pop(), seconds))
        stamps.append(entries[-1].tool if entries else "t")
    for cut in cuts:
        truth.append(next((e.tool for e in reversed(entries) if e.time <= cut.time), "t"))

    def stamped(tools):
        return [cut.model_copy(update={"tool": tool}) for cut, tool in zip(cuts, tools, strict=True)]

    inputs = [*stamped(stamps), *events]
    inputs = rng.sample(inputs, len(inputs)) + rng.sample(inputs, 4)
    batches = [inputs[n : n + 1 + seed % 3] for n in range(0, len(inputs), 1 + seed % 3)]
    records = Stages(trained, restarts=seed % 2).take(*batches)
    assert said(records) == said(Stages(trained).take(*stamped(truth)))
    assert {r.cut_id for r in records if r.features} == {r.cut_id for r in standing(records)}


def test_a_mounting_names_the_cuts_of_an_unknown_tool_only_until_it_was_entered(histories, trained):
    cuts = cuts_of(histories[0], cut=None, tool="m (tool unknown)", tool_type=UNIDENTIFIED)
    blue = mounting("blue", "m (tool unknown)", 250, 560, tool_type="ball6")
    records = standing(Stages(trained).take(*cuts[:5], blue, cuts[9]))
    assert [(r.tool, r.tool_type, r.cut, r.wear_um is None) for r in records[1:]] == [
        ("m (tool unknown)", UNIDENTIFIED, 2, True),
        *[("blue", "ball6", n, False) for n in (1, 2, 3)],
        ("m (tool unknown)", UNIDENTIFIED, 3, True),
    ]


def test_a_tool_that_leaves_soon_after_its_mounting_gets_no_later_cuts(histories):
    unnamed = cuts_of(histories[0], cut=None, tool="m (tool unknown)", tool_type=UNIDENTIFIED)
    blue = mounting("blue", "m (tool unknown)", 80, 80)  # retired or moved by 100, so acquire names no tool
    assert {record.tool for record in Stages().take(blue, *unnamed[:2])} == {"m (tool unknown)"}


def test_a_sender_that_never_hears_of_a_mounting_is_overruled_until_its_tool_is_mounted_again(histories):
    events = mounting("blue", "t", 250, 250), mounting("t", "blue", 550, 550)
    records = standing(Stages().take(*events, *cuts_of(histories[0], cut=None)[:7]))
    assert [f"{r.tool} {r.cut}" for r in records] == [
        "t 1",
        "t 2",
        "blue 1",
        "blue 2",
        "blue 3",
        "t 3",
        "t 4",
    ]


def test_a_cut_from_before_the_horizon_still_reaches_its_tool(histories, monkeypatch):
    monkeypatch.setattr("wearflow.storage.ledger._TRIM", 2)
    stages, cuts = Stages(horizon=5), cuts_of(histories[0], cut=None)
    stages.take(*cuts[1:])
    assert len(stages.machines["m"].state.ledger.entries) < 7
    [record] = stages.take(changed(cuts[:1], tool="recorded"))
    assert (record.tool, record.cut, bool(record.features)) == ("recorded", 1, True)


def test_old_announcements_are_forgotten_and_old_moves_are_not(monkeypatch):
    monkeypatch.setattr(mountings, "KEPT", 8)
    known = mountings.Mountings("m")
    for event in (mounting("blue", "t", 1, 1), mounting("red", "u", 2, 2), announced("u", 3)):
        known.take(event)
    for n in range(100):
        known.take(announced("other", 10 + n))
    assert len(known.state.mountings) < 16
    assert (known.owner("t", to_us(at(200))).tool, known.owner("u", to_us(at(200)))) == ("blue", None)
