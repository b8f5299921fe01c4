from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow.force.streams import START, chunk, chunks
from wearflow.force.joining import joined
from wearflow.force.windows import measure_cuts
from wearflow.records.samples import SampleChunk

SIGNAL = np.random.default_rng(0).normal(0, 1, (2, 2400))
CHANGES = [
    {"cut": 2},
    {"tool": "t2"},
    {"stream": "b"},
    {"conditions": {"spindle_rpm": 900.0}},
    {"clipped": ("c1",)},
    {"feed_hold": True},
    {"end_of_cut": True},
    {"end_of_stream": True},
    {"first_sample": 0},
    {"first_sample": 2300},
    {"time": START + timedelta(seconds=5)},
]


@given(st.dictionaries(st.integers(0, 11), st.sampled_from(CHANGES), max_size=4))
def test_joined_chunks_give_the_same_cuts(changes):
    sent = [
        SampleChunk(one.header.model_copy(update=changes.get(index)), one.samples)
        for index, one in enumerate(chunks(SIGNAL, cut=1))
    ]
    counts, fewer = zip(*joined(sent), strict=True)
    assert sum(counts) == 12
    assert len(fewer) <= 1 + 2 * len(changes)
    assert list(measure_cuts(fewer)) == list(measure_cuts(sent))


def test_a_clock_that_was_set_parts_two_chunks():
    later = chunk(SIGNAL, 2400, time=START + timedelta(seconds=1.201))
    assert [count for count, _ in joined([chunk(SIGNAL), later])] == [1, 1]


@pytest.mark.parametrize(("length", "counts"), [(50_000, [3, 2]), (100_000, [1] * 5), (0, [1] * 5)])
def test_a_joined_chunk_stays_small(length, counts):
    sent = [chunk(np.zeros(length), index * length) for index in range(5)]
    assert [count for count, _ in joined(sent)] == counts
