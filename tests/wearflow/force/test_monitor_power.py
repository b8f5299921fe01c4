import pytest

from wearflow.force.monitor import watch
from wearflow.hmm.interface import Observation


@pytest.mark.parametrize(("channel", "faults"), [("spindle_power_w", {"load_growth"}), ("force_z_n", set())])
def test_a_rising_mean_is_load_in_a_drive_and_drift_in_an_amplifier(channel, faults):
    state = None
    for cut in range(1, 60):
        features = {f"{channel}__mean": 800.0 + 8 * cut, f"{channel}__std": 5 + 0.01 * (cut % 3)}
        state, health = watch(state, Observation(cut, features))
    assert health.faults.keys() == faults
