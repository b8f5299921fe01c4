import numpy as np
import pytest

from connectors.simulator.milling import Process, SimulatedTool
from wearflow.errors import InputError

PROCESS = Process()


def test_a_signal_depends_only_on_seed_and_cut():
    used = SimulatedTool("a", PROCESS, 3)
    used.pass_signal(9)
    signal = used.pass_signal(4)
    assert signal.dtype == np.float32
    assert signal.shape == (len(PROCESS.channels), 16_000)
    assert np.array_equal(signal, SimulatedTool("b", PROCESS, 3).pass_signal(4))
    assert not np.array_equal(signal, SimulatedTool("a", PROCESS, 4).pass_signal(4))


def test_wear_breaks_in_steadies_and_accelerates():
    tools = [SimulatedTool("t", PROCESS, seed) for seed in range(60)]
    wear_um = np.array([[tool.wear_um(cut).max() for cut in range(61)] for tool in tools])
    rate = np.diff(np.median(wear_um, axis=0))
    assert (np.diff(wear_um) > 0).all()
    assert min(rate[0], rate[-1]) > 2 * rate[25]
    assert np.median(wear_um[:, -1]) == pytest.approx(200, rel=0.1)
    assert wear_um[:, -1].std() > 20


def test_mean_forces_match_the_closed_form_for_a_slot():
    # In a slot, mean Fy = flutes · depth · (Ktc · feed / 4 + Kte / π), and Fx likewise with radial values.
    signals = [SimulatedTool("t", PROCESS, seed).cut_signal(0)[:2, 500:-500] for seed in range(30)]
    expected = 3 * 2 * np.array([-(750 * 0.05 / 4 + 22 / np.pi), 1900 * 0.05 / 4 + 18 / np.pi])
    assert np.mean(signals, axis=(0, 2)) == pytest.approx(expected, rel=0.04)


def test_every_channel_grows_with_wear_and_the_teeth_show():
    tool = SimulatedTool("t", PROCESS, 1)
    new, worn = tool.cut_signal(2), tool.cut_signal(60)
    assert ((worn**2).mean(axis=1) > 1.3 * (new**2).mean(axis=1)).all()
    assert np.abs(np.fft.rfft(new[0]))[20:].argmax() + 20 == 320


def test_drift_runs_on_from_pass_to_pass():
    tool = SimulatedTool("t", PROCESS, 2)
    baseline = tool.pass_signal(500)[:, 6000:] - tool.cut_signal(500)
    assert tool.air_signal(501).mean(axis=1) == pytest.approx(baseline[:, -1], abs=0.2)
    assert np.abs(tool.air_signal(501).mean(axis=1) - tool.air_signal(1).mean(axis=1)).max() > 5


def test_an_impossible_process_is_refused():
    with pytest.raises(InputError, match="flutes = 0"):
        Process(flutes=0)


@pytest.mark.parametrize("fault", ["chipped_at", "broken_at"])
def test_a_damaged_flute_shows_once_a_revolution_from_its_cut_on(fault):
    whole, damaged = SimulatedTool("t", PROCESS, 1), SimulatedTool("t", PROCESS, 1, **{fault: 10})
    assert np.array_equal(whole.cut_signal(9), damaged.cut_signal(9))
    for cut in (10, 30):
        before, after = (np.abs(np.fft.rfft(t.cut_signal(cut)[0]))[105:110].max() for t in (whole, damaged))
        assert after > 3 * before


def test_the_next_flute_removes_what_a_lost_one_leaves():
    # The same metal goes, so a third of the edge force is all that mean Fy loses.
    means = [
        [
            SimulatedTool("t", PROCESS, seed, broken_at=at).cut_signal(0)[1, 500:-500].mean()
            for at in (None, 0)
        ]
        for seed in range(20)
    ]
    whole, broken = np.mean(means, axis=0)
    assert whole - broken == pytest.approx(2 * 18 / np.pi, rel=0.15)
