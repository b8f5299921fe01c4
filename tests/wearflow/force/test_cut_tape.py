import numpy as np
import pytest

from wearflow.force.cuts.tape import FLOOR, MEAN, VARIANCE, Tape


def test_block_statistics_match_numpy_on_a_large_offset():
    samples = (1e6 + np.random.default_rng(0).integers(-3, 4, (3, 1010)) / 2).astype(np.float32)
    tape = Tape.blank(3, 1000.0)
    tape.append(0, samples[:, :33])
    tape.append(33, samples[:, 33:])
    blocks = samples[:, :1000].astype(np.float64).reshape(3, 50, 20)
    assert pytest.approx(blocks.mean(axis=2), abs=1e-8) == tape.blocks[MEAN].T
    assert pytest.approx(blocks.var(axis=2, ddof=1)) == tape.blocks[VARIANCE].T
    assert (tape.blocks[FLOOR, -1] == 0.5**2 / 4).all()
