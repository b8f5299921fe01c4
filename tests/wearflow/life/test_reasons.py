"""Why a tool was retired: as an entry, in the usual life and in an export."""

import random

import numpy as np
import pytest
from scipy.stats import CensoredData, ecdf

from tests.wearflow.life.test_export import CUTS, rows, wear_of
from tests.wearflow.life.test_keeper import at, event
from wearflow.errors import InputError
from wearflow.force.histories import load_histories
from wearflow.life.entries import KnownTools
from wearflow.life.retirements import Retirement, usual_end, usual_life
from wearflow.settings import Settings


def usual_cuts(**by_reason):
    ones = [
        (cuts, None if reason == "unsaid" else reason)
        for reason, lives in by_reason.items()
        for cuts in lives
    ]
    usual = usual_life(
        [Retirement(f"t{n}", n, cuts, None, None, None, why) for n, (cuts, why) in enumerate(ones)]
    )
    return usual and (usual.tools, usual.life.cuts[0])


@pytest.mark.parametrize(
    ("lives", "expected"),
    [
        ({"worn": [40, 60], "unsaid": [50, 70]}, (4, 55)),
        ({"scheduled": [20] * 5}, None),
        ({"scheduled": [20] * 9, "worn": [40, 50, 60]}, (3, 50)),
        ({"scheduled": [55] * 4, "worn": [40, 50, 60]}, (3, 60)),
        ({"scheduled": [20] * 8, "worn": [10]}, (1, 20)),
        ({"broken": [3, 5]}, None),
        ({"broken": [3, 5, 7], "worn": [40, 50, 60]}, (3, 50)),
        ({"broken": [28, 30, 33, 35], "worn": [40]}, (5, 33)),
    ],
)
def test_only_lives_that_ended_say_where_a_life_ends(lives, expected):
    assert usual_cuts(**lives) == expected


@pytest.mark.parametrize("seed", range(20))
def test_the_usual_end_is_the_median_of_scipys_kaplan_meier_curve(seed):
    rng = random.Random(seed)
    lives = np.array([*(rng.randint(1, 12) for _ in range(rng.randint(1, 14))), 13])
    ends = np.array([*(rng.random() < 0.6 for _ in lives[1:]), True])
    curve = ecdf(CensoredData.right_censored(lives, ~ends)).cdf
    middle = [curve.quantiles[curve.probabilities >= 0.5 + side][0] for side in (-1e-9, 1e-9)]
    assert usual_end(lives.tolist(), ends.tolist()) == np.mean(middle)


def test_a_reason_can_follow_a_retirement_and_does_not_move_it():
    known = KnownTools()
    known.take(event("mounted", 0, machine="m", entered=at(0)))
    known.take(event("retired", 10, entered=at(10)))
    for minute, reason in ((500, "scheduled"), (600, "worn")):
        known.take(known.accept(event("retired", minute, reason=reason), Settings()))
        assert known.reason("t") == reason
    assert (known.retired_at("t") - at(10)).total_seconds() < 0.001
    for reason in ("worn", None):
        with pytest.raises(InputError, match="retired already"):
            known.accept(event("retired", 700, reason=reason), Settings())


def test_only_a_retirement_has_a_reason():
    with pytest.raises(ValueError, match="only a retirement"):
        event("mounted", 1, reason="worn")


@pytest.mark.parametrize(("reason", "wear_um"), [("worn", {50: 100, 100: 400}), ("broken", {50: 100})])
def test_export_keeps_the_reason_and_does_not_take_a_break_for_wear(reason, wear_um, tmp_path):
    readings = event("reading", 50.5, vb_um=100), event("reading", 102, vb_um=400)
    assert wear_of([*CUTS, *readings, event("retired", 101, reason=reason)], tmp_path) == wear_um
    assert rows(tmp_path / "retirements.csv") == [{"tool": "t", "cut": "100", "reason": reason}]
    assert load_histories(tmp_path)[0].feature_names == ("fx__std",)
