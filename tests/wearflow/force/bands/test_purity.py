"""The watch's results follow from the signal alone, and its state is bounded."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.wearflow.force.bands.shift import Shift, milled, scaled, snapped, watch
from wearflow.force.bands import library
from wearflow.force.bands.levels import LevelMeter, Signal
from wearflow.force.watching import MachineWatcher
from wearflow.force.windows import CutWindower


@settings(max_examples=15)
@given(st.sampled_from([0.0, 0.2, None]), st.booleans(), st.integers(0, 2**32 - 1))
def test_chunking_and_restarts_change_nothing(gate, named, seed):
    random, shift = np.random.default_rng(seed), Shift(gate, named, air_s=0.5)
    loads = [milled(200, 1.0), milled(90, 0.6)]
    shift.part(loads, 4)
    shift.part([snapped(loads[0], random.uniform(0.3, 0.55))])
    for _ in range(5):
        shift.air(random.choice([0, 0, 0.4, 3]), feed_hold=random.random() < 0.2)
        shift.cut(
            scaled(loads[random.integers(2)], random.choice([0, 0.3, 1, 1, 3]), random.uniform()), "op2"
        )
    shift.air(3)
    whole = watch(shift.chunks(100.0))
    edges = np.cumsum(random.choice([1, 7, 99, 100, 450, 1500], 400))
    pieces = watch(shift.chunks(edges=edges.tolist()), restart_at=set(random.integers(60, 200, 20).tolist()))
    assert pieces.alarms == whole.alarms
    assert pieces.cuts == whole.cuts
    assert whole.alarms or gate is None


@given(st.integers(0, 2**32 - 1), st.sampled_from([100.0, 2_000.0, 51_200.0]), st.booleans())
def test_levels_are_those_of_numpy(seed, rate_hz, zeroed):
    random = np.random.default_rng(seed)
    signal = Signal(("force", "sound", "power"), ("force", "vibration", "drive"), rate_hz, zeroed)
    size, zero = signal.point_samples, np.array([40.0, 0, 0]) * zeroed
    samples = random.normal([[100], [-3], [-900]], [[30], [2], [5]], (3, 6 * size)).astype(np.float32)
    meter, edges = LevelMeter(signal, zero), [0, *sorted(random.integers(1, 6 * size, 9)), 6 * size]
    got = np.hstack([meter.add(a, samples[:, a:b]) for a, b in pairwise(edges) if b > a])
    blocks = (samples - zero[:, None]).reshape(3, 6, size)[:, :, :: -(-size // 500)]
    rms, spread = np.sqrt((blocks**2).mean(axis=2)), blocks.std(axis=2)
    assert got == pytest.approx(np.array([rms[0] if zeroed else spread[0], spread[1], rms[2]]), rel=1e-5)


def test_the_longest_unused_bands_give_way(monkeypatch):
    monkeypatch.setattr(library, "TUNING", replace(library.TUNING, most_numbers=500))
    shift, watcher = Shift(named=True), MachineWatcher()
    for number in range(9):
        shift.cut(milled(100, 0.5), f"op{number}")
    for chunk in shift.chunks(1.0):
        watcher.push(chunk)
    assert [key.split("\n")[1] for key in watcher.state.bands.bands] == ["op5", "op6", "op7", "op8"]


@pytest.mark.filterwarnings("error")
@settings(max_examples=20)
@given(st.integers(0, 2**32 - 1))
def test_no_odd_signal_costs_a_cut_or_gives_two_alarms_for_one(seed):
    """Dead, clipped, huge and tiny channels at any rate, with holds and gaps."""
    random = np.random.default_rng(seed)
    rate_hz, count = random.choice([1.0, 25.0, 400.0]), int(random.choice([3, 40, 400]))
    names = tuple(
        random.choice(["Fx", "Fy", "vib", "Sload", "ai0"], random.integers(1, 4), replace=False).tolist()
    )
    shift = Shift([0.0, None][random.integers(2)], random.random() < 0.5, rate_hz, names, (0.0,) * len(names))
    shift.noise, shift.air_s = random.choice([0.0, 1.0]), 0.7 + 20 / rate_hz
    for index in range(14):
        load = 50 + 20 * random.standard_normal((len(names), count))
        odd = index > 5 or random.random() < 0.1
        factors = (
            random.choice([0, 1e-20, 0.3, 1, 1, 4, 1e9], (random.choice([1, len(names)]), 1)) if odd else 1
        )
        flags = {"clipped": names[: random.integers(3)], "feed_hold": random.random() < 0.2} if odd else {}
        shift.parts += 1
        shift.cut(scaled(load, factors, random.choice([0, 0.5])), "op", **flags)
    chunks = [chunk for chunk in shift.chunks(max(1.0, 9 / rate_hz) / 3) if random.random() > 0.01]
    seen = watch(chunks, restart_at={len(chunks) // 2})
    plain = CutWindower()
    cuts = [cut for chunk in chunks for cut in plain.push(chunk)]
    assert [cut.features for cut in seen.cuts] == [cut.features for cut in cuts]
    assert len({alarm.id for alarm in seen.alarms}) == len(seen.alarms)
