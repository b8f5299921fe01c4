"""With no model, a tool is judged by what its type's tools had reached when they were retired."""

import json
import random
from datetime import timedelta

import numpy as np
import pytest
from bytewax.testing import TestingSink, run_main

from connectors.memory import MemorySource
from flows.life import life_flow
from operators.life import TOOL_RECORD, TYPE_HISTORY, TYPE_MEMBER
from tests.wearflow.life.test_keeper import OUTLOOK, at, cut, event, final, history, unmodelled
from wearflow.datasets.force import open_force_dataset
from wearflow.life.keeper import RecordKeeper
from wearflow.life.retirements import Retirement, usual_life
from wearflow.life.type_history import Member, TypeHistory
from wearflow.records.condition import SignalHealth
from wearflow.records.message import Message
from wearflow.records.results import WearRecord
from wearflow.replays.engine import ReplaySettings
from wearflow.replays.steps import through_steps
from wearflow.settings.catalogue import ByToolType, LifeRules, PlannedLife

RULES = LifeRules()
GROWN = SignalHealth(load_growth=0.9, faults={"load_growth": "It has grown."})


def life(tool, start, cuts, retired=True, growth_a_cut=0.0, **fields):
    """Cuts of half a minute, two to a part."""
    said = {"tool_type": "slotter", "cutting_s": 30.0, **fields}
    inputs = [
        unmodelled(n, **{"part": (n + 1) // 2, "health": SignalHealth(load_growth=n * growth_a_cut), **said})
        for n in range(1, cuts + 1)
    ]
    inputs += [event("retired", cuts + 0.5)] * retired
    return [i.model_copy(update={"tool": tool, "time": i.time + timedelta(minutes=start)}) for i in inputs]


def shop(inputs, rules=RULES, restarts=False):
    """Each tool's records, through the life flow's three keyed steps."""
    members, types, keepers, records = {}, {}, {}, {}

    def member(stored=None):
        return Member(rules, stored)

    def step(keepers, build, stored_as, key, item):
        keeper = keepers.get(key) or build()
        keepers[key] = keeper = (
            build(stored_as.decode(stored_as.encode(keeper.state))) if restarts else keeper
        )
        pushed = keeper.push(item)
        return keeper.settle() if pushed is None else pushed

    for item in inputs:
        news = step(members, member, TYPE_MEMBER, item.tool, item)
        told = [one for new in news for one in step(types, TypeHistory, TYPE_HISTORY, new.tool_type, new)]
        for one in (item, *told):
            results = step(
                keepers, lambda stored=None: RecordKeeper(rules, stored), TOOL_RECORD, one.tool, one
            )
            records.setdefault(one.tool, []).extend(r for r in results if isinstance(r, WearRecord))
    return records


def now(inputs, tool="new", **options):
    return max(shop(inputs, **options)[tool], key=lambda record: record.revision)


EARLIER = [*life("a", 0, 18), *life("b", 100, 20), *life("c", 200, 30)]


def test_load_growth_alone_is_an_alert_and_no_warning_unless_the_user_set_it():
    grown = [unmodelled(1, health=GROWN, tool_type="slotter")]
    assert (final(grown).state, final(grown).alerts, final(grown).load_growth) == (
        "unknown",
        ("load_growth",),
        0.9,
    )
    limits = ByToolType(None, {"slotter": 0.8})
    assert final(grown, load_growths=limits).state == "warning"
    assert final([cut(1, health=GROWN, tool_type="slotter")], load_growths=limits).state == "warning"


def test_a_tool_is_warned_near_the_median_life_and_is_never_worn_out_by_it():
    records = shop([*EARLIER, *life("new", 300, 50, retired=False)])["new"]
    states = [point["state"] for point in sorted(history(records).values(), key=lambda point: point["cut"])]
    assert states == ["ok"] * 15 + ["warning"] * 35
    record = now([*EARLIER, *life("new", 300, 8, retired=False)])
    assert (record.remaining_minutes, record.remaining_parts, record.counting) == (6, 6, True)
    assert record.remaining_low_minutes < 4 < 10 < record.remaining_high_minutes
    assert record.wear_um is None


def test_a_load_near_that_of_the_retired_tools_warns_long_before_their_minutes():
    earlier = life("a", 0, 20, growth_a_cut=0.05)
    assert now([*earlier, *life("new", 300, 3, False, 0.25)]).state == "unknown"
    assert now([*earlier, *life("new", 300, 4, False, 0.25)]).state == "warning"
    steady = life("a", 0, 20, growth_a_cut=0.001)
    assert now([*steady, *life("new", 300, 4, False, 0.01)]).state == "unknown"


def test_a_tool_of_unknown_age_is_not_ok_and_a_planned_life_goes_first():
    found = now([*EARLIER, *life("new", 300, 4, False, age_unknown=True)])
    assert (found.state, found.remaining_minutes) == ("unknown", None)
    planned = LifeRules(lives=ByToolType(PlannedLife(minutes=100)))
    record = now([*EARLIER, *life("new", 300, 20, False)], rules=planned)
    assert (record.state, record.remaining_minutes) == ("ok", 90)


def undone(inputs):
    return [*inputs, inputs[-1].model_copy(update={"kind": "undo", "entry": inputs[-1].id})]


@pytest.mark.parametrize(
    "earlier",
    [
        undone(life("a", 0, 4)),
        life("a", 0, 4, age_unknown=True),
        life("a", 0, 4, health=SignalHealth(faults={"breakage": "Air."})),
        life("a", 0, 4, tool_type="rougher"),
        life("a", 0, 4, retired=False),
        life("a", 900, 4),
        [*life("a", 0, 4), *life("a", 0, 7, retired=False)[4:]],
        [*life("a", 0, 4), cut(2, tool_type="slotter", revision=9).model_copy(update={"tool": "a"})],
    ],
    ids=["undone", "found", "broken", "other type", "in use", "later", "cuts again", "has a model"],
)
def test_only_an_earlier_retirement_that_stands_and_tells_a_whole_life_counts(earlier):
    new = life("new", 300, 10, retired=False)
    assert now([*life("a", 0, 4), *new]).state == "warning"
    for inputs in ([*earlier, *new], [*new, *earlier]):
        assert (now(inputs).state, now(inputs).remaining_minutes) == ("unknown", None)


@pytest.mark.parametrize(
    ("learned_um", "set_um", "state"), [(None, None, "warning"), (250, None, "ok"), (None, 250, "ok")]
)
def test_the_usual_life_still_warns_under_a_model_that_has_no_limit_yet(learned_um, set_um, state):
    outlook = OUTLOOK.model_copy(update={"limit_um": learned_um})
    said = {"wear_um": 50.0, "wear_low_um": 40.0, "wear_high_um": 60.0, "outlook": outlook}
    new = [one.model_copy(update=said) for one in life("new", 300, 19, retired=False)]
    record = now([*EARLIER, *new], rules=LifeRules(ByToolType(set_um)))
    assert (record.state, record.wear_um) == (state, pytest.approx(50))


@pytest.mark.parametrize("seed", range(12))
def test_the_records_are_the_same_in_any_order(seed):
    draws = random.Random(seed)
    lives = [life(f"t{n}", 4.1 * n, draws.randint(3, 9), growth_a_cut=draws.random() / 5) for n in range(5)]
    lives[1] = undone(lives[1])
    ordered = sorted((item for one in lives for item in one), key=lambda item: item.time)
    shuffled = draws.sample(ordered + draws.sample(ordered, 5), len(ordered) + 5)
    expected, records = shop(ordered), shop(shuffled, restarts=seed % 4 == 0)
    assert any(record.remaining_minutes for record in expected["t4"])
    for tool in expected:
        assert history(records[tool]) == history(expected[tool])
        last = (max(one[tool], key=lambda record: record.revision).point for one in (records, expected))
        assert len(set(last)) == 1


def test_the_interval_holds_nine_in_ten_next_lives():
    lives = np.random.default_rng(0).lognormal(4, 0.25, (600, 6))
    usual = [
        usual_life([Retirement("t", 0, 9, m, None, None) for m in row[:5]]).life.minutes for row in lives
    ]
    assert (
        0.86 < np.mean([low < row[5] < high for (_, low, high), row in zip(usual, lives, strict=True)]) < 0.95
    )


def test_the_flow_hands_a_retirement_to_the_next_tool():
    inputs, wear, alerts, rejected = [*EARLIER, *life("new", 300, 17, retired=False)], [], [], []
    sources = [
        MemorySource(
            topic, [Message(i.tool, i.model_dump_json().encode()) for i in inputs if hasattr(i, field)]
        )
        for topic, field in (("cuts", "cut_id"), ("inspections", "edge"), ("events", "kind"))
    ]
    run_main(life_flow(RULES, *sources, *map(TestingSink, (wear, alerts, rejected))))
    last = max((json.loads(m.value) for m in wear if m.key == "new"), key=lambda record: record["revision"])
    assert (last["state"], last["remaining_minutes"], rejected) == ("warning", 1.5, [])
    [alert] = (json.loads(m.value) for m in alerts if m.key == "new")
    assert "such tools were retired at about" in alert["cause"]
    assert last["time"] == at(317).isoformat().replace("+00:00", "Z")


def test_real_cutters_with_no_model_spend_under_three_tenths_of_their_cuts_in_warning(real_data):
    """The PHM 2010 cutters one after another, each retired at its end. The first has none before it."""
    dataset, inputs = open_force_dataset(real_data / "force" / "phm2010_features"), []
    for tool in ("c1", "c2", "c3", "c4"):
        for made in through_steps(dataset.messages(tool), ReplaySettings()).cuts:
            inputs.append(made.model_copy(update={"tool_type": "ball", "time": at(len(inputs))}))
        inputs.append(event("retired", len(inputs)).model_copy(update={"tool": tool}))
    for tool, records in shop(inputs).items():
        warned = [record.state == "warning" for record in records if record.source == "cut"]
        assert (0.1 < np.mean(warned) < 0.3 and warned[-1]) if tool != "c1" else not any(warned)
