"""Real tools one after another, with three readings each and no other entry."""

import random

import numpy as np
import pytest

from tests.wearflow.learning.shop import Shop, lives_of
from wearflow.evaluation.force_scores import Curve, score_curve
from wearflow.evaluation.rivals import count_cuts

pytestmark = pytest.mark.soak


def later_errors_um(order, said_um):
    """Of what was said at the time and of the counter, on each tool that had a model in force throughout.

    They are scored on all of its readings. The counter knows every earlier tool's three.
    """
    errors_um = []
    for at, life in enumerate(order):
        whole = life.history(life.wear_um)
        if life.wear_um and (said := said_um.get(life.name)):
            counted = count_cuts([earlier.history() for earlier in order[:at]], whole.cuts)
            errors_um.append(
                [score_curve(whole, Curve(whole.cuts, um)).rmse_um for um in (np.array(said), counted)]
            )
    return np.reshape(errors_um, (-1, 2))


class Watched(Shop):
    """Keeps each cut's first estimate, as a later model would have learned from the tool itself."""

    def __init__(self):
        super().__init__()
        self.first_um = {}

    def cut(self, cuts):
        super().cut(cuts)
        self.first_um.setdefault(cuts[0].tool, []).append(self.cuts[cuts[0].tool][cuts[0].cut].wear_um)


def played(lives, seed):
    order, shop = random.Random(seed).sample(lives, len(lives)) if seed else lives, Watched()
    shop.play(*order, each_reading=True)
    return shop, later_errors_um(order, {tool: um for tool, um in shop.first_um.items() if None not in um})


@pytest.mark.parametrize(("name", "least_later"), [("vicomtech", 4), ("nasa", 6)])
def test_a_model_is_adopted_by_itself_and_beats_the_counter_on_later_tools(real_data, name, least_later):
    shop, errors_um = played(lives_of(real_data / "force" / name), 0)
    assert shop.told.basis == "learned" and len(errors_um) >= least_later
    model_um, counter_um = errors_um.mean(axis=0)
    assert model_um < 0.85 * counter_um
