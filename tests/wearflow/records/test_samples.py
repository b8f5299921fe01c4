import contextlib
import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.records.samples import ChunkHeader, SampleChunk, decode_samples, encode_samples

HEADER = {
    "machine": "mill 1",
    "stream": "s",
    "tool": "Fräser-7",
    "first_sample": 10,
    "time": "2026-01-02T03:04:05Z",
    "sample_rate_hz": 50_000,
    "channels": ["fx", "fy"],
}


def by_the_docs(values=(1, 2, 3, 4, 5, 6), count=3, **changes):
    header = json.dumps({**HEADER, **changes}).encode()
    return (
        b"WFS1" + struct.pack("<II", len(header), count) + header + struct.pack(f"<{len(values)}f", *values)
    )


def test_a_chunk_written_by_another_program_is_read():
    assert decode_samples(by_the_docs()).samples.tolist() == [[1, 2, 3], [4, 5, 6]]


@given(st.integers(0, 300), st.integers(0, 99))
def test_a_chunk_comes_back_as_it_was(count, seed):
    chunk = SampleChunk(ChunkHeader(**HEADER), np.random.default_rng(seed).random((count, 2), np.float32).T)
    decoded = decode_samples(encode_samples(chunk))
    assert decoded.header == chunk.header
    assert np.array_equal(decoded.samples, chunk.samples)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (by_the_docs(values=(1, 2, 3, 4)), "do not make 2 channels of 3"),
        (by_the_docs(schema_version=2), "schema_version"),
        (by_the_docs(time="1970-01-01T00:00:00Z"), "clock"),
        (by_the_docs(time="2026-01-01T00:00:00"), "timezone"),
        (by_the_docs(channels=["a", "a"]), "same name"),
        (by_the_docs(tool="\x1b[2J"), "tool"),
        (by_the_docs(sample_rate_hz=1e9), "sample_rate_hz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_chunk_is_refused_with_its_reason(value, reason):
    with pytest.raises(ValueError, match=reason):
        decode_samples(value)


def test_every_truncation_is_refused():
    whole = by_the_docs()
    for length in range(len(whole)):
        with pytest.raises(ValueError):
            decode_samples(whole[:length])


@given(st.integers(0, len(by_the_docs()) - 1), st.integers(0, 255))
def test_a_damaged_byte_gives_a_refusal_or_a_whole_chunk(place, byte):
    damaged = bytearray(by_the_docs())
    damaged[place] = byte
    with contextlib.suppress(ValueError):
        chunk = decode_samples(bytes(damaged))
        assert chunk.samples.shape == (2, 3)
