from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.force.features.preview import PreviewBuilder


@given(st.integers(1, 300) | st.integers(1, 50_000), st.data())
def test_is_the_envelope_however_chunked_and_restarted(count, data):
    samples = np.random.default_rng(count).normal(0, 100, (2, count)).astype(np.float32)
    builder = PreviewBuilder(["a", "b"], 1_000.0, -0.5)
    for start, end in pairwise([0, *sorted(data.draw(st.lists(st.integers(0, count), max_size=8))), count]):
        builder.add(samples[:, start:end])
        builder = PreviewBuilder(["a", "b"], 1_000.0, -0.5, builder.state)
    preview = builder.finish()
    step = next(2**power for power in range(20) if count <= 100 * 2**power)
    parts = [samples[1, at : at + step] for at in range(0, count, step)]
    assert (preview.start_s, preview.step_s) == (-0.5, step / 1_000)
    assert preview.low["b"] == [float(f"{part.min():.3e}") for part in parts]
    assert preview.high["b"] == [float(f"{part.max():.3e}") for part in parts]


@pytest.mark.parametrize("missing", [60, 2**53])
def test_a_gap_takes_its_time_and_shows_flat(missing):
    builder = PreviewBuilder(["a"], 1.0)
    builder.add(np.float32([[3, 3]]))
    builder.gap(missing)
    builder.add(np.float32([[9]]))
    preview = builder.finish()
    steps = (missing + 2) // int(preview.step_s)
    assert preview.low == preview.high == {"a": [3] * steps + [9]}


def test_a_leading_gap_delays_the_start():
    builder = PreviewBuilder(["a"], 10.0)
    builder.gap(20)
    assert builder.finish().low == {"a": []}
    builder.add(np.float32([[1]]))
    assert (builder.finish().start_s, builder.finish().low) == (2, {"a": [1]})
