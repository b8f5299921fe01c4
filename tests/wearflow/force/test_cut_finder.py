from datetime import timedelta

import numpy as np
import pytest

from connectors.simulator.milling import Process, SimulatedTool
from tests.wearflow.force.streams import START, chunk, chunks, find, signal, spans, stored
from wearflow.force.windows import CutWindower, measure_cuts
from wearflow.recordings.chunking import recording_chunks
from wearflow.recordings.reader import open_recording

KINDS = pytest.mark.parametrize("kind", ["force", "vibration", "power"])
TWO = [(1, 2, 60), (3, 4, 60)]
SCENES = {
    "growing load": ([(1 + 1.7 * index, 2 + 1.7 * index, 30 + 20 * index) for index in range(8)], 15),
    "light after heavy": ([(1, 3, 1000), (4, 5, 40), (6, 7, 500)], 8),
    "short and long": ([(1, 1.6, 50), (3, 23, 50)], 24),
    "starts in a cut": ([(-1, 2, 80), (3, 4, 80), (5, 6, 80)], 7),
    "ends in a cut": ([(1, 2, 50), (3, 9, 50)], 5),
    "air": ([], 20),
}


def assert_found(found, cuts, within_s=0.03, total_s=np.inf):
    expected = np.clip([cut[:2] for cut in cuts], 0, total_s).reshape(-1, 2)
    assert spans(found) == pytest.approx(expected, abs=within_s)


@KINDS
@pytest.mark.parametrize("rate_hz", [25.0, 300.0, 5000.0])
@pytest.mark.parametrize("scene", SCENES)
def test_cuts_are_found_under_drift(scene, rate_hz, kind):
    cuts, total_s = SCENES[scene]
    samples = signal(kind, cuts, total_s, rate_hz)
    samples += 0.3 * np.arange(len(samples)) / rate_hz
    assert_found(find(samples, rate_hz), cuts, max(0.03, 6 / rate_hz), total_s)


@KINDS
@pytest.mark.parametrize("scale", [1e-6, -1e6])
def test_units_and_sign_do_not_matter_at_the_highest_rate(kind, scale):
    cuts = [(0.4, 0.52, 20), (1, 1.5, 20)]
    assert_found(find(scale * signal(kind, cuts, 2, 1e5), 1e5), cuts)


@KINDS
@pytest.mark.parametrize("first_s", [-2, 1])
def test_slow_entries_and_exits(kind, first_s):
    cuts = [(first_s, 4, 80), (7, 10, 80)]
    assert_found(find(signal(kind, cuts, 12, ramp_s=1.0)), cuts, 0.55)


@KINDS
def test_spikes_dips_and_hard_spots_make_no_borders(kind):
    samples = signal(kind, [(1, 2, 50), (2.2, 5, 50), (3, 3.3, 400)], 7)
    samples[[100, 1000, 1700, 10_300, 12_000]] += 5000
    assert_found(find(samples), [(1, 5)])


@pytest.mark.parametrize("ramp_s", [0.01, 0.1, 0.5])
@pytest.mark.parametrize("rate_hz", [25.0, 100.0, 2000.0])
def test_a_steep_rise_of_power_is_not_taken_for_shaking(rate_hz, ramp_s):
    cuts = [(1.3, 4, 5000), (6, 8, 5000)]
    assert_found(find(signal("power", cuts, 10, rate_hz, ramp_s=ramp_s), rate_hz), cuts, 0.35)


def test_a_stream_may_start_in_a_cut_that_adds_little_to_the_idle_power():
    cuts = [(-1, 2, 30), (3, 4, 30)]
    assert_found(find(900 + signal("power", cuts, 5)), cuts)


def test_slow_teeth_make_one_cut():
    teeth = [(start_s, start_s + 0.03, 100) for start_s in np.arange(1, 3, 0.1)]
    assert_found(find(signal("power", teeth, 4)), [(1, 2.93)], 0.11)


