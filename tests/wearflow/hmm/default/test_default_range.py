"""Signals and conditions that the training tools never showed."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.wearflow.hmm.default.shops import Shop, counted, followed, rmse
from wearflow.force.histories import load_histories
from wearflow.hmm.default import train

pytestmark = pytest.mark.filterwarnings("error")

real_tools = cache(load_histories)


@cache
def simulated():
    tools = [history for history, _ in Shop(cuts=80, rate_spread=0.2, feed_spread=0.1).histories(1, 6)]
    training = sorted(tools, key=lambda history: history.conditions["feed"])
    tool = training.pop(2)
    model = train(training)
    return model, tool, followed(model, tool.observations())


@cache
def left_out(path):
    others = list(real_tools(path))
    tool = next(history for history in others if len(history.reading_cuts))
    model = train([history for history in others if history is not tool])
    return model, tool, followed(model, tool.observations())


@pytest.fixture(params=["simulated", "phm2010_features"])
def case(request):
    """A model, a tool that it never saw, and that tool's estimates."""
    if request.param == "simulated":
        return simulated()
    return left_out(request.getfixturevalue("real_data") / "force" / request.param)


def scaled(model, tool, rows, factor, columns=slice(None)):
    features = tool.features.copy()
    features[rows, columns] *= factor
    return followed(model, replace(tool, features=features).observations())


def widths(rows):
    return rows[:, 2] - rows[:, 1]


def test_a_healthy_tool_is_rarely_out_of_range(case):
    assert case[2][:, 3].mean() < 0.02


@pytest.mark.parametrize("factor", [3, 1.7, 0.4])
def test_a_sudden_lasting_step_is_flagged_and_not_read_as_wear(case, factor):
    model, tool, clean = case
    half = len(clean) // 2
    rows, clean = scaled(model, tool, slice(half, None), factor)[half + 1 :], clean[half + 1 :]
    assert rows[:, 3].all()
    assert np.all(widths(rows) > 1.25 * widths(clean))
    assert np.abs(rows - clean)[:, 0].max() < 40
    if factor > 1:
        assert rows[:, 2].min() > clean[-1, 0], "it may be real damage"


def test_a_step_back_ends_it(case):
    model, tool, clean = case
    rows = scaled(model, tool, slice(30, 45), 3)
    assert rows[31:45, 3].all()
    assert not rows[47:, 3].any()
    assert np.abs(rows - clean)[60:, 0].max() < 10


@pytest.mark.parametrize("factor", [3, 10, 0.2, 0.001, -1])
def test_another_gain_from_the_first_cut_is_flagged(case, factor):
    model, tool, clean = case
    settled = model.index.first_cuts
    rows = scaled(model, tool, slice(None), factor)[settled:]
    assert rows[:, 3].all()
    assert np.all(widths(rows) > 1.25 * widths(clean[settled:]))


@pytest.mark.parametrize("factor", [0.5, 1.3, 3])
def test_conditions_outside_the_training_range_are_flagged(case, factor):
    model, tool, clean = case
    conditions = {name: factor * value for name, value in tool.conditions.items()}
    rows = followed(model, replace(tool, conditions=conditions).observations())
    assert rows[:, 3].all()
    assert widths(rows).mean() > 1.25 * widths(clean).mean()


@pytest.mark.parametrize("factor", [np.nan, 0.0])
def test_losing_any_channel_widens_the_interval_and_keeps_the_estimate(case, factor):
    model, tool, clean = case
    half = len(clean) // 2
    for channel in {name.split("__")[0] for name in model.feature_names}:
        columns = np.array([name.split("__")[0] == channel for name in tool.feature_names])
        rows = scaled(model, tool, slice(half, None), factor, columns)[half:]
        assert widths(rows).mean() > 1.15 * widths(clean[half:]).mean(), channel
        assert rmse(rows[:, 0], clean[half:, 0]) < 15, channel


@pytest.mark.parametrize("sets", [2, 3])
def test_a_job_that_alternates_its_conditions_still_reads_the_signals(sets):
    tools = Shop(cuts=120, noise=0.02).histories(2, 10)
    model = train([history for history, _ in tools[:5]])
    counter = replace(model, calibration=replace(model.calibration, trust=0.0))
    errors = []
    for tool, true in tools[5:]:
        turns = np.arange(len(true)) % sets
        loaded = replace(tool, features=tool.features * (1 + 0.12 * turns[:, None]))
        cuts = [replace(cut, conditions={"feed": 1.0 + cut.cut % sets}) for cut in loaded.observations()]
        errors.append([rmse(followed(each, cuts)[:, 0], true) for each in (model, counter)])
    ours, counting = np.mean(errors, axis=0)
    assert ours < 0.7 * counting


@pytest.mark.parametrize(
    "spoil",
    [lambda rng, x: rng.permutation(x), lambda rng, x: rng.lognormal(0, 0.1, x.shape)],
    ids=["shuffled", "noise"],
)
def test_real_cutters_with_useless_signals_are_level_with_the_counter(real_data, spoil):
    rng = np.random.default_rng(0)
    tools = real_tools(real_data / "force" / "phm2010_features")
    tools = [replace(tool, features=spoil(rng, tool.features)) for tool in tools]
    scores = []
    for tool in (tool for tool in tools if len(tool.reading_cuts)):
        others = [history for history in tools if history is not tool]
        wear, low, high, _ = followed(train(others), tool.observations())[19:].T
        true = np.interp(tool.cuts, tool.reading_cuts, tool.worst_um)[19:]
        covered = np.mean((low <= true) & (true <= high))
        scores.append((rmse(wear, true), rmse(counted(others, tool.cuts[19:]), true), covered))
    ours, counter, coverage = np.mean(scores, axis=0)
    assert ours < 1.05 * counter
    assert 0.8 <= coverage <= 0.98


def test_a_step_in_one_channel_is_not_read_as_wear(case):
    model, tool, clean = case
    half, channel = len(clean) // 2, model.feature_names[0].split("__")[0]
    columns = np.array([name.split("__")[0] == channel for name in tool.feature_names])
    rows = scaled(model, tool, slice(half, None), 3, columns)[half:]
    assert rmse(rows[:, 0], clean[half:, 0]) < 20
    assert widths(rows).mean() > 1.15 * widths(clean[half:]).mean()


def test_one_tripled_cut_after_the_baseline_of_a_short_lived_real_tool_is_forgotten(real_data):
    tools = real_tools(real_data / "force" / "nuaa")
    for tool in (tool for tool in tools if len(tool.cuts) > 13):
        model = train([history for history in tools if history is not tool])
        clean = followed(model, tool.observations())
        for row in range(3, len(clean) - 10):
            assert abs(scaled(model, tool, row, 3)[row + 10, 0] - clean[row + 10, 0]) < 5
