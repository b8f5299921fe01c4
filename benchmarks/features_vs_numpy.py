"""All features of a cut of 3 × 200,000 samples, against the numpy and scipy reference of the tests.

Both sides run in one process, and so with the same settings of the allocator.
"""

import runpy
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from allocator import process_that_keeps_memory
from timing import Result, race

from wearflow.force.features.accumulator import FeatureAccumulator

REFERENCE = Path(__file__).parents[1] / "tests" / "wearflow" / "force" / "features_reference.py"
CHANNELS = ("Fx", "Fy", "Fz")
RATE_HZ, RPM, FLUTES, SAMPLES = 50_000.0, 10_400.0, 3, 200_000

reference_features = runpy.run_path(str(REFERENCE))["reference_features"]


def measure() -> Iterator[Result]:
    with process_that_keeps_memory() as process:
        yield process.submit(both_sides).result()


def both_sides() -> Result:
    angle = 2 * np.pi * RPM / 60 * np.arange(SAMPLES) / RATE_HZ + np.arange(3)[:, None]
    force = 80 * np.sin(FLUTES * angle).clip(0) * (1 + 0.2 * np.sin(angle))
    samples = (force + np.random.default_rng(0).normal(0, 3, force.shape)).astype(np.float32)

    def ours() -> dict[str, float]:
        accumulator = FeatureAccumulator(CHANNELS, RATE_HZ, RPM, FLUTES)
        accumulator.add(samples)
        return accumulator.finish()

    def peer() -> dict[str, float]:
        return reference_features([samples], CHANNELS, RATE_HZ, RPM, FLUTES)

    found, expected = ours(), peer()
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[name] for name in expected], list(expected.values()), rtol=1e-5)
    return race("features_vs_numpy", ours, peer, rounds=21)