@pytest.mark.parametrize("rate_hz", [25.0, 300.0, 5000.0])
@pytest.mark.parametrize("name", ["hum 50", "hum 60", "ramp", "walk", "settling", "dead", "quantised"])
def test_air_is_no_cut(name, rate_hz):
    time_s = np.arange(round(12 * rate_hz)) / rate_hz
    noise, steps = np.random.default_rng(1).standard_normal((2, len(time_s)))
    samples = {
        "hum 50": noise + 20 * np.sin(2 * np.pi * 50 * time_s) + 5 * np.sin(2 * np.pi * 150 * time_s),
        "hum 60": noise + 20 * np.sin(2 * np.pi * 60 * time_s),
        "ramp": noise + 5000 + 30 * time_s,
        "walk": noise + steps.cumsum() / np.sqrt(rate_hz),
        "settling": noise + 200 * np.exp(-time_s / 5),
        "dead": np.full(len(time_s), 7.0),
        "quantised": 5 * np.round(0.02 * noise + 0.3 * time_s),
    }[name]
    assert find(samples, rate_hz) == []


def test_an_amplifier_reset_between_cuts_is_no_cut():
    samples = signal("force", TWO, 5)
    samples[5000:] += 300
    assert_found(find(samples), TWO)


@KINDS
@pytest.mark.parametrize("name", ["dead", "quantised", "tone", "slow tone", "noise", "pulses", "counter"])
def test_an_irrelevant_channel_changes_nothing(kind, name):
    time_s = np.arange(10_000) / 2000
    other = {
        "dead": 0 * time_s,
        "quantised": np.floor(time_s / 1.3),
        "tone": 1e4 * np.sin(2 * np.pi * 130 * time_s),
        "slow tone": 1e4 * np.sin(2 * np.pi * 3 * time_s),
        "noise": np.random.default_rng(5).normal(0, 1e4, len(time_s)),
        "pulses": 5.0 * (time_s * 18 % 1 < 0.05) + np.random.default_rng(5).normal(0, 0.01, len(time_s)),
        "counter": time_s,
    }[name]
    assert_found(find([signal(kind, TWO, 5), other]), TWO)
    assert find([signal(kind, [], 5), other]) == []


def test_each_cut_is_zeroed_on_the_air_before_it():
    cuts = [(1 + 4 * index, 2 + 4 * index, 100) for index in range(6)]
    samples = signal("force", cuts, 24, ramp_s=1e-6) + np.arange(48_000) / 2000
    found = find(samples)
    assert [cut.features["c0__mean"] for cut in found] == pytest.approx([100] * 6, abs=2.5)
    last = found[-1]
    assert (last.cut, last.truncated, last.time) == (None, False, START + timedelta(seconds=last.start_s))
    assert last.preview.start_s == pytest.approx(-0.1)
    assert abs(last.preview.high["c0"][0]) < 6
    assert abs(last.preview.high["c0"][-1]) < 6


def test_a_long_cut_ends_though_the_amplifier_drifted_further_than_its_load():
    cuts = [(1, 61, 40), (62, 63, 40)]
    assert_found(find(signal("force", cuts, 64) + np.arange(128_000) / 2000), cuts)


@KINDS
@pytest.mark.parametrize("start_s", [-1, 1])
def test_a_cut_is_emitted_soon_and_memory_is_bounded(kind, start_s):
    windower, sizes, emitted_s = CutWindower(), [], []
    for index, one in enumerate(chunks(signal(kind, [(start_s, 40, 80)], 41))):
        emitted_s += [(index + 1) / 10 for _ in windower.push(one)]
        if index % 7 == 0:
            sizes.append(len(stored(windower)))
    assert emitted_s == [pytest.approx(40.4, abs=0.11)]
    assert max(sizes) < 1.3 * max(sizes[:15])


def test_a_cut_whose_start_was_not_seen_says_so():
    assert [cut.truncated for cut in find(signal("force", [(-1, 2, 60), (3, 4, 60)], 5))] == [True, False]


@KINDS
@pytest.mark.parametrize(
    ("lost_s", "expected"),
    [
        ((1.5, 1.6), [(1, 3, 200, False), (5, 6, 0, False)]),
        ((1.5, 2.0), [(1, 1.5, 0, True), (2, 3, 0, True), (5, 6, 0, False)]),
        ((2.5, 5.5), [(1, 2.5, 0, True), (5.5, 6, 0, True)]),
        ((3.6, 4.5), [(1, 3, 0, False), (5, 6, 0, False)]),
    ],
)
def test_gaps_are_marked_and_never_joined(kind, lost_s, expected):
    sent = chunks(signal(kind, [(1, 3, 60), (5, 6, 60)], 7))
    found = list(measure_cuts(sent[: round(10 * lost_s[0])] + sent[round(10 * lost_s[1]) :]))
    assert_found(found, expected)
    assert [(cut.missing_samples, cut.truncated) for cut in found] == [cut[2:] for cut in expected]


