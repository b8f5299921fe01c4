from dataclasses import replace

import numpy as np
import pytest

from wearflow.hmm.default import Tuning
from wearflow.hmm.default.work import Tally, count, fit_pace
from wearflow.hmm.interface import Observation


def efforts(cuts, cut_s=40.0):
    tally, made = Tally(), []
    for cut in cuts:
        tally, effort = count(tally, cut, cut_s, Tuning())
        made.append(effort.total)
    return np.array(made)


def program(*operations, parts=20):
    return [Observation(n + 1, {}, cutting_s=s, load=load) for n, (s, load) in enumerate(operations * parts)]


@pytest.mark.parametrize("cut_s", [41.0, None])
def test_a_chamfer_counts_a_fortieth_of_a_slot(cut_s):
    slot, chamfer = efforts(program((80, 1), (2, 1)), cut_s)[-2:]
    assert (slot, chamfer) == pytest.approx((80 / 41, 2 / 41), rel=0.03)


def test_four_times_the_load_counts_double_whichever_operation_comes_first():
    heavy_first, light_first = efforts(program((40, 1), (40, 0.25))), efforts(program((40, 1), (40, 4)))
    assert heavy_first[-2] / heavy_first[-1] == pytest.approx(2, rel=0.02)
    assert (heavy_first.sum(), light_first.sum()) == pytest.approx((40, 40), rel=0.04)


def test_cuts_with_no_time_or_no_record_count_as_the_tools_usual_ones():
    cuts = [Observation(3, {}, cutting_s=20), Observation(4, {}), Observation(9, {}, cutting_s=20)]
    assert efforts([*cuts, cuts[-1]]).tolist() == [2.5, 0.5, 2.5, 0]


@pytest.mark.parametrize(
    ("age", "cut_s", "effort"),
    [
        ({"used_cuts": 7}, 40.0, 7),
        ({"used_cuts": 7, "used_s": 400.0}, 40.0, 10),
        ({"used_cuts": 7, "used_s": 400.0}, None, 7),
        ({"used_s": 400.0}, None, 20),
    ],
)
def test_an_age_counts_once_from_when_it_is_given(age, cut_s, effort):
    cuts = program((20, 1), parts=4)
    aged = [cuts[0], *(replace(cut, **age) for cut in cuts[1:])]
    assert (efforts(aged, cut_s) - efforts(cuts, cut_s)).tolist() == [0, effort, 0, 0]


def test_the_law_finds_the_condition_that_matters_and_none_in_jitter():
    rng = np.random.default_rng(0)
    feeds = np.linspace(0.1, 0.3, 12)
    conditions = [np.c_[np.full(50, feed), rng.normal(900, 60, 50), np.full(50, np.nan)] for feed in feeds]
    pace = fit_pace(("feed", "rpm", "unset"), conditions, 10 * feeds + rng.normal(0, 0.1, 12), Tuning())
    slow, fast, jittered = pace.of(np.array([[0.15, 900], [0.25, 900], [0.25, 1000]]))
    assert pace.names == ("feed", "rpm")
    assert (fast / slow, jittered / fast) == pytest.approx((np.e, 1), rel=0.15)
