import numpy as np
import pytest

from wearflow.force.cuts.finding.blocks import FLOOR, MEAN, VARIANCE, BlockBuffer


def test_block_statistics_match_numpy_on_a_large_offset():
    samples = (1e6 + np.random.default_rng(0).integers(-3, 4, (3, 1010)) / 2).astype(np.float32)
    buffer = BlockBuffer.empty(np.array([False, False, True]), 1000.0)
    sent = samples * np.array([[1], [1], [-1]], np.float32)
    buffer = buffer.extended(0, sent[:, :33]).extended(33, sent[:, 33:])
    blocks = samples[:, :1000].astype(np.float64).reshape(3, 50, 20)
    assert pytest.approx(blocks.mean(axis=2), abs=1e-8) == buffer.blocks[MEAN].T
    assert pytest.approx(blocks.var(axis=2, ddof=1)) == buffer.blocks[VARIANCE].T
    assert (buffer.blocks[FLOOR, -1] == 0.5**2 / 4).all()
