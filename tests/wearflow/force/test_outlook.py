from dataclasses import replace

import numpy as np
import pytest

from tests.wearflow.hmm.paper.made_up import tool
from wearflow.force import model
from wearflow.force.outlook import TypicalLife, typical_life

TOOLS = [tool(seed, cuts) for seed, cuts in enumerate((30, 40, 60))]


@pytest.mark.parametrize("method", ["default", "pshmco", "m2hmm-snph-flutes"])
def test_every_method_has_an_outlook_that_survives_saving(tmp_path, method):
    trained = model.train(TOOLS, method)
    model.save(trained, tmp_path / "model")
    loaded, state = model.load(tmp_path / "model"), None
    for observation in tool(7, 90).observations():
        state, _ = model.step(trained, state, observation)
        outlook = model.outlook(loaded, state, observation)
        assert outlook == model.outlook(trained, state, observation)
        assert outlook.ahead_cuts[0] == outlook.growth_um[0] == 0
        assert (np.diff(outlook.growth_um) > 0).all()
    assert outlook.life_cuts == 40
    assert outlook.limit_um == pytest.approx(np.median([t.worst_um[-1] for t in TOOLS]))


def test_a_reading_in_mid_life_is_not_taken_for_the_limit():
    history = replace(TOOLS[2], reading_cuts=np.array([30]), readings_um=np.array([[100.0]]))
    unread = replace(TOOLS[0], reading_cuts=np.array([], int), readings_um=np.empty((0, 1)))
    life = typical_life([history, unread])
    assert life.life_cuts == 60
    assert 150 < life.limit_um < 220


def test_growth_follows_the_mean_curve_and_goes_on_past_it():
    life = TypicalLife(life_cuts=20, limit_um=40, wear_um=(0, 10, 40))
    assert life.growth_um(5, np.array([0.0, 5, 15, 25])).tolist() == [0, 5, 35, 65]
