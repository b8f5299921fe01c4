"""Real cutters, each left out in turn. docs/results.md gives the figures that these hold."""

from dataclasses import replace

import numpy as np
import pytest

from tests.wearflow.force.real import real_tools
from tests.wearflow.hmm.default.shops import counted, estimates, followed, rmse, seen, with_readings
from wearflow.evaluation.force import evaluate
from wearflow.evaluation.part_programs import deal_operations
from wearflow.force.histories import load_histories
from wearflow.force.model import train

pytestmark = pytest.mark.long


def left_out(tools, spoil=lambda tool: tool):
    """The RMSE of the default and of the counter, and the coverage, from cut 20."""
    scores = []
    for tool in (tool for tool in tools if len(tool.reading_cuts)):
        others = [other for other in tools if other is not tool]
        wear, low, high = estimates(train([spoil(other) for other in others]), tool)[19:].T
        true = np.interp(tool.cuts, tool.reading_cuts, tool.worst_um)[19:]
        covered = np.mean((low <= true) & (true <= high))
        scores.append((rmse(wear, true), rmse(counted(others, tool.cuts[19:]), true), covered))
    return np.mean(scores, axis=0)


@pytest.mark.parametrize(
    ("name", "most_um"),
    [
        ("phm2010_features", 13.5),
        ("phm2010_samples", 12.45),
        ("nuaa", 44.5),
        ("nasa", 90),
        ("vicomtech", 40.5),
    ],
)
def test_wear_and_remaining_life_on_real_tools(real_data, name, most_um):
    found = evaluate(real_tools(real_data / "force" / name), methods=["default"], sweeps=False, halves=False)
    score = found.results[0].score
    assert not found.suspects
    assert score.rmse_um <= most_um
    assert 0.83 <= score.coverage < 0.99
    assert score.width_um < 4.5 * score.rmse_um
    assert found.life.results[0].coverage >= 0.8


@pytest.mark.parametrize(("operations", "named", "most_um"), [(3, True, 15), (8, False, 17)])
def test_real_wear_in_a_made_up_part_program(real_data, tmp_path, operations, named, most_um):
    folder = deal_operations(real_data / "force" / "phm2010_samples", tmp_path, operations, 0, named)
    assert left_out(load_histories(folder))[0] <= most_um


def test_four_readings_a_tool_are_enough(real_data):
    ours, counter, _ = left_out(
        real_tools(real_data / "force/phm2010_features"), lambda t: with_readings(t, 4)
    )
    assert ours < 0.75 * counter


def test_useless_signals_leave_it_level_with_the_counter(real_data):
    rng, tools = np.random.default_rng(0), real_tools(real_data / "force/phm2010_samples")
    ours, counter, coverage = left_out(
        [replace(t, features=rng.lognormal(0, 0.1, t.features.shape)) for t in tools]
    )
    assert ours < 1.05 * counter
    assert 0.8 <= coverage <= 0.98


def test_losing_any_channel_keeps_the_estimate(real_data):
    tool, *others = real_tools(real_data / "force/phm2010_samples")
    model = train(others)
    cuts = seen(model, tool)
    clean_um = followed(model, cuts)[150:, 0]
    for channel in {name.partition("__")[0] for name in model.feature_names}:
        left = [{name: x for name, x in cut.features.items() if not name.startswith(channel)} for cut in cuts]
        lamed = cuts[:150] + [replace(cut, features=kept) for cut, kept in zip(cuts, left, strict=True)][150:]
        assert rmse(followed(model, lamed)[150:, 0], clean_um) < 15, channel


@pytest.mark.parametrize("gain", [0.3, 4])
def test_another_gain_than_in_training_is_still_read(real_data, gain):
    *others, tool = real_tools(real_data / "force/phm2010_samples")
    sizes = ("abs_mean", "max", "mean", "min", "p2p", "peak", "rms", "std", "steady_rms", "ripple")
    gains = [gain if name.partition("__")[2] in sizes else 1 for name in tool.feature_names]
    wear_um = estimates(train(others), replace(tool, features=tool.features * gains))[:, 0]
    assert rmse(wear_um, tool.worst_um) < 0.7 * rmse(counted(others, tool.cuts), tool.worst_um)
