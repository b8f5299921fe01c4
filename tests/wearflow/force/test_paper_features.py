import numpy as np
import pytest

from wearflow.errors import InputError
from wearflow.force.features.accumulator import FeatureAccumulator
from wearflow.force.features.paper import paper_features


def names(channels, rpm=6_000.0):
    accumulator = FeatureAccumulator(channels, 10_000.0, rpm, 2)
    accumulator.add(np.random.default_rng(0).normal(size=(len(channels), 2_000)).astype(np.float32))
    return list(accumulator.finish())


@pytest.mark.parametrize(
    "spelling", ["F{}", "f_{}", "force_{}_n", "Force {}", "{}-Force [kN]", "F{} (N)", "cutting__force_{}"]
)
@pytest.mark.parametrize("axes", ["xyz", "XYZ"])
def test_finds_table_ii(spelling, axes):
    x, y, z = (spelling.format(axis) for axis in axes)
    expected = {
        x: "amplitude_ratio first_difference harmonic_power max_force_level total_amplitude std",
        y: "amplitude_ratio first_difference kurtosis",
        z: "amplitude_ratio harmonic_power mean skew",
    }
    found = paper_features(names(["vib_x", z, "feed_x", y, "Mz", x]))
    assert sorted(found) == sorted(f"{c}__{name}" for c, row in expected.items() for name in row.split())


@pytest.mark.parametrize(
    ("channels", "rpm", "message"),
    [
        (["Fx", "Fy", "vib_z"], 6e3, "force_z.*--features"),
        (["Fx", "Fy", "Fz"], None, "spindle_rpm and flutes.*--features"),
        (["Fx", "force_x", "Fy", "Fz"], 6e3, "both Fx and force_x.*--features"),
    ],
)
def test_says_what_to_do_without_them(channels, rpm, message):
    with pytest.raises(InputError, match=message):
        paper_features(names(channels, rpm))
