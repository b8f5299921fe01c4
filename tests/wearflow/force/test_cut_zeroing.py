"""One rule for zeroing, which subtracts air and nothing else."""

import numpy as np
import pytest

from tests.wearflow.force.streams import chunks, find, signal, spans
from tests.wearflow.force.test_cut_labels import sent
from wearflow.force.windows import measure_cuts

NAMES = {"channels": ("Fz", "ae_rms_v", "P_spindle_kW", "ai3")}
CUT = [(1, 5, 80)]
MIXED = np.array(
    [
        signal("force", CUT, 6, ramp_s=1e-6),
        7 + signal("vibration", CUT, 6, seed=1, ramp_s=1e-6),
        signal("power", CUT, 6, seed=2, ramp_s=1e-6),
        signal("force", CUT, 6, seed=3, ramp_s=1e-6),
    ]
)


def means(cut):
    return [value for name, value in cut.features.items() if name.endswith("__mean")]


def test_one_cut_gives_the_same_features_however_it_was_delimited():
    numbered, gated, found = (
        next(measure_cuts(sent(delimiter, lambda _: NAMES, MIXED)))
        for delimiter in ("number", "gate", "signal")
    )
    assert means(numbered) == pytest.approx([80, 7, 180, 80], abs=2)
    assert gated.features == pytest.approx(numbered.features, rel=0.005)
    assert found.features == pytest.approx(numbered.features, rel=0.005)


def test_drives_and_vibration_are_the_same_in_a_dataset_that_holds_no_air():
    (trained,), (live,) = measure_cuts(chunks(MIXED[:, 2000:10_000], cut=1, **NAMES)), find(MIXED, **NAMES)
    same = [name for name in live.features if name.startswith(("ae_", "P_"))]
    assert [trained.features[name] for name in same] == [live.features[name] for name in same]
    assert (trained.zeroed, live.zeroed) == (False, True)


def test_a_role_overrules_the_name_and_drives_alone_need_no_zero():
    (cut,) = find(MIXED[2], channels=("Fz",), roles={"Fz": "drive"})
    assert (means(cut), cut.zeroed) == (pytest.approx([180], abs=1), None)


def test_what_the_sender_has_zeroed_is_not_zeroed_again():
    (cut,) = find(MIXED[0] + 310, zeroed=True)
    assert (means(cut), cut.zeroed) == (pytest.approx([90], abs=1), True)


def milling(loads, rate_hz=2000.0, each_s=2):
    """A force with no offset. Each load lasts `each_s`; 0 is air."""
    cuts = [(each_s * index, each_s * (index + 1), load) for index, load in enumerate(loads)]
    cuts[0] = (-1, *cuts[0][1:])
    return 300 + signal("force", cuts, each_s * len(loads), rate_hz, ramp_s=1e-6)


@pytest.mark.parametrize("rate_hz", [500.0, 2000.0])
@pytest.mark.parametrize("currents", [(2, -2, 2, -2), (2, 5, 2, 5), (0, 4, 4, 0)])
@pytest.mark.parametrize("ramp_s", [0.001, 0.4])
def test_a_feed_drive_that_changes_does_not_make_air_of_steady_milling(rate_hz, currents, ramp_s):
    steps = np.repeat(currents, round(2 * rate_hz)).astype(float)
    width = max(round(ramp_s * rate_hz), 1)
    current = np.convolve(np.pad(steps, (width - 1, 0), "edge"), np.ones(width) / width, "valid")
    current += np.random.default_rng(1).normal(0, 0.05, len(current))
    (cut,) = find([milling([120] * 4, rate_hz), current], rate_hz, channels=("Fy", "Y current"))
    assert (cut.start_s, cut.end_s, cut.zeroed) == (0, 8, False)
    assert cut.features["Fy__mean"] == pytest.approx(120, abs=1)


def test_a_drive_that_only_reverses_is_no_cut():
    current = np.repeat([3, -3, 3], 4000) + np.random.default_rng(1).normal(0, 0.05, 12_000)
    assert find(current, channels=("x_current",)) == []


def test_a_force_that_did_not_move_is_not_zeroed_and_settles_nothing():
    force = 400 + signal("power", [(5, 6, 90)], 7, ramp_s=1e-6)
    power = signal("power", [(1, 3, 60), (5, 6, 60)], 7, seed=1)
    first, second = find([force, power], channels=("Fc", "power"))
    assert (first.zeroed, round(first.features["Fc__mean"])) == (False, 500)
    assert (second.zeroed, round(second.features["Fc__mean"])) == (True, 90)


@pytest.mark.parametrize("name", ["Fz", "ai0"])
@pytest.mark.parametrize("loads", [[60, 900], [0, 900, 60, 900, 0]])
def test_a_lighter_cut_is_not_subtracted_from_a_heavy_one(name, loads):
    last = find(milling(loads), channels=(name,))[-1]
    assert means(last) == pytest.approx([900], rel=0.01)
    assert spans([last])[0, 0] == pytest.approx(2 * max(np.flatnonzero(loads)), abs=0.03)


@pytest.mark.parametrize("delimiter", ["number", "gate"])
def test_milling_before_a_marked_cut_is_not_its_zero(delimiter):
    cuts = list(measure_cuts(sent(delimiter, lambda _: {"channels": ("Fz",)}, milling([150] * 3))))
    (cut,) = [cut for cut in cuts if cut.start_s == 1]
    assert (means(cut), cut.zeroed) == (pytest.approx([150], abs=1), False)
