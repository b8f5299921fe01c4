import math
import os
import pickle
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow.force.features_reference import reference_features
from wearflow.force.features.accumulator import FeatureAccumulator
from wearflow.force.features.paper import paper_features

CHANNELS = ("Fx", "Fy", "Fz")
SETUPS = [
    (1.0, None, None),
    (25.0, 10_400.0, 3),
    (1_000.0, 3_100.0, 4),
    (10_000.0, 6_000.0, 2),
    (10_000.0, 170.0, 1),
    (50_000.0, 10_400.0, 3),
    (102_400.0, 24_000.0, 2),
]


def noise(count, seed=0, offset=0.0):
    rng = np.random.default_rng(seed)
    return (offset + rng.gamma(2, 10, (3, count)) + 30 * np.sin(np.arange(count) / 7)).astype(np.float32)


def measure(runs, *setup, channels=CHANNELS):
    accumulator = FeatureAccumulator(channels, *setup)
    for run in runs:
        accumulator.add(run)
        accumulator.gap(10**15)
    return accumulator.finish()


def measure_one(signal, *setup):
    found = measure([np.array([signal], np.float32)], *setup, channels=["a"])
    return {name.removeprefix("a__"): value for name, value in found.items()}


lengths = st.lists(st.integers(1, 40) | st.integers(1, 40_000), min_size=1, max_size=3)


@given(st.sampled_from(SETUPS), lengths, st.sampled_from([0.0, -50.0, 1e6]), st.booleans())
def test_agrees_with_numpy(setup, lengths, offset, zeroed):
    runs = [noise(count, seed, offset) for seed, count in enumerate(lengths)]
    zero = offset + np.array([0.1, 20.0, 300.0]) if zeroed else None
    expected = reference_features(runs, CHANNELS, *setup, zero)
    found = measure(runs, *setup, zero)
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        # The peak of a few samples' spectrum is so broad that rounding picks its top bin.
        tolerance = 1e-3 * setup[0] if "dominant" in name and max(lengths) <= 40 else 1e-6
        assert found[name] == pytest.approx(value, rel=1e-5, abs=tolerance), name


@given(st.sampled_from(SETUPS), lengths, st.data())
def test_chunking_and_restarts_change_no_bit(setup, lengths, data):
    runs, zero = [noise(count, seed) for seed, count in enumerate(lengths)], np.array([1.5, 0, -3])
    accumulator = FeatureAccumulator(CHANNELS, *setup, zero)
    for run in runs:
        strided = np.asfortranarray(run)
        strided.flags.writeable = False
        edges = sorted(data.draw(st.lists(st.integers(0, run.shape[1]), max_size=6)))
        for start, end in pairwise([0, *edges, run.shape[1]]):
            accumulator.add(strided[:, start:end])
            accumulator.gap(0)
            accumulator.finish()
            accumulator = FeatureAccumulator(CHANNELS, *setup, zero, accumulator.state)
        accumulator.gap(1)
        accumulator.gap(2)
    assert accumulator.finish() == measure(runs, *setup, zero)


@pytest.mark.soak
def test_the_process_that_compiles_the_kernels_gets_the_bits_of_those_that_load_them(tmp_path):
    script = (
        "from tests.wearflow.force.test_features import SETUPS, measure, noise\n"
        "print([measure([noise(count)], *setup) for setup in SETUPS for count in (37, 1003, 20_011)])"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command, root = [sys.executable, "-c", script], Path(__file__).parents[3]
    compiling, loading = (subprocess.check_output(command, env=env, cwd=root) for _ in range(2))
    assert list(tmp_path.rglob("*.nbc"))
    assert compiling.split() == loading.split()


def test_a_state_does_not_change_as_accumulators_go_on():
    accumulator = FeatureAccumulator(CHANNELS, 10_000.0, 6_000.0, 2)
    accumulator.add(noise(5_000))
    state = accumulator.state
    stored = pickle.dumps(state)
    for user in (accumulator, FeatureAccumulator(CHANNELS, 10_000.0, 6_000.0, 2, state=state)):
        user.add(noise(9_000))
    assert pickle.dumps(state) == stored


def test_memory_is_bounded_and_a_long_cut_stays_exact():
    accumulator, chunk = FeatureAccumulator(CHANNELS, 1_000.0, 3_100.0, 4), noise(2**14, offset=1e5)
    sizes = []
    for _ in range(128):
        accumulator.add(chunk)
        sizes.append(len(pickle.dumps(accumulator.state)))
    assert max(sizes[8:]) < max(sizes[:8]) + 100
    found = accumulator.finish()
    assert found["Fx__kurtosis"] == pytest.approx(scipy.stats.kurtosis(chunk[0].astype(float)) + 3, 1e-9)
    assert found["Fx__skew"] == pytest.approx(scipy.stats.skew(chunk[0].astype(float)), 1e-9)


def test_bands_agree_with_welch():
    signal = noise(8 * 1024)[0]
    hz, density = scipy.signal.welch(signal, 1024.0, nperseg=1024, noverlap=0)
    found = measure_one(signal, 1024.0)
    assert found["band_mid_low"] ** 2 == pytest.approx(density[8:32].sum(), 1e-5)
    assert found["centroid_hz"] == pytest.approx(np.average(hz, weights=density), 1e-5)


@pytest.mark.parametrize(
    ("rate_hz", "count", "hz", "band"),
    [(25.0, 110, 5.0, "high"), (10_000.0, 10_000, 200.0, "mid_low"), (102_400.0, 204_800, 333.0, "low")],
)
def test_a_sine(rate_hz, count, hz, band):
    found = measure_one(3 + 4 * np.sin(2 * np.pi * hz / rate_hz * np.arange(count)), rate_hz)
    expected = {"mean": 3, "std": 8**0.5, "rms": 17**0.5, "kurtosis": 1.5, "skew": 0, f"band_{band}": 8**0.5}
    expected |= {"dominant_hz": hz, "centroid_hz": hz}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.01, abs=1e-4)
    assert len(found) == 18