def test_a_found_cut_belongs_to_the_tool_at_its_start_and_has_the_conditions_of_most_of_it():
    samples = signal("force", [(1, 2, 60), (3, 4, 60)], 5)
    said = [("t1", 1.0), ("t1", 2.0), ("t2", 3.0), ("t2", 4.0)]
    edges = [0, 2100, 4000, 5900, 10_000]
    sent = [
        chunk(samples[edges[index] : edges[index + 1]], edges[index], tool=tool, conditions={"feed": feed})
        for index, (tool, feed) in enumerate(said)
    ]
    assert [(cut.tool, cut.conditions["feed"]) for cut in measure_cuts(sent)] == [("t1", 2.0), ("t2", 4.0)]


def test_milling_with_no_air_is_one_cut_though_its_load_changes():
    samples = 300 + signal("force", [(-1, 9, 60), (2, 4, 80)], 6)
    assert_found(find(samples), [(0, 6)])


def test_a_flag_makes_a_cut_of_any_signal_with_no_air():
    samples = signal("power", [], 1)
    sent = [chunk(samples, first, end_of_cut=True) for first in (0, 0, 2000)]
    assert_found(list(measure_cuts(sent)), [(0, 1), (1, 2)])


def test_teeth_at_the_mains_frequency_need_the_spindle_speed():
    samples = 100 + 50 * np.sin(2 * np.pi * 50 * np.arange(4000) / 2000) + signal("vibration", [], 2)
    assert_found(find(samples, conditions={"spindle_rpm": 1000.0}, flutes=3), [(0, 2)])


@pytest.mark.parametrize("channels", [[0, 1, 2, 3, 4], [0], [3], [4]])
def test_a_simulated_tool_gives_every_cut(channels):
    tool = SimulatedTool("t", Process(sample_rate_hz=4000, life_cuts=10), 0)
    samples = np.hstack([tool.pass_signal(cut) for cut in range(1, 13)])[channels]
    assert_found(find(samples, 4000.0), [(1.6 * index + 0.6, 1.6 * index + 1.6) for index in range(12)])


@pytest.mark.parametrize("said", [{}, {"spindle_rpm": 6000.0, "flutes": 2}])
@pytest.mark.parametrize("feed", [300, 600, 900, 1200, 1500])
def test_a_real_slot_with_no_air_is_one_cut(real_data, feed, said):
    recording = open_recording(real_data / "recordings" / f"dynoware_slot_feed{feed}.csv")
    (cut,) = measure_cuts(recording_chunks(recording, **said))
    assert (cut.end_s - cut.start_s, cut.truncated) == (pytest.approx(1.0001), False)


@pytest.fixture(scope="module")
def turning(real_data):
    return list(recording_chunks(open_recording(real_data / "recordings" / "turning_air_cut_air.lvm")))


def test_real_turning_has_one_cut_with_or_without_its_tachometer(real_data, turning):
    rows = (real_data / "recordings" / "turning_air_cut_air.lvm").read_text("latin-1").strip().splitlines()
    assert_found(find(np.loadtxt(rows[-65_000:], usecols=(1, 2, 3, 4)).T, 1e4), [(1.0, 5.2)], 0.1)
    assert_found(list(measure_cuts(turning)), [(1.0, 5.2)], 0.1)


@pytest.mark.parametrize("channels", [[0, 1, 2], [0], [1], [2]])
def test_real_turning_on_any_force_channel_and_from_any_start(turning, channels):
    samples = np.hstack([one.samples for one in turning])[channels]
    for skip in (0, 77, 3130):
        assert_found(find(samples[:, skip:], 1e4), [(1.0 - skip / 1e4, 5.2 - skip / 1e4)], 0.1)
    for skip in (15_000, 20_050, 41_111):
        assert_found(find(samples[:, skip:], 1e4), [(0, 5.2 - skip / 1e4)], 0.1)
    assert find(samples[:, :8000], 1e4) == []
