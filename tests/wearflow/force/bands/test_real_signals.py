"""The bands on real signals. The snaps are made by putting air in the place of the rest of a real cut."""

from dataclasses import replace

import numpy as np
import pytest

from tests.wearflow.force.bands.shift import Shift, recorded_names, seconds, snapped, watch
from wearflow.datasets.force import open_force_dataset
from wearflow.evaluation.part_programs import deal_operations
from wearflow.recordings.chunking import recording_chunks
from wearflow.recordings.reader import open_recording


@pytest.fixture(scope="module")
def slots(real_data):
    """Four real slots of a second each, at four feeds."""
    paths = [real_data / f"recordings/dynoware_slot_feed{feed}.csv" for feed in (600, 1500, 300, 900)]
    return [
        np.hstack([c.samples for c in recording_chunks(open_recording(path))])[:, :10_000] for path in paths
    ]


def slot_program(slots, lengths, gate):
    """Each part takes its cuts from another place in the recordings."""
    shift, random = Shift(gate, rate_hz=10_000.0), np.random.default_rng(3)

    def loads():
        rolled = [np.roll(slot, 100 * random.integers(100), axis=1) for slot in slots]
        return [
            slot[:, : round(1e4 * s)] * random.normal(1, 0.03)
            for slot, s in zip(rolled, lengths, strict=True)
        ]

    for _ in range(4):
        shift.part(loads())
    return shift, loads()


@pytest.mark.parametrize("lengths", [(1, 1, 1, 1), (1, 0.7, 0.85, 0.5)])
@pytest.mark.parametrize("operation", range(4))
@pytest.mark.parametrize(("gate", "within_s"), [(0.0, 0.3), (0.1, 0.3), (None, 2.0)])
def test_a_snap_in_a_program_of_real_slots_is_seen_in_time(slots, lengths, operation, gate, within_s):
    shift, loads = slot_program(slots, lengths, gate)
    loads[operation:] = [snapped(loads[operation]), *(0 * load for load in loads[operation + 1 :])]
    snap_s = shift.part(loads)[operation] + lengths[operation] / 2
    seen = watch(shift.air(3).chunks(0.1))
    (alarm,), names = seen.alarms, recorded_names(seen.cuts[:16])
    assert 0 < seconds(alarm.time) - snap_s <= seen.sent_s[0] - snap_s + 1e-6 <= within_s
    assert (alarm.evidence.operation, alarm.evidence.channels) == (names[operation - 4], ("Fx", "Fy", "Fz"))
    assert watch(shift.chunks(1.0, until_s=snap_s)).alarms == []


def watched_tools(folder, some=slice(None)):
    dataset = open_force_dataset(folder)
    return {tool: watch(dataset.messages(tool)) for tool in dataset.tools[some]}


@pytest.mark.parametrize(("name", "least_compared"), [("phm2010_samples", 0.8), ("nuaa", 0.0)])
def test_healthy_cutters_raise_nothing(real_data, name, least_compared):
    tools = watched_tools(real_data / "force" / name).values()
    assert [alarm for seen in tools for alarm in seen.alarms] == []
    assert np.mean([said is True for seen in tools for said in seen.in_band]) >= least_compared


def test_snaps_in_a_thinly_sampled_real_cutter_are_all_seen(real_data):
    chunks, random = (
        list(open_force_dataset(real_data / "force/phm2010_samples").messages("c1")),
        np.random.default_rng(0),
    )
    for index in range(14, 315, 15):
        samples = chunks[index].samples.copy()
        rest = samples[:, samples.shape[1] // 2 :]
        rest[:] = random.normal(0, 0.03 * samples.std(axis=1, keepdims=True), rest.shape)
        chunks[index] = replace(chunks[index], samples=samples)
    assert [alarm.cut for alarm in watch(chunks).alarms] == list(range(15, 316, 15))


@pytest.mark.soak
@pytest.mark.parametrize("named", [True, False])
def test_nor_do_they_in_a_part_program(real_data, tmp_path, named):
    dealt = deal_operations(real_data / "force/phm2010_samples", tmp_path, 4, 1, named)
    tools = watched_tools(dealt, slice(1)).values()
    assert [alarm for seen in tools for alarm in seen.alarms] == []
    assert np.mean([said is True for seen in tools for said in seen.in_band]) > 0.6


def test_the_sound_parts_of_the_damaged_cutters_raise_nothing(real_data):
    for seen in watched_tools(real_data / "damaged_edges").values():
        assert {cut.in_band for cut in seen.cuts if 4 <= cut.part <= 6} == {True}
        assert not any(cut.in_band is False for cut in seen.cuts if cut.part <= 6)


@pytest.mark.parametrize("gate", ["CUT_Signal", None])
@pytest.mark.parametrize("tool_number", ["TOOL_Number", None])
def test_a_production_lathe_raises_nothing_when_its_part_is_run_again_and_again(real_data, gate, tool_number):
    drives = [f"{kind}_{spindle}Spindle" for kind in ("Current", "Power") for spindle in ("Main", "Sub")]
    lines = list(filter(None, (gate, tool_number)))
    recording = open_recording(real_data / "recordings/cnc_cut_signal.mat", 1000.0, drives, lines=lines)
    part = list(recording_chunks(recording, gate=gate, tool_number=tool_number))
    again = [
        type(c)(c.header.model_copy(update={"stream": f"part-{n}"}), c.samples * np.float32(1 + n / 50))
        for n in range(6)
        for c in part
    ]
    seen = watch(again)
    assert seen.alarms == []
    assert seen.in_band.count(True) > 5
