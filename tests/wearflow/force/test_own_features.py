import logging
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.errors import InputError
from wearflow.force.own_features import STRETCH_SAMPLES, OwnFeatureAccumulator
from wearflow.force.own_functions import load_functions
from wearflow.force.windows import CutWindower, WindowState, measure_cuts
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.samples import ChunkHeader, SampleChunk
from wearflow.storage.codec import Format

WINDOWS = Format("cut_windows", WindowState)
SIGNAL = np.random.default_rng(0).normal(3.0, 1.0, (2, 5 * STRETCH_SAMPLES + 77)).astype(np.float32)


def average(channels, rate_hz):
    return {name: samples.mean() for name, samples in channels.items()}


def middle(channels, rate_hz):
    return np.median(channels["Fx"])


def seconds(channels, rate_hz):
    return len(channels["Fx"]) / rate_hz


def chunk(first, samples, **header):
    header = {"machine": "m", "stream": "s", "tool": "t", "time": EARLIEST_TIME, "cut": 1} | header
    return SampleChunk(
        ChunkHeader(first_sample=first, sample_rate_hz=1e4, channels=("Fx", "Fy"), **header), samples
    )


def features(chunks, *functions, live=False):
    (cut,) = measure_cuts(chunks, load_functions(functions, live=live))
    return cut.features


def test_a_short_cut_is_measured_whole():
    samples = SIGNAL[:, : 2 * STRETCH_SAMPLES - 1]
    found = features([chunk(0, samples)], middle, seconds, average)
    assert found["all__middle"] == np.median(samples[0].astype(float))
    assert found["all__seconds"] == 6.5535
    assert found["Fy__average"] == samples[1].astype(float).mean()


@given(st.lists(st.integers(1, SIGNAL.shape[1] - 1), unique=True, max_size=5))
def test_a_long_cut_gives_the_same_however_it_is_chunked_and_restored(borders):
    own, edges = load_functions([average, middle]), [0, *sorted(borders), SIGNAL.shape[1]]
    windower = CutWindower(own=own)
    for start, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        windower.push(chunk(start, SIGNAL[:, start:end]))
        windower = CutWindower(
            WINDOWS.decode(pickle.loads(pickle.dumps(WINDOWS.encode(windower.state)))), own
        )
    (cut,) = windower.close()
    stretches = np.split(SIGNAL[0].astype(float), STRETCH_SAMPLES * np.arange(1, 5))
    medians = np.average([np.median(one) for one in stretches], weights=[len(one) for one in stretches])
    assert cut.features["all__middle"] == pytest.approx(medians, rel=1e-12)
    assert cut.features["Fx__average"] == pytest.approx(SIGNAL[0].astype(float).mean(), rel=1e-12)


def test_its_state_is_bounded_and_absent_with_no_function():
    accumulator = OwnFeatureAccumulator(load_functions(average), ("Fx", "Fy"), 1e4)
    for _ in range(10):
        accumulator.add(SIGNAL)
        assert accumulator.state.waiting.shape[1] < 2 * STRETCH_SAMPLES
    idle = OwnFeatureAccumulator(load_functions(()), ("Fx", "Fy"), 1e4, accumulator.state)
    idle.add(SIGNAL)
    assert (idle.state, idle.finish({"Fx__rms": 1.0})) == (None, {"Fx__rms": 1.0})


def test_no_stretch_spans_a_gap():
    found = features([chunk(0, SIGNAL[:, :1000]), chunk(1500, SIGNAL[:, :3000])], seconds)
    assert found["all__seconds"] == pytest.approx((1000 * 0.1 + 3000 * 0.3) / 4000)


def test_it_gets_the_forces_zeroed_as_the_built_in_features_do():
    air = chunk(0, 50 + 0.01 * SIGNAL[:, :5000], cut=None, cutting=False)
    found = features([air, chunk(5000, 50 + SIGNAL[:, :5000], cut=None, cutting=True)], average)
    assert found["Fx__average"] == pytest.approx(found["Fx__mean"], abs=1e-4) == pytest.approx(3, abs=0.1)


def broken(channels, rate_hz):
    channels["Fx"][:] = 0
    return channels["Fz"].mean()


def wordy(channels, rate_hz):
    return {"Fx": "high"}


def crest(channels, rate_hz):
    return {"Fx": -1.0}


@pytest.mark.parametrize(
    ("function", "cause"),
    [(broken, "KeyError: 'Fz'"), (wordy, "ValueError"), (crest, "name of a built-in feature")],
)
def test_a_failing_function_ends_a_run_on_files_but_live_costs_only_its_feature(function, cause, caplog):
    chunks = [chunk(0, SIGNAL[:, :500]), chunk(500, SIGNAL[:, :500], cut=2)]
    with pytest.raises(InputError, match=f"{function.__name__}.*{cause}"):
        features(chunks[:1], function)
    with caplog.at_level(logging.ERROR):
        cuts = list(measure_cuts(chunks, load_functions([function, average], live=True)))
    assert [cut.features for cut in cuts] == [features(chunks[:1], average)] * 2
    assert len(caplog.records) == 1


def test_what_cannot_be_measured_is_left_out():
    def unsure(channels, rate_hz):
        return {"Fx": np.nan, "resultant": 2}

    found = features([chunk(0, SIGNAL[:, :500])], unsure)
    assert {name: value for name, value in found.items() if "unsure" in name} == {"resultant__unsure": 2.0}


def variance(channels, rate_hz):
    return 1.0


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ("mine.py", "module:name"),
        ("no_such_module_of_mine:f", "No module named"),
        ("math:pi", "no function"),
        (["math:hypot", "numpy:hypot"], "two feature functions"),
        (lambda channels, rate_hz: 1.0, "cannot be named"),
        (variance, "cannot be named"),  # it would be watched as a channel's level
        ([3], "a function with a name"),
    ],
)
def test_a_wrong_name_is_explained(named, cause):
    path = list(sys.path)
    with pytest.raises(InputError, match=cause):
        load_functions(named)
    assert sys.path == path
