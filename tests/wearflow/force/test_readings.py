import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.wearflow.hmm.default.shops import Shop, estimates, with_readings
from wearflow.force.model import train
from wearflow.force.readings import screen_readings
from wearflow_app.commands import training

TOOLS = [history for history, _ in Shop(tools=4, cuts=60, rate_spread=0.1).histories(3)]


def slipped(tool, at, wear=1.0, cut=1):
    cuts, readings_um = tool.reading_cuts.copy(), tool.readings_um.copy()
    cuts[at] *= cut
    readings_um[at] *= wear
    order = np.argsort(cuts)
    return replace(tool, reading_cuts=cuts[order], readings_um=readings_um[order])


@pytest.mark.parametrize("others", [0, 3])
@pytest.mark.parametrize("count", [5, 60])
@pytest.mark.parametrize(
    ("at", "slip"),
    [(0, {"wear": 10}), (3, {"wear": 10}), (-1, {"wear": 10}), (-2, {"wear": 0.1}), (-1, {"wear": 0.1}),
     (-1, {"cut": 10}), (-3, {"cut": 10})],
)  # fmt: skip
def test_a_slipped_digit_is_named_and_nothing_else(others, count, at, slip):
    tool, *rest = (with_readings(tool, count) for tool in TOOLS[: others + 1])
    (screened, *same), (suspect,) = screen_readings([slipped(tool, at, **slip), *rest])
    assert (suspect.tool, suspect.cut) == ("t0", tool.reading_cuts[at] * slip.get("cut", 1))
    assert screened.reading_cuts.tolist() == np.delete(tool.reading_cuts, at).tolist()
    assert all(kept is given for kept, given in zip(same, rest, strict=True))


@pytest.mark.parametrize("slip", [{"wear": 10}, {"cut": 10}])
def test_a_tools_only_reading_is_judged_by_the_other_tools(slip):
    first, *rest = (with_readings(tool, 1) for tool in TOOLS)
    assert [suspect.tool for suspect in screen_readings([slipped(first, 0, **slip), *rest])[1]] == ["t0"]


def test_chipping_noise_and_late_readings_stay():
    chipped = TOOLS[0].readings_um * np.where(TOOLS[0].reading_cuts > 30, 3.0, 1.0)[:, None]
    noisy = TOOLS[1].readings_um.copy()
    noisy[:2] = [[25.0], [2.0]]
    tools = [replace(TOOLS[0], readings_um=chipped), replace(TOOLS[1], readings_um=noisy), *TOOLS[2:]]
    assert screen_readings(tools)[1] == []
    begun = [replace(with_readings(t, 2), cuts=t.cuts[:8], features=t.features[:8]) for t in TOOLS]
    assert screen_readings(begun)[1] == []


@pytest.mark.parametrize("method", ["default", "pshmco"])
def test_training_is_not_spoiled(method):
    first, second, third, new = TOOLS
    spoiled = train([slipped(first, 20, wear=10), slipped(second, -1, cut=10), third], method)
    clean = train([first, second, third], method)
    assert np.abs(estimates(spoiled, new) - estimates(clean, new))[:, 0].mean() < 8
    assert spoiled.life.life_cuts == clean.life.life_cuts


def test_the_command_names_the_reading(tmp_path):
    cuts = pd.DataFrame([(tool, cut, cut * 5.0) for tool in "ab" for cut in range(1, 31)])
    cuts.to_csv(tmp_path / "features.csv", header=["tool", "cut", "size"], index=False)
    cuts.iloc[26, 2] = 1350
    cuts.to_csv(tmp_path / "wear.csv", header=["tool", "cut", "vb_um"], index=False)
    result = CliRunner().invoke(training.train_force, [str(tmp_path), "--out", str(tmp_path / "m"), "--json"])
    assert "1350 µm for a at cut 27 cannot be right" in result.stderr
    assert [suspect["cut"] for suspect in json.loads(result.stdout)["suspects"]] == [27]
