"""Made-up signals and chunks for the tests of cut windows."""

import pickle
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np

from wearflow.force.windows import CutWindower, WindowState, measure_cuts
from wearflow.records.samples import ChunkHeader, SampleChunk
from wearflow.storage.codec import Format

START = datetime(2025, 3, 1, tzinfo=UTC)
WINDOWS = Format("cut_windows", WindowState)


def stored(windower):
    return pickle.dumps(WINDOWS.encode(windower.state))


def restarted(windower):
    return CutWindower(WINDOWS.decode(pickle.loads(stored(windower))))


def chunk(samples, first=0, rate_hz=2000.0, **fields):
    samples = np.atleast_2d(samples).astype(np.float32)
    header = {
        "machine": "mill",
        "stream": "a",
        "tool": "t1",
        "first_sample": first,
        "time": START + timedelta(seconds=first / rate_hz),
        "sample_rate_hz": rate_hz,
        "channels": tuple(f"c{index}" for index in range(len(samples))),
    }
    return SampleChunk(ChunkHeader(**header | fields), samples)


def chunks(samples, rate_hz=2000.0, edges=None, **fields):
    """Of 0.1 s each, unless `edges` says where to split."""
    samples = np.atleast_2d(samples)
    count = samples.shape[1]
    edges = sorted({0, count, *(range(0, count, round(rate_hz / 10)) if edges is None else edges)})
    return [chunk(samples[:, low:high], low, rate_hz, **fields) for low, high in pairwise(edges)]


def find(samples, rate_hz=2000.0, **fields):
    return list(measure_cuts(chunks(samples, rate_hz, **fields)))


def spans(cuts):
    return np.array([(cut.start_s, cut.end_s) for cut in cuts]).reshape(-1, 2)


def signal(kind, cuts, total_s, rate_hz=2000.0, seed=0, ramp_s=0.01):
    """One channel with a noise of 1. Each cut is (start_s, end_s, size)."""
    random = np.random.default_rng(seed)
    time_s = np.arange(round(total_s * rate_hz)) / rate_hz
    load = np.zeros_like(time_s)
    for start_s, end_s, size in cuts:
        load += size * np.clip(np.minimum(time_s - start_s, end_s - time_s) / ramp_s + 0.5, 0, 1)
    noise = random.standard_normal(len(time_s))
    return (
        noise
        + {
            "force": -300 + load * (1 + 0.6 * np.sin(2 * np.pi * 317 * time_s)),
            "vibration": load * random.standard_normal(len(time_s)),
            "power": 100 + load,
        }[kind]
    )
