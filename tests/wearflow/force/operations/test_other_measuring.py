"""Levels that change because of how they are measured, and not because of the tool."""

from dataclasses import replace

import numpy as np
import pytest

from tests.wearflow.force.made_up import Shop, alerts, healths, observed


@pytest.mark.parametrize("operations", [1, 3])
@pytest.mark.parametrize("factors", [(1, 1, 1, 1.4), (1.15,) * 4, (2.5,) * 4])
def test_cuts_that_version_1_zeroed_otherwise_make_no_jump_and_no_alert(operations, factors):
    order = list(range(operations)) * (60 // operations)
    cuts = Shop(operations, noise=0.005).cuts(order, 0.2, lambda n: np.array(factors) ** (n > 30), True)
    cuts[30:] = [replace(cut, sample_rate_hz=10_000.0) for cut in cuts[30:]]
    last = observed(cuts)[-1]
    assert [last.features[name] / first for name, first in last.reference.items()] == pytest.approx(
        [1.17] * 4, abs=0.04
    )
    assert healths(cuts)[-1].load_growth == pytest.approx(0.17, abs=0.04)
    assert alerts(cuts) == []


def test_where_version_1_measured_alike_no_cut_is_lost_to_relearning():
    cuts = Shop(3, noise=0.005).cuts([0, 1, 2] * 20, 0.2, named=True)
    upgraded = cuts[:30] + [replace(cut, sample_rate_hz=10_000.0) for cut in cuts[30:]]
    assert observed(upgraded) == observed(cuts)


def test_a_fall_that_all_channels_share_is_no_sensor_fault():
    def stepped(*factors):
        return alerts(Shop(1, noise=0.005).cuts([0] * 30, 0, lambda n: np.array(factors) ** (n > 15), True))

    assert stepped(0.26, 0.28, 0.34, 0.36) == []
    assert stepped(0.26, 1, 1, 1) == stepped(0.03, 0.34, 0.34, 0.36) == [(16, "sensor_fault")]
