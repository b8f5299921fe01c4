from dataclasses import replace
from datetime import timedelta
from functools import cache

import pytest

from tests.wearflow.learning.shop import LIVES, TYPE, Shop, made_up, unmeasured
from wearflow.learning import decision
from wearflow.learning.kept import model_in
from wearflow.learning.review import Review
from wearflow.life.keeper import RecordKeeper
from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import ByToolType, LifeRules, PlannedLife


@cache
def first_adoption():
    (shop := Shop()).play(*LIVES[:3])
    return shop.sent[0]


def learned():
    """After three tools. Their model is fitted only once for all tests."""
    shop = Shop()
    shop.sent.append(first_adoption())
    shop.kept.take(first_adoption())
    shop.play(*LIVES[:3])
    return shop


def test_a_type_says_what_it_needs_until_it_has_a_model_that_reads_the_next_tool():
    shop = Shop()
    assert shop.review().has == "No tool of this type has cut yet."
    told = shop.play(LIVES[0], reason="worn")
    assert (told.basis, told.has) == ("retirements", "1 tool: 1 measured (3 readings), 1 retired (1 worn).")
    assert "run 2 more tools until worn" in told.needs and "measure the wear of 2 more tools" in told.needs
    told = shop.play(*LIVES[1:3], reason="worn")
    assert (told.basis, told.model.limit_um, told.model.readings) == ("learned", 200, 9)
    assert told.model.score.error_um < 0.5 * told.model.score.counter_error_um
    assert shop.cuts["t2"][26].wear_um is None
    shop.cut(LIVES[3].cuts)
    assert shop.cuts["t3"][21].model_id == told.model.id
    assert shop.cuts["t3"][21].wear_um == pytest.approx(LIVES[3].wear_um[21], abs=20)


def test_a_tool_ends_with_the_same_records_whenever_the_model_arrived():
    def final(before_the_model):
        shop = Shop()
        shop.cut(LIVES[3].cuts[:before_the_model])
        shop.models.by_type = {TYPE: model}
        shop.cut(LIVES[3].cuts[before_the_model:])
        return [(cut.model_id, cut.wear_um, cut.wear_high_um, cut.notes) for cut in shop.cuts["t3"].values()]

    model = learned().models.pick(TYPE)
    assert final(0) == final(35) and final(0)[0][0] == model.id


def test_a_model_has_no_limit_until_lives_have_ended_and_early_changes_do_not_lower_it():
    shop = learned()
    assert shop.told.model.limit_um is None and "It has no wear limit" in shop.told.needs
    for life in LIVES[:3]:
        shop.enter("retired", life.name, reason="scheduled")
    assert shop.review().model.limit_um is None
    for life in LIVES[:3]:
        shop.enter("retired", life.name, reason="worn")
    assert (shop.review().model.limit_um, shop.told.worn, shop.told.scheduled) == (200, 3, 0)
    early = [made_up(f"s{n}", 12 + n, final_um=110) for n in range(4)]
    assert shop.play(*early, reason=None).model.limit_um == 200


def test_a_model_with_no_limit_gives_wear_but_calls_no_tool_ok_or_worn_out():
    shop, keeper = learned(), RecordKeeper(LifeRules())
    shop.cut(LIVES[3].cuts)
    for cut in shop.cuts["t3"].values():
        keeper.push(cut)
    last = keeper.settle()[-1]
    assert (last.state, last.limit_um, last.wear_um) == ("unknown", None, pytest.approx(200, abs=25))


def test_a_tool_in_use_is_not_trained_on_until_it_is_about_as_far_as_the_others():
    shop = Shop()
    shop.play(*LIVES[:2])
    shop.cut(LIVES[2].cuts[:9])
    shop.enter("reading", "t2", vb_um=LIVES[2].wear_um[9])
    assert (shop.review().measured_tools, shop.told.last_fit) == (3, None)
    shop.cut(LIVES[2].cuts[9:])
    shop.enter("reading", "t2", vb_um=200)
    assert shop.review().basis == "learned"


