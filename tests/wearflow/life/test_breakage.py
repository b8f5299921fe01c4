"""One alert for one break, from the band's alarm or the judgement, and the operator's answers."""

import random

import pytest

from tests.wearflow.life.test_keeper import LIMITS, at, cut, event, final, history, run
from wearflow.life.keeper import RecordKeeper
from wearflow.life.photo_owners import PhotoOwners
from wearflow.records.alarms import Alarm
from wearflow.records.condition import Evidence, SignalHealth, Trace
from wearflow.records.results import Alert
from wearflow.settings.catalogue import ByToolType, LifeRules

TRACE = Trace(channel="Fx", along="seconds", at=(0, 1), level=(9, 1), low=(7, 7), high=(11, 11))
SEEN = Evidence(operation="slot", channels=("Fx", "Fy"), trace=TRACE)


def alarm(n, seen_after=0.5, **fields):
    fields = {"tool": "t", "machine": "m", "cause": f"Fell in cut {n}.", "evidence": SEEN, **fields}
    return Alarm(id=f"a{n + seen_after}", time=at(n + seen_after), cut_time=at(n), **fields)


def cuts(pattern, first=1):
    """A letter a cut: `.` is inside its band, `x` is outside, `?` has none; a digit is a judged damage."""
    made = []
    for n, letter in enumerate(pattern, first):
        judged = (
            {"faults": {"breakage": f"Judged {letter}."}, "breakages": letter} if letter.isdigit() else {}
        )
        in_band = {".": True, "?": None}.get(letter, False)
        made.append(cut(n, 20.0, in_band=in_band, health=SignalHealth(**judged)))
    return made


def in_time(*inputs):
    return sorted(
        inputs, key=lambda item: (getattr(item, "cut_time", item.time), not isinstance(item, Alarm))
    )


def answer(kind, minute, alert):
    return event(kind, minute, entry=alert.id, alert_kind=alert.kind, alert_time=alert.time, machine="away")


def states(inputs):
    return "".join(record.state[0] for record in run(inputs)[0] if record.source == "cut")


def test_an_alarm_is_an_alert_with_its_evidence_before_its_cut_has_ended():
    records, [alert] = run([*cuts("..."), alarm(4, tool_type="slotter")])
    assert (records[-1].state, records[-1].alerts, records[-1].remaining_cuts) == ("broken", ("breakage",), 0)
    assert (alert.time, alert.cut, alert.cause, alert.tool_type) == (at(4.5), 4, "Fell in cut 4.", "slotter")
    assert (alert.operation, alert.channels, alert.trace) == ("slot", ("Fx", "Fy"), TRACE)


def test_an_alarm_does_not_wait_for_late_inputs_to_gather_and_its_own_cut_is_not_late():
    keeper = RecordKeeper(LifeRules(LIMITS))
    for item in cuts("." * 9):
        keeper.push(item)
    keeper.settle()
    keeper.push(event("reading", 2.5, vb_um=20))
    assert keeper.wait_s() > 0
    keeper.push(alarm(10))
    assert keeper.wait_s() == 0
    assert [result.kind for result in keeper.settle() if isinstance(result, Alert)] == ["breakage"]
    keeper.push(cuts("x", 10)[0])
    assert keeper.wait_s() == 0


@pytest.mark.parametrize(
    ("pattern", "alarms", "expected", "raised_in"),
    [
        ("..x..", [3], "ooboo", [3]),
        (".....", [3], "ooboo", [3]),
        ("..1111.", [3], "oobbbbo", [3]),
        ("..xxxxx11.", [3], "oobbbbbbbo", [3]),
        ("..122.", [3], "oobbbo", [3]),
        ("..122.", [4], "oobbbo", [3]),
        ("..x??.", [3], "oobbbo", [3]),
        ("..11.", [4], "oobbo", [3]),
        ("..1111", [6], "oobbbb", [3, 6]),
        ("..x1122.", [3], "oobbbbbo", [3, 6]),
        ("..11x22.", [3, 5], "oobbbbbo", [3, 5]),
        ("..x..1.", [3], "ooboobo", [3, 6]),
        (".x.x.", [2, 4], "obobo", [2, 4]),
    ],
)
def test_each_break_is_raised_once_and_ends_with_normal_cutting(pattern, alarms, expected, raised_in):
    inputs = in_time(
        *cuts(pattern), *map(alarm, alarms), alarm(alarms[0], 0.7).model_copy(update={"id": "z"})
    )
    assert states(inputs) == expected
    assert [alert.cut for alert in run(inputs)[1]] == raised_in


