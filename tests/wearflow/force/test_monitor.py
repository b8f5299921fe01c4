from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from connectors.simulator.milling import Process, SimulatedTool
from tests.wearflow.force.made_up import alerts, healths, observed
from tests.wearflow.force.real import real_tools
from wearflow.force.cut import watched
from wearflow.force.features.accumulator import FeatureAccumulator
from wearflow.hmm.interface import Observation

PROCESS = Process(cut_s=0.5)
CHANNELS = PROCESS.channels
NOISE = np.random.default_rng(0).standard_normal(5000)


def measured(cut, signal, process=PROCESS):
    features = FeatureAccumulator(CHANNELS, process.sample_rate_hz, process.spindle_rpm, process.flutes)
    features.add(signal.astype(np.float32))
    return Observation(cut, features.finish(), process.conditions)


@cache
def simulated_cut(cut, process=PROCESS, seed=0, **faults):
    return measured(cut, SimulatedTool("t", process, seed, **faults).cut_signal(cut), process)


def life(cuts=60, **options):
    return [simulated_cut(cut, **options) for cut in range(1, cuts + 1)]


def altered(cuts, change, total=60):
    tool = SimulatedTool("t", PROCESS, 0)
    return [
        measured(o.cut, change(tool.cut_signal(o.cut), o.cut)) if o.cut in cuts else o for o in life(total)
    ]


def only(observations, keep):
    return [replace(o, features={n: x for n, x in o.features.items() if keep(n)}) for o in observations]


def tripled(observation):
    sizes = ("__std", "__mean")
    return replace(
        observation, features={n: 3 * x if n.endswith(sizes) else x for n, x in observation.features.items()}
    )


@pytest.mark.parametrize(
    "name", [pytest.param("phm2010_features", marks=pytest.mark.soak), "phm2010_samples"]
)
def test_phm_cutters_raise_load_growth_once_and_nothing_else(real_data, name):
    for history in real_tools(real_data / "force" / name):
        read = set(watched(history.feature_names))
        cuts = only(history.observations(), read.__contains__)
        [(cut, kind)] = alerts(cuts)
        assert kind == "load_growth"
        assert cut > 20
        assert alerts(only(cuts, lambda name: name.startswith("force")), "load_growth") == []
        for index in range(12):
            assert alerts([*cuts[:index], tripled(cuts[index]), *cuts[index + 1 : 20]]) == []


def test_nuaa_raises_only_its_silent_vibration_cuts(real_data):
    found = {
        (history.tool, cut, health.faulty_channels, *sorted(health.faults.keys() - {"load_growth"}))
        for history in real_tools(real_data / "force" / "nuaa")
        for cut, health in zip(history.cuts.tolist(), healths(history.observations()), strict=True)
        if health.faults.keys() - {"load_growth"}
    }
    assert found == {(*place, ("vibration",), "sensor_fault") for place in [("W1", 18), ("W4", 8), ("W4", 9)]}


@pytest.mark.parametrize("cuts", [8, 60, 1000])
def test_growth_is_raised_once_whatever_the_life(cuts):
    sizes = (1 + 1.2 * np.linspace(0, 1, cuts) ** 2) * np.exp(0.02 * NOISE[:cuts])
    [(cut, kind)] = alerts([Observation(i + 1, {"a__std": x}) for i, x in enumerate(sizes.tolist())])
    assert kind == "load_growth"
    assert 0.45 < cut / cuts <= 0.9


def test_drift_is_not_load():
    drifting = altered(range(61), lambda signal, cut: signal + 30.0 * cut * np.c_[[1, 1, 1, 1, 0]])
    assert alerts(drifting) == alerts(life())
    assert healths(drifting)[-1].load_growth == pytest.approx(healths(life())[-1].load_growth, abs=1e-3)


@pytest.mark.parametrize("flat", [0 * NOISE, 0 * NOISE + 500.1, 1.5 * NOISE + 20, 1e-3 * NOISE, None])
@pytest.mark.parametrize("start", [2, 20])
def test_a_flat_channel_is_one_fault_and_is_left_out_until_it_returns(flat, start):
    out = range(start, 30)
    if flat is None:
        cuts = [only([o], lambda name: "force_x" not in name)[0] if o.cut in out else o for o in life()]
    else:
        cuts = altered(out, lambda signal, cut: np.vstack([flat, signal[1:]]))
    assert alerts(cuts, "load_growth") == [(start, "sensor_fault")]
    found = healths(cuts)
    for observation, health, seen in zip(cuts, found, observed(cuts), strict=True):
        kept = seen.features
        assert (
            ("force_x_n__rms" in kept)
            == (observation.cut not in out)
            == ("sensor_fault" not in health.faults)
        )
        assert "force_y_n__rms" in kept
    assert found[-1].load_growth == pytest.approx(healths(life())[-1].load_growth, abs=0.05)


@pytest.mark.parametrize("size", [0.0, 1e-4])
def test_all_channels_flat_is_a_sensor_fault_and_keeps_the_growth(size):
    cuts = altered(range(52, 56), lambda signal, cut: size * np.tile(NOISE, (5, 1)))
    assert alerts(cuts) == [*alerts(life()), (52, "sensor_fault")]
    assert healths(cuts)[-1] == healths(life())[-1]


@pytest.mark.parametrize(("size", "raised"), [(0.0, [(1, "sensor_fault")]), (0.01, [])])
def test_a_channel_that_comes_alive_is_not_load(size, raised):
    assert alerts(altered(range(10), lambda signal, cut: np.vstack([size * NOISE, signal[1:]]), 25)) == raised


