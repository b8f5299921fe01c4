from datetime import timedelta

import numpy as np
import pytest

from wearflow.recordings.overview import STEPS, Overview
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.samples import ChunkHeader, SampleChunk

RATE_HZ = 1000.0


def overview_of(signal, size, left_out=range(0)):
    def chunk(first):
        time = EARLIEST_TIME + timedelta(seconds=first / RATE_HZ)
        place = {"machine": "m", "stream": "s", "tool": "t", "first_sample": first, "time": time}
        return SampleChunk(
            ChunkHeader(sample_rate_hz=RATE_HZ, channels=("Fx",), **place), signal[None, first : first + size]
        )

    overview, chunks = (
        Overview(),
        [chunk(first) for first in range(0, len(signal), size) if first not in left_out],
    )
    assert len(list(overview.watch(chunks))) == len(chunks)
    return overview


@pytest.mark.parametrize("size", [777, 4096, 10**6])
def test_each_step_has_its_own_samples_bounds_however_they_were_chunked(size):
    signal = np.random.default_rng(0).normal(size=3 * STEPS).astype(np.float32)
    overview = overview_of(signal, size)
    at_s, low, high = overview.between("Fx", 0, overview.length_s, 1024)
    steps = signal.reshape(1024, -1)
    assert overview.length_s == pytest.approx(len(signal) / RATE_HZ)
    assert at_s == pytest.approx(np.arange(1024) * steps.shape[1] / RATE_HZ)
    assert (low.tolist(), high.tolist()) == (steps.min(axis=1).tolist(), steps.max(axis=1).tolist())


def test_a_gap_is_drawn_as_one():
    overview = overview_of(np.ones(3000, np.float32), 1000, left_out=[1000])
    assert np.isnan(overview.between("Fx", 0, 3, 3)[1]).tolist() == [False, True, False]
