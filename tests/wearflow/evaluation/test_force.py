from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.linear_model import LinearRegression

from tests.wearflow.force.real import real_tools
from tests.wearflow.hmm.paper.made_up import tool
from wearflow.errors import InputError
from wearflow.evaluation.force import count_cuts, evaluate
from wearflow.evaluation.force_scores import Curve, Score, score_curve, scored_readings
from wearflow.force import model
from wearflow.force.cut import Cut
from wearflow.force.recorded import as_recorded
from wearflow.force.step import follow

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TOOLS = [tool(seed, 30) for seed in range(4)]


def with_readings(history, cuts, wear_um):
    return replace(history, reading_cuts=np.array(cuts, int), readings_um=np.array(wear_um, float)[:, None])


def test_scores_are_those_of_a_model_trained_without_the_tool():
    calls = []
    methods = ["pshmco", "m2hmm-bh-hard", "m2hmm-bh", "default"]
    evaluation = evaluate(
        TOOLS, ["f0", "f2"], methods, sweeps=False, progress=lambda *call: calls.append(call)
    )
    default, counter, pshmco, hard, soft, *_ = evaluation.results
    assert [result.method for result in (default, counter, pshmco)] == ["default", "counter", "pshmco"]
    assert {(result.split, result.trials) for result in evaluation.results} == {
        ("leave-one-out", 4),
        ("halves", 6),
    }
    assert calls == [(done, 50) for done in range(1, 51)]
    assert set(hard.tests) == {"counter", "pshmco", "m2hmm-bh"}

    for result, features in ((default, None), (pshmco, ["f0", "f2"]), (soft, ["f0", "f2"])):
        mse_um2 = []
        for left_out, kept in zip(TOOLS, evaluation.tools, strict=True):
            trained = model.train([t for t in TOOLS if t is not left_out], result.method, features)
            wear_um = [said.estimate.wear_um for said in follow(trained, left_out)]
            assert kept.curves[result.method].wear_um.tolist() == pytest.approx(wear_um, rel=1e-12)
            mse_um2.append(np.mean((wear_um - left_out.worst_um) ** 2))
        assert result.score.rmse_um == pytest.approx(np.mean(np.sqrt(mse_um2)))
        expected = ttest_rel(mse_um2, [score.mse_um2 for score in counter.tools.values()])
        assert result.tests["counter"].p_mse == pytest.approx(expected.pvalue)


def test_a_sweep_passes_its_setting_to_the_method():
    evaluation = evaluate([*TOOLS[:2], tool(9, 30)], methods=["m2hmm-snph"])
    by_r = {p.value: p.score for p in evaluation.sweeps if (p.parameter, p.split) == ("r", "leave-one-out")}
    assert by_r[10] == evaluation.results[1].score != by_r[1]
    assert {point.parameter for point in evaluation.sweeps} == {"r", "window"}


def test_a_large_dataset_is_swept_on_its_first_tools(monkeypatch):
    monkeypatch.setattr("wearflow.evaluation.force._SWEEP_BUDGET_CUTS", 70)
    evaluation = evaluate(TOOLS, methods=["m2hmm-snph"])
    assert {(point.split, point.tools) for point in evaluation.sweeps} == {("leave-one-out", 2)}
    (usual,) = (point for point in evaluation.sweeps if (point.parameter, point.value) == ("r", 10))
    first_two = [evaluation.results[1].tools[tool].rmse_um for tool in ("t0", "t1")]
    assert usual.score.rmse_um == pytest.approx(np.mean(first_two))


def test_a_reading_meets_the_latest_estimate_before_it():
    history = with_readings(replace(TOOLS[0], cuts=np.array([2, 4, 6])), [1, 2, 5, 6], [999, 0, 50, 100])
    wear_um = np.array([10.0, 40.0, 140.0])
    score = score_curve(history, Curve(history.cuts, wear_um, wear_um - 20, wear_um + 20))
    assert score == Score(np.sqrt(600), 600, pytest.approx(0.3), 2 / 3, 40)


def test_only_long_lives_skip_their_first_cuts():
    assert scored_readings(tool(0, 99)).all()
    assert np.flatnonzero(scored_readings(tool(0, 100)))[0] + 1 == 20
    assert scored_readings(with_readings(tool(0, 100), [5], [40])).all()