@pytest.mark.parametrize("start", [0, 13, 37, 61, 88])
def test_two_teeth_of_which_one_cuts_twice_as_deep(start):
    pulse = np.repeat([0.0, -10.0], 25)
    found = measure_one(np.tile(np.hstack([pulse, 2 * pulse]), 1_000)[start:], 10_000.0, 6_000.0, 2)
    expected = {
        "max_force_level": 20,
        "total_amplitude": 15,
        "amplitude_ratio": 2,
        "peak_rate": 1 / 3,
        "first_difference": 5,
        "second_difference": 10,
        "incremental_change": 15,
        "variable_force": 62.5**0.5,
        "tooth_peak_std": 5,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, 0.01)
    assert 0 < found["residual_error"] < 0.01  # runout repeats, so only the first step is a surprise


@pytest.mark.parametrize("rpm", [120.0, 6_000.0, -6_000.0])
def test_harmonic_power_leaves_out_chatter(rpm):
    angle = 2 * np.pi * rpm / 60 * np.arange(200_000) / 10_000
    signal = 50 + 2 * np.sin(angle) + 6 * np.sin(12 * angle) + 9 * np.sin(14.4 * angle)
    assert measure_one(signal, 10_000.0, rpm, 2)["harmonic_power"] == pytest.approx(2 + 18, 0.01)


def test_nothing_spans_a_gap():
    found = measure([np.full((3, 1_234), level, np.float32) for level in (5, 90)], 10_000.0, 6_000.0, 2)
    for name in ("first_difference", "total_amplitude", "band_low", "harmonic_power", "residual_error"):
        assert found[f"Fx__{name}"] == 0
    assert found["Fx__mean"] == 47.5


def test_entry_and_exit_do_not_move_the_steady_level():
    ramp = np.linspace(0, 100, 20_000)
    found = measure_one(np.hstack([ramp, np.full(600_000, 100), ramp[::-1]]), 10_000.0)
    assert found["steady_rms"] == 100 > found["rms"] + 2


@pytest.mark.parametrize("count", [1, 3, 5_000])
def test_a_flat_channel_has_no_shape(count):
    found = measure_one(np.full(count, 0.1), 10_000.0, 6_000.0, 2)
    assert found["std"] == found["p2p"] == 0
    assert found["mean"] == np.float32(0.1)
    assert not found.keys() & {"skew", "kurtosis", "dominant_hz", "centroid_hz", "amplitude_ratio"}


def test_no_samples_give_no_features():
    assert measure([noise(0)], 100.0) == {}


@pytest.mark.parametrize("scale", [1e-20, 1e10])
def test_units_do_not_matter(scale):
    plain, scaled = (measure_one(noise(9_000)[0] * k, 10_000.0, 6_000.0, 2) for k in (1, scale))
    assert scaled.keys() == plain.keys()
    for name in ("kurtosis", "amplitude_ratio", "centroid_hz"):
        assert scaled[name] == pytest.approx(plain[name], 1e-5)


@pytest.mark.parametrize(
    ("rpm", "flutes"), [(None, 2), (6e3, None), (0.0, 2), (1e-300, 2), (1e300, 2), (math.nan, 2), (6e3, 26)]
)
def test_milling_features_need_a_visible_tooth_period(rpm, flutes):
    assert measure([noise(5_000)], 10_000.0, rpm, flutes) == measure([noise(5_000)], 10_000.0)


def test_every_feature_is_documented():
    page = (Path(__file__).parents[3] / "docs" / "features.md").read_text(encoding="utf-8")
    found = measure_one(noise(5_000)[0], 10_000.0, 6_000.0, 2)
    assert len(found) == 30
    assert [name for name in found if f"`{name}`" not in page] == []


def test_real_slots(real_data):
    published = {300: (63.02, 107.51), 600: (107.14, 166.83), 900: (137.67, 207.83), 1200: (171.27, 248.04)}
    published[1500] = (210.74, 315.56)
    amplitudes = []
    for feed, mean_and_rms in published.items():
        path = real_data / "recordings" / f"dynoware_slot_feed{feed}.csv"
        samples = np.loadtxt(path, np.float32, delimiter=",", skiprows=20, encoding="latin-1").T[1:]
        found = measure([samples], 10_000.0, 6_000.0, 2)
        assert found == pytest.approx(reference_features([samples], CHANNELS, 10_000.0, 6_000.0, 2), 1e-5)
        assert (found["Fx__mean"], found["Fx__rms"]) == pytest.approx(mean_and_rms, abs=0.01)
        assert found["Fy__dominant_hz"] == pytest.approx(200, abs=0.5)
        assert found["Fx__harmonic_power"] == pytest.approx(found["Fx__std"] ** 2, 0.05)
        for start in (13, 37, 61):  # the angle at which a recording starts is chance
            later = measure([samples[:, start:]], 10_000.0, 6_000.0, 2)
            assert [later[name] for name in paper_features(list(found))] == pytest.approx(
                [found[name] for name in paper_features(list(found))], rel=0.05, abs=0.01
            )
        amplitudes.append(found["Fx__total_amplitude"])
    assert amplitudes == sorted(amplitudes)