def test_a_cut_that_never_comes_leaves_the_tool_broken_until_it_cuts_normally():
    inputs = [*cuts(".."), alarm(2.6, 0.2)]
    assert (final(inputs).state, final([*inputs, *cuts(".", 3)]).state) == ("broken", "ok")


def test_with_no_band_a_snap_that_is_judged_as_damage_and_then_as_air_is_one_break():
    assert [alert.cut for alert in run(cuts("??1223"))[1]] == [3, 6]


def test_a_judged_alert_carries_its_evidence():
    health = SignalHealth(faults={"breakage": "Ripple."}, evidence={"breakage": SEEN})
    [alert] = run([cut(1, health=health)])[1]
    assert (alert.operation, alert.channels, alert.trace) == ("slot", ("Fx", "Fy"), TRACE)


def test_a_break_that_seems_to_be_a_later_alarms_is_sent_when_it_proves_its_own_even_after_a_restart():
    _, alerts = run([alarm(9), *cuts("..11....x.")], restarts=True)
    assert [alert.cause for alert in alerts] == ["Fell in cut 9.", "Judged 1."]


def random_shift(draws):
    """Cuts, alarms, and the cuts in which each break may first be seen."""
    pattern, alarms, breaks, judged = "", [], [], 0
    for _ in range(draws.randint(2, 5)):
        pattern += "." * draws.randint(1, 4)
        letter = "x"
        for _ in range(draws.choice([1, 1, 2])):  # the second is further damage
            n, witnesses = len(pattern) + 1, draws.choice(["band", "judgement", "both", "both"])
            if witnesses == "judgement" and letter == "x" and pattern[-1] == "x":
                witnesses = "both"  # alone, it would be confirming the first
            lag = draws.randint(0, 2) if witnesses == "both" else 0
            pattern += letter * lag
            if witnesses != "judgement":
                alarms.append(alarm(n))
            if witnesses != "band":
                judged += 1
                letter = str(judged % 10 or 9)
            pattern += letter * 4
            breaks.append(range(n, n + lag + 1))
    return cuts(pattern + "."), alarms, breaks