def test_the_counter_joins_sparse_readings_and_holds_the_last():
    tools = [with_readings(TOOLS[0], [10, 20], [100, 120]), with_readings(TOOLS[1], [40], [80])]
    unread = with_readings(TOOLS[2], [], [])
    assert count_cuts([*tools, unread], np.array([5, 15, 99])).tolist() == [30, 70, 100]


def timed(history, cut_s, um_a_second=0.1):
    recorded = {cut: Cut(cutting_s=cut_s) for cut in history.cuts.tolist()}
    worn = with_readings(history, history.cuts, um_a_second * cut_s * history.cuts)
    return replace(as_recorded(worn), recorded=recorded)


def test_the_counter_in_minutes_is_exact_where_wear_goes_by_time():
    tools = [timed(tool(seed, cuts), 1200 / cuts) for seed, cuts in enumerate((10, 20, 40))]
    cuts, minutes = evaluate(tools, methods=["counter"], sweeps=False, halves=False).results
    assert (minutes.method, minutes.score.rmse_um) == ("counter-minutes", pytest.approx(0, abs=1e-9))
    assert cuts.score.rmse_um > 20


def test_a_researchers_regressor_is_scored_on_the_same_tools():
    class Broken(LinearRegression):
        def predict(self, X):
            return np.full(len(X), np.nan)

    tools = [with_readings(t, t.cuts, 50 + 3 * t.features[:, 1] + 2 * t.cuts) for t in TOOLS]
    gapped = tools[0].features.copy()
    gapped[:5, 0] = np.nan
    tools[0], line = replace(tools[0], features=gapped), LinearRegression()
    found = evaluate(tools, methods=["counter"], sweeps=False, regressors={"line": line, "broken": Broken()})
    assert [result.method for result in found.results] == ["counter", "line"] * 2
    assert found.results[1].score.rmse_um == pytest.approx(0, abs=1e-6)
    assert (found.comparisons[0].outcome, found.comparisons[0].wins) == ("beats", 4)
    assert "broken did not give one finite wear" in found.failures[0].problem
    assert not hasattr(line, "coef_")


def test_a_reading_that_cannot_be_right_is_named_and_not_scored():
    wear_um = TOOLS[0].worst_um * np.where(TOOLS[0].reading_cuts == 20, 10, 1)
    found = evaluate([with_readings(TOOLS[0], TOOLS[0].cuts, wear_um), *TOOLS[1:]], None, ["counter"], False)
    assert [(suspect.tool, suspect.cut) for suspect in found.suspects] == [("t0", 20)]
    assert found.results[0].score.rmse_um < 20


def test_many_tools_are_left_out_in_five_groups_and_each_once():
    tools = [tool(seed, 6) for seed in range(23)]
    first, again = (evaluate(tools, methods=["pshmco"], sweeps=False).results for _ in range(2))
    assert first == again
    assert [result.trials for result in first] == [5, 5, 5, 5]
    assert len(first[1].tools) == 23


def test_a_method_that_cannot_train_is_reported_without_a_score():
    flat = replace(TOOLS[0], features=np.ones((30, 3)))
    evaluation = evaluate([flat, TOOLS[1]], methods=["pshmco"], sweeps=False)
    assert [result.method for result in evaluation.results] == ["counter"]
    assert evaluation.failures[0].problem.startswith("without t1: none of the chosen features varies")
    assert [list(kept.curves) for kept in evaluation.tools] == [["counter"], ["counter"]]


@pytest.mark.parametrize(
    ("tools", "options", "message"),
    [
        ([TOOLS[0], with_readings(TOOLS[1], [], [])], {}, "at least 2 tools"),
        (TOOLS, {"methods": ["best"]}, "unknown method"),
        (TOOLS, {"regressors": {"counter": LinearRegression()}}, "cannot be named 'counter'"),
        (TOOLS, {"regressors": {"line": LinearRegression}}, "'line' is no regressor"),
        (TOOLS, {"limit_um": float("nan")}, "a number above 0"),
        (TOOLS, {"features": ["force"]}, "no feature 'force'"),
    ],
)
def test_bad_input_is_explained(tools, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(tools, **options)


@pytest.mark.parametrize(("dataset", "rmse_um"), [("phm2010_features", 25.6), ("nuaa", 58.5)])
def test_the_counter_on_real_cutters(real_data, dataset, rmse_um):
    evaluation = evaluate(real_tools(real_data / "force" / dataset), methods=["counter"], sweeps=False)
    assert evaluation.results[0].score.rmse_um == pytest.approx(rmse_um, abs=0.05)
