"""Every real export, against the values that its source states."""

import numpy as np
import pytest

from wearflow.force.windows import measure_cuts
from wearflow.recordings.chunking import recording_chunks
from wearflow.recordings.reader import open_recording


def means(*values, part=slice(None), within=0.006):
    return lambda x: x[:, part].mean(axis=1, dtype=float) == pytest.approx(values, abs=within)


def starts(*values):
    return lambda x: x[0, : len(values)] == pytest.approx(values, abs=1e-6)


def slot(fx, fy, fz, rms):
    def check(x):
        return means(fx, fy, fz)(x) and np.sqrt(np.mean(x[0] ** 2)) == pytest.approx(rms, abs=0.006)

    return 3, 10001, 10_000, check


def gated(x):
    gate, tools = x[0], x[-1]
    first = np.flatnonzero(np.diff(gate) > 0) + 1
    order = [8, 22, 54, 32, 36, 57, 37, 5, 15, 11, 23, 1, 21, 3, 13, 17, 15, 8]
    found = tools[np.diff(tools, prepend=-1) != 0].tolist()
    return (first.size, first[0], first[-1], gate.sum(), found) == (60, 2440, 167136, 109808, order)


EXPORTS = {
    "dynoware_slot_feed300.csv": slot(63.02, -39.80, 55.72, 107.51),
    "dynoware_slot_feed600.csv": slot(107.14, -60.05, 70.91, 166.83),
    "dynoware_slot_feed900.csv": slot(137.67, -71.60, 82.57, 207.83),
    "dynoware_slot_feed1200.csv": slot(171.27, -76.75, 85.23, 248.04),
    "dynoware_slot_feed1500.csv": slot(210.74, -78.49, 83.50, 315.56),
    "slot_forces.mat": (15, 10001, 10_000, lambda x: means(-39.80, 63.02, 55.72)(x[2::5])),
    "cnc_cut_signal.mat": (10, 177000, 1000, gated),
    "turning_air_cut_air.lvm": (
        3,
        65000,
        10_000,
        means(250.4, 287.4, 724.5, part=slice(15000, 50000), within=0.06),
    ),
    "big_endian.tdms": (2, 3500, 1000, means(0.026405, 0.007031, within=1e-6)),
    "daqmx_raw.tdms": (7, 2000, 50_000, starts(-0.184027)),
    "digital_input.tdms": (1, 20000, 2000, means(0.5)),
    "raw_timestamps.tdms": (1, 128, 1000, starts(0, 0.049068)),
    "short.lvm": (2, 10, 25_600, starts(0.914018)),
    "long_single_header_multi_ch.lvm": (3, 16384, 1 / 0.000977, starts(0.052530)),
    "multi_time_column.lvm": (2, 3, 51_200, starts(-0.035229)),
    "no_decimal_separator.lvm": (3, 4, 4000, starts(-0.008807)),
    "with_comments.lvm": (3, 9, 1, starts(1.833787)),
    "with_empty_fields.lvm": (3, 7, 1000, starts(-0.011923)),
}


def test_no_export_is_left_out(real_data):
    assert {path.name for path in (real_data / "recordings").iterdir()} == {*EXPORTS, "SOURCE.md"}


@pytest.mark.parametrize("name", EXPORTS)
def test_export_has_its_stated_values_and_can_be_measured(real_data, name):
    channels, count, rate_hz, has_its_values = EXPORTS[name]
    recording = open_recording(real_data / "recordings" / name, rate_hz if name.endswith(".mat") else None)
    samples = np.concatenate(list(recording.blocks()), axis=1)
    assert samples.shape == (channels, count)
    assert np.isfinite(samples).all()
    assert recording.rate_hz == pytest.approx(rate_hz)
    assert has_its_values(samples)
    assert all(cut.features for cut in measure_cuts(recording_chunks(recording, None, None)))


def test_a_group_and_a_tachometer_can_be_chosen(real_data):
    group = "07/09/2012 06:58:23 PM - Digital Input - Decimated Data_Level1"
    assert open_recording(real_data / "recordings/digital_input.tdms", channels=[group]).rate_hz == 40
    turning = open_recording(real_data / "recordings/turning_air_cut_air.lvm", channels=["taco", "FZ"])
    assert turning.channels == ("Taco", "Fz")
