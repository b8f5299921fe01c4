from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.wearflow.learning.shop import LIVES, made_up
from wearflow.force.model import train
from wearflow.force.recorded import as_recorded
from wearflow.learning.decision import InUse, decide
from wearflow.learning.tools import MEASURED_TOOLS

TOOLS = [as_recorded(life.history()) for life in LIVES]

NOISES = {
    "white": lambda steps: steps,
    "heavy-tailed": lambda steps: steps**3 / 3,
    "slow": lambda steps: lfilter([1], [1, -0.9], steps, axis=0),
    "wandering": lambda steps: steps.cumsum(axis=0),
}


def noise_tools(kind, seed, tools, features):
    rng = np.random.default_rng(seed)

    def signals(wear_um, _):
        return rng.uniform(90, 110, features) + NOISES[kind](rng.normal(0, 1, (len(wear_um), features)))

    return [as_recorded(made_up(f"t{n}", int(rng.integers(12, 40)), signals).history()) for n in range(tools)]


def outcomes(tools):
    """Of a try after every tool, while no model is in use."""
    return [decide(tools[:n][-MEASURED_TOOLS:], None, n)[0].outcome for n in range(3, len(tools) + 1)]


@cache
def first_model():
    return decide(TOOLS[:3])[1]


def test_three_tools_whose_signals_follow_wear_give_a_model_and_two_do_not():
    assert first_model().feature_names == ("f0__std", "f1__std")
    verdict, model = decide(TOOLS[:2])
    assert (verdict.outcome, model) == ("too_few", None)


@pytest.mark.parametrize("kind", NOISES)
def test_noise_gives_no_model(kind):
    assert set(outcomes(noise_tools(kind, 0, 6, 8))) == {"no_trend"}


@pytest.mark.soak
@pytest.mark.parametrize("kind", NOISES)
def test_noise_gives_no_model_however_often_it_is_tried(kind):
    for seed in range(1, 5):
        assert "adopted" not in outcomes(noise_tools(kind, seed, 40, 4 * seed))


def test_signals_that_follow_wear_are_not_read_where_counting_does_as_well():
    verdict, model = decide([made_up(f"t{n}", 30, seed=n).history() for n in range(3)])
    assert (verdict.outcome, model) == ("no_lead", None)
    assert verdict.fit.counter_error_um == pytest.approx(0, abs=1e-6)


def test_a_small_lead_on_three_tools_does_not_adopt_a_sensor_that_only_drifts():
    rng = np.random.default_rng(6)

    def drift(*_):
        return 100 + np.arange(24)[:, None] * [2.0, 1.0] + rng.normal(0, 2, (24, 2))

    lives = [made_up(f"t{n}", 24, drift, final_um=200 * rng.lognormal(0, 0.25)) for n in range(3)]
    verdict, model = decide([life.history() for life in lives])
    assert (verdict.outcome, model) == ("no_lead", None)
    assert verdict.fit.wins == 3 and verdict.fit.error_um < 0.9 * verdict.fit.counter_error_um


def test_a_lead_that_does_at_first_is_too_little_after_many_tries():
    assert decide(TOOLS[:3], None, 100)[0].outcome == "no_lead"


def test_the_model_in_use_is_not_compared_on_tools_that_it_has_trained_on():
    in_use = InUse(first_model(), ["t0", "t1", "t2"])
    assert decide(TOOLS[:4], in_use)[0].outcome == "waiting"
    assert decide(TOOLS[:5], in_use)[0].since.tools == 2


def test_a_fit_replaces_a_worse_model_and_not_a_better_one():
    knows_them = InUse(train(TOOLS[3:5] + TOOLS[3:5]), ["t0", "t1", "t2"])
    verdict, model = decide(TOOLS[:5], knows_them)
    assert (verdict.outcome, verdict.withdraws, model) == ("no_gain", False, None)
    reads_high = train([replace(tool, readings_um=1.5 * tool.readings_um) for tool in TOOLS[:3]])
    assert decide(TOOLS[:5], InUse(reads_high, ["t0", "t1", "t2"]))[0].outcome == "adopted"


def test_a_model_is_withdrawn_once_the_counter_beats_it_on_later_tools():
    later = [made_up(f"u{n}", 60, lambda um, rng: rng.normal(100, 1, (60, 2)), n).history() for n in range(3)]
    verdict, model = decide(later, InUse(first_model(), ["t0", "t1", "t2"]))
    assert verdict.withdraws and model is None
    assert verdict.since.wins == 0
