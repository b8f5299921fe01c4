from dataclasses import replace

import numpy as np
import pytest

from tests.wearflow.force.made_up import Shop, healths
from tests.wearflow.force.stages import Stages, at, entry
from wearflow.force.operations import Correction, correct, judge
from wearflow.force.step import assess
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import ByToolType, WatchRules


def run(cuts, corrections, margin=1.0):
    """`corrections` come after the cuts of those numbers."""
    state, found = None, []
    for cut in cuts:
        state, judgement = judge(state, cut, margin)
        found.append(judgement)
        if cut.number in corrections:
            state = correct(state, corrections[cut.number])
    return found


def broken_at(found):
    return [number for number, judgement in enumerate(found, 1) if judgement.breakage]


@pytest.mark.parametrize(("factor", "first"), [(2.5, 12), (0.2, 11)])
def test_a_false_breakage_ends_and_the_same_signal_raises_none_again_in_that_operation(factor, first):
    heavy = {11, 12, 13, 14, 21, 22, 23, 24, 31, 32}
    cuts = Shop(1).cuts([0] * 40, 0, lambda n: factor**2.2 if n > 36 else factor if n in heavy else 1, True)
    assert {23, 32} <= set(broken_at(run(cuts, {})))
    found = broken_at(run(cuts, {12: Correction("no_breakage", "t", None, "op0")}))
    assert [number for number in found if number < 37] == list(range(first, 13))
    assert 40 in found, "a far larger change is still seen"
    assert 23 in broken_at(run(cuts, {12: Correction("no_breakage", "t", None, "another")}))


@pytest.mark.parametrize(("factor", "raised"), [(2.08, False), (2.25, True)])
def test_a_false_alert_that_was_only_just_raised_widens_the_bound_by_three_tenths(factor, raised):
    cuts = Shop(1, noise=0).cuts(
        [0] * 40, 0, lambda n: {11: 1.85, 12: 1.85}.get(n, factor if n > 30 else 1), True
    )
    assert (40 in broken_at(run(cuts, {12: Correction("no_breakage", "t", None, "op0")}))) == raised


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("operation", [None, "one"])
def test_a_reference_that_is_relearned_takes_the_changed_program_as_usual(named, operation):
    def gain(number):
        return 0.1 if number > 30 and (number % 3 == 1 or not operation) else 1

    cuts = Shop(3).cuts([0, 1, 2] * 20, 0, gain, named)
    assert 31 in broken_at(run(cuts, {}))
    meant = operation and run(cuts, {})[27].operation
    found = run(cuts, {31: Correction("relearn", "t", None, meant)})
    assert broken_at(found) == [31]
    assert {judgement.verdict for judgement in found[31:]} == {"usual"}


@pytest.mark.parametrize("factor", [0.0, 0.1])
def test_a_false_sensor_fault_makes_the_channel_usual_as_it_is(factor):
    cuts = Shop(1).cuts([0] * 20, 0, lambda number: np.array([factor if number > 10 else 1, 1, 1, 1]), True)
    found = run(cuts, {12: Correction("no_sensor_fault", "t", None, "op0", ("Fx",))})
    assert [number for number, judgement in enumerate(found, 1) if judgement.faults] == [11, 12]


@pytest.mark.parametrize(
    ("margin", "factor", "seen"), [(1, 2.0, 1), (1.4, 2.0, 0), (1, 1.7, 0), (0.75, 1.7, 1)]
)
def test_the_sensitivity_sets_how_large_a_jump_is_breakage(margin, factor, seen):
    cuts = Shop(1).cuts([0] * 20, 0, lambda number: factor if number > 10 else 1, True)
    assert bool(broken_at(run(cuts, {}, margin))) == seen


def test_a_tool_type_sets_the_growth_that_raises_the_load_alert():
    state, rules = None, WatchRules(load_growths=ByToolType(None, {"mill": 0.7}))
    for cut in Shop(1, noise=0).cuts([0] * 100, tool_type="mill"):
        state, assessment = assess(None, state, cut, None, rules=rules)
        if "load_growth" in assessment.health.faults:
            break
    assert assessment.health.load_growth == pytest.approx(0.7, abs=0.02)
    trace = assessment.health.evidence["load_growth"].trace
    assert trace.level[-2] <= trace.high[-1] == 1.7 < trace.level[-1]


def test_an_alert_names_its_operation_and_channels_and_draws_the_cut_that_began_it():
    cuts = Shop(3).cuts([0, 1, 2] * 5, 0, lambda number: 0.05 if number > 13 else 1, True)
    begun, later = (health.evidence["breakage"] for health in healths(cuts)[-2:])
    assert (
        (begun.operation, begun.channels)
        == (later.operation, later.channels)
        == ("op1", ("Fw", "Fx", "Fy", "Fz"))
    )
    trace = begun.trace
    assert (trace.at[-2:], later.trace) == ((-1, 0), None)
    assert trace.level[-1] == pytest.approx(cuts[13].only([f"{trace.channel}__std"]).values[0], rel=1e-3)
    assert trace.level[-1] < trace.low[-1] < min(trace.level[:-1]) <= max(trace.level) < trace.high[-1]


def test_a_cutter_that_comes_already_worn_is_not_broken():
    shop = Shop(1)
    worn = [
        replace(cut, tool="sister") for cut in shop.cuts([0] * 9, 0, lambda _: np.array([3, 3, 1, 1.3]), True)
    ]
    found = run(shop.cuts([0] * 9, 0, named=True) + worn, {})
    assert {judgement.verdict for judgement in found} == {"usual"}


@pytest.mark.parametrize("restarts", [False, True])
def test_an_entry_reaches_the_references_by_its_time_and_can_be_undone(restarts):
    stamp = {"machine": "m", "stream": "s", "tool": "t", "operation": "a"}
    cuts = [
        MeasuredCut(**stamp, first_sample=n, time=at(n), features={"Fx__std": 1.0 if n < 9 else 0.1})
        for n in range(1, 15)
    ]
    said = entry("false_alert", "t", 10.5, entry="x", alert_kind="breakage", machine="m", operation="a")
    taken_back = said.model_copy(update={"kind": "undo", "entry": said.id, "time": at(99)})

    def broken(*inputs):
        latest = {record.cut: record for record in Stages(restarts=restarts).take(*inputs)}
        return [cut for cut, record in latest.items() if "breakage" in record.health.faults]

    assert broken(*cuts, said) == broken(said, *cuts) == [9, 10]
    assert broken(*cuts, said, taken_back) == broken(*cuts) == [9, 10, 11, 12, 13, 14]
