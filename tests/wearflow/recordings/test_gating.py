from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.errors import InputError
from wearflow.recordings.gating import Gating


def read(gate, tool, edges=()):
    """Each sample's gate and tool number."""
    samples = np.array([gate, np.arange(len(gate)), tool], np.float32)
    gating, said = Gating(("Gate", "Fx", "Tool"), "gate", "TOOL"), []
    assert gating.channels == ("Fx",)
    for start, stop in pairwise(sorted([0, *edges, len(gate)])):
        for stretch in gating.split(samples[:, start:stop]):
            assert stretch.samples[0, 0] == start + stretch.offset == len(said)
            said += [(stretch.cutting, stretch.tool_number)] * stretch.samples.shape[1]
    return said


def test_a_controls_whole_numbers_count_at_once():
    assert read([0, 1, 0, 1], [0, 3, 3, 12]) == [(False, None), (True, "3"), (False, "3"), (True, "12")]


@pytest.mark.parametrize("high", [1.0, 3.3, 5.0, 24.0])
def test_a_noisy_line_with_spikes_gives_each_run_once(high):
    true = np.tile(np.repeat([0.0, 1.0], 500), 5)
    line = high * (true + 0.05 * np.random.default_rng(0).standard_normal(len(true)))
    line[[100, 700, 1700]] = high * 1.013, high * 4.013, 0.013
    found = np.flatnonzero(np.diff([cutting for cutting, _ in read(line, 0 * line)]))
    assert found == pytest.approx(np.flatnonzero(np.diff(true)), abs=16)


def test_an_analogue_tool_number_skips_the_numbers_that_it_passes():
    line = np.concatenate([np.full(200, 3.0), np.linspace(3, 9, 30), np.full(200, 9.0), np.zeros(200)])
    line += 0.15 * np.random.default_rng(0).standard_normal(len(line))
    assert [tool for (_, tool), _ in groupby(read(0 * line, line))] == ["3", "9", None]


@given(
    st.lists(st.tuples(st.sampled_from([0, 0.2, 0.9, 1, 2.4, 5, 23.7]), st.integers(1, 20)), min_size=1),
    st.data(),
)
def test_the_split_into_calls_leaves_no_trace(runs, data):
    line = np.repeat(*zip(*runs, strict=True))
    edges = data.draw(st.lists(st.integers(0, len(line))))
    assert read(line, line[::-1], edges) == read(line, line[::-1])


def test_wrong_names_are_refused():
    with pytest.raises(InputError, match="no channel 'cut' for the gate; choose one of Fx, G"):
        Gating(("Fx", "G"), "cut", None)
    with pytest.raises(InputError, match="no channel is left"):
        Gating(("G",), "G", None)
