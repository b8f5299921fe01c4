from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.errors import InputError
from wearflow.recordings.chunking import recording_chunks
from wearflow.recordings.reader import Recording
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.samples import decode_samples, encode_samples


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("chunking") / "slot.csv"
    path.touch()
    return path


def chunks_of(path, samples, rate_hz, splits=(), **options):
    names = tuple(f"c{at}" for at in range(len(samples)))
    recording = Recording(path, names, rate_hz, lambda: iter(np.split(samples, sorted(splits), axis=1)))
    return list(recording_chunks(recording, **options))


@given(
    faults=st.dictionaries(st.integers(0, 4999), st.sampled_from([np.nan, -np.inf, 9.9e37, 1.1e12])),
    splits=st.lists(st.integers(0, 5000), max_size=6),
)
def test_every_valid_row_arrives_once_at_its_index(path, faults, splits):
    samples = np.tile(np.arange(5000, dtype=np.float32), (2, 1))
    for at, value in faults.items():
        samples[at % 2, at] = value
    chunks = [decode_samples(encode_samples(chunk)) for chunk in chunks_of(path, samples, 1000, splits)]
    indices = np.concatenate([c.header.first_sample + np.arange(c.samples.shape[1]) for c in chunks])
    assert indices.tolist() == [at for at in range(5000) if at not in faults]
    np.testing.assert_array_equal(np.concatenate([c.samples for c in chunks], axis=1), samples[:, indices])
    assert [c.header.end_of_stream for c in chunks] == [False] * (len(chunks) - 1) + [True]
    assert [c.header for c in chunks] == [c.header for c in chunks_of(path, samples, 1000)]


@pytest.mark.parametrize(
    ("channels", "rate_hz", "size"), [(3, 50_000, 5000), (1, 25, 1024), (64, 100_000, 3259)]
)
def test_chunk_sizes_and_stamps(path, channels, rate_hz, size):
    first, second, *_ = chunks_of(
        path, np.ones((channels, 12_000), np.float32), rate_hz, spindle_rpm=6000, flutes=2
    )
    assert first.samples.shape == (channels, size)
    assert len(encode_samples(first)) < 900_000
    assert (first.header.cut, first.header.flutes, first.header.conditions) == (
        None,
        2,
        {"spindle_rpm": 6000},
    )
    assert second.header.time == EARLIEST_TIME + timedelta(seconds=size / rate_hz)


def test_channels_that_never_meet_are_explained(path):
    with pytest.raises(InputError, match="no row has a valid number"):
        chunks_of(path, np.array([[1, np.nan], [np.nan, 1]], np.float32), 100)
