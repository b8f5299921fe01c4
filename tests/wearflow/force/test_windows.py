from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.wearflow.force.streams import START, WINDOWS, chunk, chunks, restarted, signal, spans, stored
from wearflow.errors import InputError
from wearflow.force.features.accumulator import FeatureAccumulator
from wearflow.force.windows import REMEMBERED_STREAMS, CutWindower, measure_cuts

X = np.random.default_rng(0).normal(50, 5, (2, 1000)).astype(np.float32)


def opened():
    windower = CutWindower()
    assert windower.push(chunk(X, cut=1)) == []
    return windower


def test_a_numbered_cut_is_all_its_samples():
    said = {"cut": 7, "flutes": 2, "conditions": {"spindle_rpm": 6000.0}, "tool_type": "mill"}
    (cut,) = measure_cuts(chunks(X, **said))
    whole = FeatureAccumulator(("c0", "c1"), 2000.0, 6000.0, 2)
    whole.add(X)
    assert cut.features == whole.finish()
    assert (cut.cut, cut.tool_type, cut.time, cut.start_s, cut.end_s) == (7, "mill", START, 0, 0.5)
    assert (cut.missing_samples, cut.truncated) == (0, False)


@pytest.mark.parametrize(
    "closing",
    [
        chunk(X[:, :0], 1000, end_of_cut=True),
        chunk(X[:, :0], 1000, end_of_stream=True),
        chunk(X, 1000, cut=2),
        chunk(X, 1000),
        chunk(X, 1000, cut=1, tool="t2"),
        chunk(X[:1], 0, 500.0, cut=1, stream="b"),
    ],
)
def test_what_closes_a_cut(closing):
    windower = opened()
    (cut,) = windower.push(closing)
    assert (cut.tool, cut.stream, cut.cut, cut.end_s, cut.truncated) == ("t1", "a", 1, 0.5, False)
    assert windower.push(closing) == []


def test_a_resent_stream_neither_emits_nor_closes():
    old = [chunk(X, cut=1), chunk(X[:, :0], 1000, end_of_stream=True)]
    new = [chunk(X, first, cut=2, stream="b") for first in (0, 1000)]
    assert list(measure_cuts([*old, new[0], *old, new[1]])) == list(measure_cuts(old + new))


def test_only_so_many_streams_are_remembered():
    windower = CutWindower()
    for index in range(REMEMBERED_STREAMS + 20):
        windower.push(chunk(X[:1, :2], cut=1, stream=f"s{index}"))
    assert len(windower.state.earlier) == REMEMBERED_STREAMS


def test_gaps_in_and_between_numbered_cuts():
    sent = [chunk(X, 0, cut=1), chunk(X, 1300, cut=1), chunk(X, 2300, cut=2), chunk(X, 3400, cut=3)]
    marks = [(cut.missing_samples, cut.truncated) for cut in measure_cuts(sent)]
    assert marks == [(300, False), (0, True), (0, True)]


def test_time_ignores_jitter_and_follows_a_clock_step():
    late_s = [0, 0.05, -0.09, 60, 60.02]
    sent = [
        chunk(X, 1000 * index, cut=index + 1, time=START + timedelta(seconds=index / 2 + late))
        for index, late in enumerate(late_s)
    ]
    assert [(cut.time - START).total_seconds() for cut in measure_cuts(sent)] == [0, 0.5, 1, 61.5, 62]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (chunk(X, 1000, 1000.0, cut=2), "rate changed"),
        (chunk(X, 1000, cut=2, channels=("c1", "c0")), "channels changed"),
        (chunk(X, 0, stream="b", channels=("c0",)), "shape"),
        (chunk(X * np.nan, 1000, cut=2), "NaN"),
        (chunk(X * 1e35, 1000, cut=2), "beyond"),
        (chunk(X, 10**12, cut=2, time=START), "leaps"),
        (chunk(X, 0, 0.01, stream="b", time=START.replace(2099, 12, 31)), "2099"),
    ],
)
def test_a_refused_chunk_changes_nothing(bad, cause):
    windower = opened()
    with pytest.raises(InputError, match=cause):
        windower.push(bad)
    assert stored(windower) == stored(opened())


def test_machines_do_not_mix():
    pairs = zip(chunks(X, cut=1), chunks(X, cut=1, machine="other"), strict=True)
    assert spans(list(measure_cuts(one for pair in pairs for one in pair))).tolist() == [[0, 0.5]] * 2


def is_plain(value):
    if type(value) is dict:
        return all(map(is_plain, value.values()))
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str, np.ndarray)


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([25.0, 300.0, 2000.0]), st.sampled_from([None, None, None, 1]))
def test_chunking_repeats_and_restarts_change_nothing(seed, rate_hz, number):
    random = np.random.default_rng(seed)
    cuts = [(*edges, 10 ** random.uniform(0, 3)) for edges in np.sort(random.uniform(-2, 9, 8)).reshape(4, 2)]
    kinds = random.choice(["force", "vibration", "power"], random.integers(1, 3))
    samples = np.array([signal(kind, cuts, 8, rate_hz, seed, random.choice([0.01, 0.6])) for kind in kinds])
    count = samples.shape[1]
    lost = random.integers(count) + np.array([0, random.choice([0, 3, count // 8])])
    lost = np.minimum(lost, count)

    def received(edges):
        sent = chunks(samples, rate_hz, [*edges, *lost], cut=number)
        return [one for one in sent if not lost[0] <= one.header.first_sample < lost[1]]

    windower, found = CutWindower(), []
    sent = received([*random.integers(0, count, 60), *range(40, 50)])
    for index, one in enumerate(sent):
        first, size = one.header.first_sample, one.samples.shape[1]
        overlap = chunk(one.samples[:, : size // 2], first, rate_hz, cut=number)
        for message in (overlap, one, sent[random.integers(index + 1)]):
            found += windower.push(message)
        if index % 3 == 0:
            assert is_plain(WINDOWS.encode(windower.state))
            windower = restarted(windower)
    assert found + windower.close() == list(measure_cuts(received([])))


def test_a_state_does_not_change_as_the_windower_goes_on():
    sent = chunks(signal("force", [(1, 2, 50)], 3))
    windower = CutWindower()
    for one in sent[:15]:
        windower.push(one)
    state = windower.state
    expected = [cut for one in sent[15:] for cut in windower.push(one)]
    assert len(expected) == 1
    for _ in range(2):
        restored = CutWindower(state)
        assert [cut for one in sent[15:] for cut in restored.push(one)] == expected