def test_a_model_does_not_outlast_a_reading_that_it_was_trained_on():
    shop = learned()
    for point in shop.sent[0].trained_on["t2"]:
        shop.enter("undo", "t2", entry=point)
    assert shop.review().model is None and "was withdrawn" in shop.told.quality
    assert shop.told.earlier == (shop.sent[0].model,) and shop.models.pick(TYPE) is None


def test_a_model_that_was_fitted_while_the_force_flow_was_behind_is_fitted_again():
    shop = Shop()
    shop.play(*LIVES[:3:2])
    shop.cut(LIVES[1].cuts[:32])
    for cut in (12, 24):
        shop.enter("reading", "t1", cut=cut, vb_um=LIVES[1].wear_um[cut])
    shop.store.take([ToolEvent(kind="reading", tool="t1", time=shop.now + timedelta(days=1), vb_um=200)])
    shop.review()
    shop.cut(LIVES[1].cuts[32:])
    shop.review()
    assert [[*record.trained_on["t1"].values()] for record in shop.sent] == [[12, 24, 32], [12, 24, 36]]


def test_first_cuts_whose_load_is_too_coarse_do_not_keep_a_type_from_learning():
    def coarse_at_first(life):
        first = life.cuts[0].model_copy(update={"floors": {"f0": 5.0, "f1": 5.0}})
        return replace(life, cuts=[first, *life.cuts[1:]])

    assert Shop().play(*map(coarse_at_first, LIVES[:3])).basis == "learned"


def test_after_going_back_no_fit_takes_over_until_learning_is_resumed():
    shop = learned()
    shop.kept.take(shop.kept.choice(TYPE, None, shop.tick(), pinned=True))
    told = shop.play(LIVES[3])
    assert (told.model, told.pinned, len(shop.sent)) == (None, True, 1)
    assert "A new fit is ready" in told.quality and "wearflow models resume" in told.needs
    shop.kept.take(shop.kept.choice(TYPE, None, shop.tick(), pinned=False))
    assert shop.review().model.readings == 12


def test_nothing_is_fitted_again_until_something_has_changed(monkeypatch):
    shop = learned()
    monkeypatch.setattr(decision, "decide", None)
    shop.cut(LIVES[3].cuts)
    assert "failed" not in shop.review().quality
    shop.enter("retired", "t3")
    assert "The latest fit failed" in shop.review().quality and shop.told.basis == "learned"


def test_a_kill_before_or_after_the_model_is_sent_leaves_one_model():
    def killed(record):
        if arrived:
            shop.kept.take(record)
        raise KeyboardInterrupt

    shop = Shop(named=True)
    assert shop.play(*LIVES[:3]).basis == "named" and not shop.sent
    shop.setup = replace(shop.setup, named=False)
    for arrived in (False, True):  # noqa: B007 (killed reads it)
        with pytest.raises(KeyboardInterrupt):
            list(Review(shop.store, shop.kept, shop.setup, shop.tick).run(killed))
    assert shop.review().basis == "learned" and shop.kept.in_force(TYPE).revision == 1


def test_tools_of_no_type_are_learned_unless_they_are_from_several_pockets():
    shop = Shop(name="", own_features=("mine:std", "mine:other"))
    shop.play(*LIVES[:3])
    assert shop.told.tool_type is None and model_in(shop.sent[0]).own_features == ("mine:std",)
    for tool, pocket in (("t0", "4"), ("t1", "12")):
        shop.enter("mounted", tool, machine="m", tool_number=pocket)
    assert shop.review().model is None and "Give each a tool type" in shop.told.needs


def test_a_shop_with_no_microscope_learns_how_long_its_tools_last_and_is_told_no_micrometres():
    shop = Shop()
    told = shop.play(*map(unmeasured, LIVES[:1]), reason="scheduled")
    assert told.basis == "nothing" and "run 3 tools until worn" in told.needs
    told = shop.play(*map(unmeasured, LIVES[1:4]), reason="worn")
    assert (told.basis, told.model, shop.sent) == ("retirements", None, [])
    assert "no µm. Going by 3 lives, a tool lasts about 36 parts" in told.quality
    shop.setup = replace(shop.setup, rules=LifeRules(lives=ByToolType(PlannedLife(minutes=9))))
    assert shop.review().basis == "planned_life"