@pytest.mark.parametrize("seed", range(40))
def test_every_break_has_one_alert_however_the_topics_are_interleaved(seed):
    draws = random.Random(seed)
    made, alarms, breaks = random_shift(draws)
    ordered, queues, inputs = in_time(*made, *alarms), [made[::-1], alarms[::-1]], []
    lead = draws.choice([0.02, 0.5, 0.9])
    while any(queues):
        inputs.append((queues[draws.random() < lead] or queues[0] or queues[1]).pop())
        inputs += draws.sample(inputs, draws.random() < 0.2)
    records, alerts = run(inputs, restarts=seed % 10 == 0)
    assert history(records) == history(run(ordered)[0])
    raised_in = sorted(int((alert.time - at(0)).total_seconds() // 60) for alert in alerts)
    assert len(raised_in) == len(breaks)
    assert all(n in cuts for n, cuts in zip(raised_in, breaks, strict=True))


@pytest.mark.parametrize("seed", range(8))
def test_the_record_with_alarms_and_answers_is_the_same_in_any_order(seed):
    draws = random.Random(seed)
    made, alarms, _ = random_shift(draws)
    alerts = run(in_time(*made, *alarms))[1]
    answers = [answer(draws.choice(["acknowledge", "false_alert"]), a.cut + 1.7, a) for a in alerts]
    ordered = in_time(*made, *alarms, *answers, event("undo", 99, entry=answers[0].id))
    records, _ = run(draws.sample(ordered, len(ordered)), restarts=seed % 5 == 0)
    assert history(records) == history(run(ordered)[0])
    assert records[-1] == final(ordered)


def test_a_false_alert_takes_the_tool_out_of_broken_until_it_is_undone_or_damaged_again():
    shift = in_time(*cuts("..x111"), alarm(3))
    [alert] = run(shift)[1]
    false = answer("false_alert", 3.6, alert)
    assert states(in_time(*shift, false)) == "oobooo"
    assert final([*shift, false]).machine == "m"
    records, alerts = run([*shift, false, event("undo", 9, entry=false.id)])
    assert (records[-1].state, alerts) == ("broken", [alert])
    for damage in (alarm(7), *cuts("2", 7)):
        records, alerts = run([*shift, false, damage])
        assert (records[-1].state, [one.cut for one in alerts]) == ("broken", [3, 7])


def test_a_false_alarm_does_not_hide_a_later_break_that_only_the_judgement_sees():
    shift = in_time(*cuts("..x????1"), alarm(3))
    false = answer("false_alert", 3.6, run(shift)[1][0])
    assert states(in_time(*shift, false)) == "ooboooob"


def test_an_answer_to_an_earlier_alert_leaves_a_later_break_alone():
    shift = in_time(*cuts(".x.xx"), alarm(2), alarm(4))
    first, second = run(shift)[1]
    assert final([*shift, answer("false_alert", 9, first)]).state == "broken"
    assert final([*shift, answer("acknowledge", 9, first)]).acknowledged == ()
    seen = [*shift, answer("acknowledge", 5.5, second), *cuts("x", 6)]
    assert (final(seen).state, final(seen).acknowledged) == ("broken", ("breakage",))
    assert final([*seen, alarm(7)]).acknowledged == final([*seen, *cuts(".", 7)]).acknowledged == ()


def test_a_worn_tool_cannot_be_talked_out_of_its_wear():
    [alert] = run([cut(1, 250)])[1]
    record = final([cut(1, 250), answer("false_alert", 2, alert)])
    assert (record.state, record.acknowledged) == ("worn_out", ("wear_limit",))


@pytest.mark.parametrize("answered_first", [True, False])
def test_a_wear_alert_is_acknowledged_though_another_model_moves_it_to_a_later_cut(answered_first):
    old = [cut(1, 150), cut(2, 205), cut(3, 230)]
    new = [cut(n, um, revision=9 + n) for n, um in ((1, 140), (2, 150), (3, 210))]
    seen = answer("acknowledge", 4, run(old)[1][-1])
    inputs = [*old, seen, *new] if answered_first else [*old, *new, seen]
    assert [alert.kind for alert in run(inputs)[1]] == ["wear_limit"]
    assert (final(inputs).state, final(inputs).acknowledged) == ("worn_out", ("wear_limit",))


def test_an_answer_to_an_earlier_wear_alert_leaves_the_next_alone():
    shift = [cut(1, 205), cut(2, 100), cut(3, 210)]
    first, _ = run(shift)[1]
    assert final([*shift, answer("acknowledge", 4, first)]).acknowledged == ()


def test_the_warning_comes_at_the_share_that_the_tool_type_sets():
    early = ByToolType(None, {"early": 0.5})
    [alert] = run([cut(1, 99, tool_type="early"), cut(2, 101, operation="face")], warning_shares=early)[1]
    assert (alert.cut, alert.operation, "over 50% of" in alert.cause) == (2, "face", True)
    assert final([cut(1, 150, tool_type="other")], warning_shares=early).state == "ok"


def test_an_alarm_moves_with_its_cut_when_a_mounting_is_dated_back():
    owners = PhotoOwners()
    late = event("mounted", 2.5, machine="m", replaces="t", entered=at(9)).model_copy(update={"tool": "new"})
    placed = [*owners.push(alarm(3)), *owners.push(late)]
    old, new = ([entry for entry in placed if entry.tool == tool] for tool in ("t", "new"))
    assert (final([*cuts(".."), *old]).state, final(new).state) == ("ok", "broken")
