"""What a cut takes from its chunks' headers, whatever delimits it."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.wearflow.force.streams import chunk, restarted, signal, spans, stored
from wearflow.force.cuts.conditions import ConditionLog
from wearflow.force.windows import CutWindower, measure_cuts

DELIMITERS = pytest.mark.parametrize("delimiter", ["number", "gate", "signal"])
FORCE = signal("force", [(1, 5, 80)], 6, ramp_s=1e-6)


def sent(delimiter, said, samples=FORCE, size=200, cutting_s=(1, 5)):
    """`said` gives a header's fields at a time. They change only at multiples of 0.1 s."""
    samples, made = np.atleast_2d(samples), []
    for low, high in pairwise(
        sorted({*range(0, samples.shape[1], size), *range(0, samples.shape[1] + 1, 200)})
    ):
        time_s = low // 200 / 10
        cutting = cutting_s[0] <= time_s < cutting_s[1]
        marks = {"number": {"cut": 1} if cutting else {}, "gate": {"cutting": cutting}, "signal": {}}
        made.append(chunk(samples[:, low:high], low, **marks[delimiter], **said(time_s)))
    return made


@DELIMITERS
def test_a_cut_carries_what_its_chunks_say(delimiter):
    said = {"operation": "N20", "part": 7, "age_unknown": True, "channels": ("Fz", "ai1", "ai2")}
    said["roles"] = {"ai1": "drive", "unplugged": "force"}
    (cut,) = measure_cuts(sent(delimiter, lambda _: said, [FORCE] * 3))
    assert (cut.operation, cut.part, cut.age_unknown, cut.zeroed) == ("N20", 7, True, True)
    assert cut.roles == {"Fz": "force", "ai1": "drive", "ai2": "other"}
    assert (cut.cutting_s, cut.sample_rate_hz) == (pytest.approx(4, abs=0.02), 2000)


@DELIMITERS
@pytest.mark.parametrize(("field", "first", "second"), [("operation", "rough", "finish"), ("part", 1, 2)])
def test_another_operation_or_part_closes_a_cut_and_keeps_its_zero(delimiter, field, first, second):
    cuts = list(measure_cuts(sent(delimiter, lambda time_s: {field: first if time_s < 2.5 else second})))
    assert spans(cuts) == pytest.approx(np.array([[1, 2.5], [2.5, 5]]), abs=0.02)
    assert [(getattr(cut, field), cut.truncated) for cut in cuts] == [(first, False), (second, False)]
    assert [cut.features["c0__mean"] for cut in cuts] == pytest.approx([80, 80], abs=1)


@pytest.mark.parametrize("delimiter", ["gate", "signal"])
@pytest.mark.parametrize("named_s", [0.5, 0.9, 1.0])
def test_an_operation_named_just_as_the_first_cut_starts_costs_it_nothing(delimiter, named_s):
    (cut,) = measure_cuts(sent(delimiter, lambda time_s: {"operation": "N10" if time_s >= named_s else None}))
    assert (cut.operation, cut.truncated, round(cut.features["c0__mean"])) == ("N10", False, 80)


def test_an_operation_that_only_misses_a_border_makes_no_cut_of_its_own():
    samples = signal("force", [(0.96, 5.04, 80)], 6)
    (cut,) = measure_cuts(sent("signal", lambda time_s: {"operation": f"N{(time_s + 3) // 4:.0f}"}, samples))
    assert (cut.operation, cut.start_s, cut.end_s, cut.truncated) == ("N1", 1, 5, False)


def test_milling_with_no_air_is_parted_by_its_operations():
    samples = 300 + signal("force", [(-1, 9, 80)], 6)
    cuts = list(measure_cuts(sent("signal", lambda time_s: {"operation": f"N{time_s // 2:.0f}"}, samples)))
    assert [(cut.operation, cut.start_s, cut.end_s) for cut in cuts] == [
        ("N0", 0, 2),
        ("N1", 2, 4),
        ("N2", 4, 6),
    ]


def actual(time_s):
    """A control's actual feed and speed: both ramp up at the start, and the feed scatters by a quarter."""
    ramp = min(max(time_s - 0.9, 0) / 0.5, 1)
    feed = 600 * ramp * (1 + 0.25 * np.sin(1000 * time_s) ** 3)
    return {"flutes": 3, "conditions": {"feed_mm_per_min": feed, "spindle_rpm": 6340 * ramp, "depth_mm": 2.0}}


@DELIMITERS
def test_conditions_are_those_of_the_whole_cut_and_so_are_its_teeth(delimiter):
    (cut,) = measure_cuts(sent(delimiter, actual))
    assert cut.conditions == {
        "feed_mm_per_min": pytest.approx(600, rel=0.06),
        "spindle_rpm": 6340,
        "depth_mm": 2,
    }
    (steady,) = measure_cuts(sent(delimiter, lambda _: actual(3)))
    for name in ("c0__total_amplitude", "c0__harmonic_power"):
        assert cut.features[name] == pytest.approx(steady.features[name], rel=0.02)


@settings(max_examples=12, deadline=None)
@given(st.sampled_from(["number", "gate", "signal"]), st.integers(30, 199), st.integers(0, 60))
def test_chunk_sizes_and_restarts_change_no_label(delimiter, size, change):
    def said(time_s):
        return actual(time_s) | {"operation": "a" if time_s < change / 10 else "b"}

    windower, cuts = CutWindower(), []
    for index, one in enumerate(sent(delimiter, said, size=size)):
        cuts += windower.push(one)
        windower = restarted(windower) if index % 5 == 0 else windower
    assert cuts + windower.close() == list(measure_cuts(sent(delimiter, said)))


@pytest.mark.parametrize("marks", [{"cut": 1}, {}])
def test_conditions_that_never_stand_still_keep_the_state_bounded(marks):
    windower, sizes, samples = CutWindower(), [], signal("force", [(0.5, 9, 80)], 8, 200.0)
    for at, value in enumerate(samples):
        windower.push(chunk([value], at, 200.0, conditions={"feed": at}, **marks))
        if at % 50 == 0:
            state = windower.state
            sizes.append(len(state.stream.sections))
            sizes.append(len(state.assembly.open_cut.conditions.changes) if state.assembly.open_cut else 0)
    assert max(sizes) <= 256 and len(stored(windower)) < 40_000
    (cut,) = windower.close()
    assert cut.conditions["feed"] == pytest.approx((cut.first_sample + len(samples)) / 2, abs=10)


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(0, 9)), min_size=1, max_size=30))
def test_the_median_counts_samples_and_not_reports(reports):
    log, position = ConditionLog(((0, {"feed": reports[0][1]}),)), 0
    for count, feed in reports:
        log, position = log.noting(position, {"feed": feed}), position + count
    each_sample = np.repeat([feed for _, feed in reports], [count for count, _ in reports])
    assert log.medians(position)["feed"] == np.quantile(each_sample, 0.5, method="inverted_cdf")
