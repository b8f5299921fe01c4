import random

import pytest

from tests.wearflow.force import stages
from tests.wearflow.life.test_keeper import cut, event, final, history, photo, run
from wearflow.errors import InputError
from wearflow.life.entries import KnownTools
from wearflow.life.export import export_dataset
from wearflow.records.samples import MeasuredCut
from wearflow.settings import Settings


def undo(entry, minute=500):
    return event("undo", minute, entry=entry.id)


def entries(draws):
    def minute():
        return round(draws.uniform(0, 45), 3)

    readings = [
        event("reading", minute(), vb_um=vb_um, cut=draws.choice([None, None, draws.randint(1, 60)]))
        for vb_um in draws.choices([8, 40, 90, 135, 170, 220, 1350], k=5)
    ]
    return [
        *readings,
        event("confirm", minute(), entry=readings[0].id),
        event("mounted", minute(), machine="other", tool_type="finisher"),
        event("age", minute(), used_cuts=7),
        event("retired", minute()),
    ]


def exported(inputs, folder):
    export_dataset(inputs, folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("seed", range(12))
def test_after_an_undo_all_is_as_if_the_entry_had_never_been_made_in_any_order(seed, tmp_path):
    draws = random.Random(seed)
    cuts = [
        cut(n, 5.0 * n, part=n // 3, cutting_s=9.0).model_copy(update={"features": {"f": n}})
        for n in range(1, 41)
    ]
    made, moved = entries(draws), draws.randint(0, 3)
    wrong = draws.sample(made, draws.randint(1, 4))
    kept = [*cuts[: 40 - moved], *(e for e in made if e not in wrong), photo(20.5, 1, vb_max_um=60)]
    withdrawn = [one.model_copy(update={"withdrawn": True, "revision": 99}) for one in cuts[40 - moved :]]
    inputs = [*kept, *wrong, *(undo(e, draws.uniform(0, 99)) for e in wrong), *cuts[40 - moved :], *withdrawn]
    inputs += draws.sample(inputs, 8)
    draws.shuffle(inputs)

    records, alerts = run(inputs, restarts=seed % 2)
    never, now = run(kept)[0], max(records, key=lambda record: record.revision)
    assert history(records) == history(never)
    assert history([now]) == history([final(kept)])
    assert now == records[-1]
    assert len({alert.id for alert in alerts}) == len(alerts)
    assert set(now.open_alerts) <= {alert.kind for alert in alerts}
    assert exported(inputs, tmp_path / "undone") == exported(kept, tmp_path / "never")


def test_a_real_alert_is_still_sent_after_a_false_one_is_undone():
    false, cuts = event("reading", 10.5, vb_um=175), [cut(n) for n in range(1, 86)]
    _, alerts = run([*cuts[:10], false, undo(false, 10.6), *cuts[10:]])
    assert [(a.kind, a.cut, a.episode) for a in alerts] == [("wear_warning", 10, 1), ("wear_warning", 80, 2)]
    assert alerts[0].id != alerts[1].id


def test_a_real_alert_that_a_false_one_hid_is_sent_at_the_undo():
    false, cuts = event("reading", 10.5, vb_um=1350), [cut(n) for n in range(1, 106)]
    _, alerts = run([*cuts[:10], false, *cuts[10:], undo(false)])
    assert [(a.kind, a.cut) for a in alerts] == [
        ("wear_limit", 10),
        ("wear_warning", 80),
        ("wear_limit", 100),
    ]


def test_an_undo_does_not_send_a_real_alert_again():
    harmless, cuts = event("reading", 10.5, vb_um=21), [cut(n) for n in range(1, 106)]
    assert len(run([*cuts[:10], harmless, *cuts[10:], undo(harmless)])[1]) == 2


def test_undoing_its_only_entry_leaves_nothing_of_a_tool():
    mounted = event("mounted", 0, machine="m")
    last = final([mounted, undo(mounted)])
    assert (last.withdrawn, last.point, last.source) == (True, mounted.id, "mounted")


def test_a_cut_that_is_given_back_returns():
    gone, back = cut(2, withdrawn=True, revision=3), cut(2, revision=4)
    assert final([cut(1), cut(2), gone]).cut == 1
    assert history(run([cut(1), cut(2), gone, back])[0]) == history(run([cut(1), cut(2)])[0])


@pytest.mark.parametrize("entry", [None, "c1"])
def test_an_undo_must_name_an_entry(entry):
    with pytest.raises(InputError, match="undo"):
        run([cut(1), event("undo", 2, entry=entry)])


def test_a_mounting_dated_back_moves_cuts_through_both_flows_and_its_undo_returns_them(tmp_path):
    force, known, stamp = stages.Stages(), KnownTools(), {"machine": "m", "stream": "s", "tool": "t"}
    force.take(
        *(
            MeasuredCut(
                **stamp,
                first_sample=n,
                time=stages.at(100 * n),
                cutting_s=30,
                features={"fx__std": 9 + n / 9},
            )
            for n in range(1, 11)
        )
    )
    never, events = list(force.records), []

    def after(entry):
        known.take(final(never))
        events.append(known.accept(entry, Settings()))
        known.take(events[-1])
        force.take(events[-1])
        return {tool: [item for item in (*force.records, *events) if item.tool == tool] for tool in "tu"}

    inputs = after(stages.entry("mounted", "u", 750, entered=2000, machine="m"))
    assert [(final(inputs[tool]).cut, final(inputs[tool]).used_minutes) for tool in "tu"] == [
        (7, 3.5),
        (3, 1.5),
    ]
    assert exported(inputs["t"] + inputs["u"], tmp_path / "moved")["features.csv"].count(b'"u",') == 3
    inputs = after(stages.entry("undo", "u", 2100))
    assert final(inputs["u"]).withdrawn
    assert history(run(inputs["t"])[0]) == history(run(never)[0])
    assert exported(inputs["t"] + inputs["u"], tmp_path / "undone") == exported(never, tmp_path / "never")
