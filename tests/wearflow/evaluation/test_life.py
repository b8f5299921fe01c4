from dataclasses import replace

import numpy as np

from tests.wearflow.force.real import real_tools
from tests.wearflow.hmm.paper.made_up import tool
from wearflow.evaluation.force import evaluate
from wearflow.evaluation.life import Replay, common_limit_um, score_corrected, score_life
from wearflow.hmm.interface import Estimate
from wearflow.records.outlook import Outlook


def steady(rate_um, cuts=100):
    history = tool(0, cuts)
    return replace(history, tool=f"at {rate_um}", readings_um=rate_um * history.cuts[:, None].astype(float))


def replay(rate_um, seen_share=1.0, cuts=100):
    """A method that knows the rate, and sees this share of the wear."""
    history = steady(rate_um, cuts)
    estimates = [Estimate(um, 0.9 * um, 1.1 * um) for um in (seen_share * history.worst_um).tolist()]
    outlook = Outlook(life_cuts=cuts, limit_um=200, ahead_cuts=(0, 1), growth_um=(0, rate_um))
    return Replay(history, [steady(2)], estimates, [outlook] * cuts, 2.0 * history.cuts)


def test_a_perfect_method_uses_all_the_life_and_the_counter_the_shortest():
    life = score_life([replay(2), replay(4), replay(0.5)], 100)
    ours, counter = life.results
    assert [t.life_cuts for t in life.tools] == [50, 25]
    assert (ours.error_cuts, ours.coverage, ours.life_used, life.change_um) == (0, 1, 1, 100)
    assert (counter.error_cuts, counter.life_used, life.change_cuts) == (12.5, 0.75, 25)


def test_one_underestimated_tool_costs_the_others_life_unless_it_is_one_in_ten():
    few = score_life([replay(2), replay(2, 0.5)], 100)
    assert (few.change_um, few.results[0].life_used, few.results[0].passed_limit) == (50, 0.75, 0)
    many = score_life([replay(2)] * 9 + [replay(4, 0.5)], 100)
    assert [(result.life_used, result.passed_limit) for result in many.results] == [(1, 1), (1, 1)]


def test_the_default_limit_is_round_and_most_tools_reach_it():
    assert common_limit_um([steady(rate_um) for rate_um in (0.3, 1.78, 2, 3, 4)]) == 170
    assert common_limit_um([steady(0.237), steady(0.3)]) == 23


def test_a_reading_is_not_scored_against_itself():
    blind = replay(20, 0.5, cuts=12)
    once = replace(blind.history, reading_cuts=np.array([6]), readings_um=np.array([[120.0]]))
    assert [result.score.rmse_um for result in score_corrected([replace(blind, history=once)])] == [60, 108]


def test_a_given_limit_is_used():
    life = evaluate(
        [tool(seed, 20) for seed in range(2)], methods=["default"], sweeps=False, limit_um=9e3
    ).life
    assert (life.limit_um, life.results) == (9e3, ())


def test_readings_correct_real_cutters(real_data):
    histories = real_tools(real_data / "force" / "phm2010_features")
    evaluation = evaluate(histories, methods=["default"], sweeps=False, halves=False)
    ours, counter = evaluation.corrected
    assert ours.score.rmse_um < min(12.5, counter.score.rmse_um, evaluation.results[0].score.rmse_um)
    assert 0.8 <= ours.score.coverage <= 0.98
    assert evaluation.life.results[0].life_used > evaluation.life.results[1].life_used