@pytest.mark.parametrize("fault", ["chipped_at", "broken_at"])
@pytest.mark.parametrize("at", [4, 25])
@pytest.mark.parametrize(
    ("channel", "teeth"), [("vibration", True), *product(["", "force_y", "force_z"], [True, False])]
)
def test_damage_is_caught_at_its_cut_and_stays_open(fault, at, channel, teeth):
    cuts = only(life(35, **{fault: at}), lambda n: n.startswith(channel) and (teeth or "peak_rate" not in n))
    assert alerts(cuts, "load_growth") == [(at, "breakage")]
    assert "breakage" in healths(cuts)[-1].faults


@pytest.mark.parametrize("channel", ["", *CHANNELS])
def test_a_snapped_tool_is_breakage(channel):
    air = SimulatedTool("t", PROCESS, 0).air_signal
    cuts = only(altered(range(15, 26), lambda signal, cut: air(cut), 25), lambda n: n.startswith(channel))
    assert alerts(cuts) == [(15, "breakage")]
    assert "snapped" in healths(cuts)[-1].faults["breakage"]


@pytest.mark.parametrize("at", [1, 2, 3, 4, 5, 6, 20])
def test_a_hard_spot_leaves_no_trace(at):
    cuts = altered([at], lambda signal, cut: 3 * signal, 25)
    assert alerts(cuts) == []
    assert healths(cuts)[-1].load_growth == pytest.approx(healths(life(25))[-1].load_growth, abs=0.03)


def test_a_jump_that_lasts_is_raised_and_ends_when_the_load_is_back():
    cuts = altered(range(10, 14), lambda signal, cut: 3 * signal, 25)
    assert alerts(cuts) == [(11, "breakage")]
    assert healths(cuts)[-1].faults == {}


@pytest.mark.parametrize("job", [lambda cut: cut > 25, lambda cut: cut % 3, lambda cut: cut // 8 % 2])
def test_growth_carries_across_changed_conditions(job):
    jobs = [PROCESS, replace(PROCESS, feed_mm_per_tooth=0.08, depth_mm=4), replace(PROCESS, depth_mm=0.4)]
    [(cut, kind)] = alerts([simulated_cut(cut, jobs[job(cut)]) for cut in range(1, 61)])
    assert kind == "load_growth"
    assert 0 <= cut - alerts(life())[0][0] < 20


def test_conditions_may_jitter():
    cuts = [replace(o, conditions={"spindle_rpm": 6400 * (1 + 0.02 * (-1) ** o.cut)}) for o in life()]
    assert healths(cuts) == healths(life())


def test_a_partly_recorded_cut_says_nothing():
    cuts = life(12, broken_at=10)
    *_, last, partial = healths([*cuts, Observation(13, {})])
    assert "breakage" in partial.faults
    assert vars(partial) == vars(last)


def test_other_spellings_name_their_channels():
    def cut(number, rms, mean):
        return Observation(
            number, {"Fx_rms": rms, "Fx_mean": mean, "Fx_energy": 1.0, "RMS Fy": 2.0, "f17": 0.0}
        )

    cuts = [cut(i, np.hypot(3, i), i) for i in range(1, 12)] + [cut(12, 50.0, 50.0)]
    assert alerts(cuts) == [(12, "sensor_fault")]
    assert set(observed(cuts)[-1].features) == {"RMS Fy", "f17"}


def test_names_that_say_nothing_give_growth_only():
    cuts = [
        Observation(c, {f"f{i}": (1 + c / 50) * (i % 7 or c % 2) for i in range(500)}) for c in range(1, 50)
    ]
    assert [kind for _, kind in alerts(cuts)] == ["load_growth"]
    assert len(watched(cuts[0].features)) == 64


@pytest.mark.parametrize(
    ("channel", "faults"),
    [
        ("spindle_power_w", {"load_growth"}),
        ("P_spindle_kW", {"load_growth"}),
        ("force_z_n", set()),
        ("load_cell_z", set()),
    ],
)
@pytest.mark.parametrize("beside", [{}, {f"acc_{axis}__std": 2.0 for axis in "xyz"}])
def test_a_rising_mean_is_load_in_a_drive_and_drift_in_an_amplifier(channel, faults, beside):
    cuts = [
        Observation(
            cut, {f"{channel}__mean": 800.0 + 8 * cut, f"{channel}__std": 5 + 0.01 * (cut % 3), **beside}
        )
        for cut in range(1, 60)
    ]
    assert healths(cuts)[-1].faults.keys() == faults


def test_a_role_that_is_set_overrules_the_name():
    cuts = [Observation(cut, {"ai0__mean": 800.0 + 8 * cut, "ai0__std": 5.0}) for cut in range(1, 60)]
    assert healths(cuts)[-1].faults == {}
    assert healths(cuts, roles={"ai0": "drive"})[-1].load_growth == pytest.approx(0.53, abs=0.02)


def test_a_drive_that_stands_still_is_no_fault_and_one_that_drops_to_zero_is_one_once():
    def cut(number, load):
        return Observation(
            number, {"Fx__std": 9.0, "x_load__mean": load, "x_load__std": 0.0, "y_load__std": 0.0}
        )

    assert alerts([cut(n, 30.0 + n % 2) for n in range(1, 40)]) == []
    assert alerts([cut(n, 0.0 if n % 10 > 7 else 30.0) for n in range(1, 40)]) == [(8, "sensor_fault")]
