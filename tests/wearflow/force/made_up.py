"""Made-up cuts through the per-tool step."""

import numpy as np

from wearflow.force.channels import roles_of
from wearflow.force.cut import Cut
from wearflow.force.operations import judge
from wearflow.force.operations.baseline import observe
from wearflow.force.step import assess


def cut_of(number, features, roles=None, **fields):
    names = tuple(features)
    packed = np.array(list(features.values()), "<f8").tobytes()
    roles = roles_of(names, tuple((roles or {}).items()))
    return Cut(**{"tool": "t", **fields}, number=number, names=names, packed=packed, roles=roles)


def as_cuts(observations, **fields):
    return [
        o if isinstance(o, Cut) else cut_of(o.cut, o.features, conditions=o.conditions, **fields)
        for o in observations
    ]


def judged(cuts, state=None):
    found = []
    for cut in cuts:
        state, judgement = judge(state, cut)
        found.append(judgement)
    return found


def healths(observations, **fields):
    cuts, states, found = as_cuts(observations, **fields), {}, []
    for cut, judgement in zip(cuts, judged(cuts), strict=True):
        states[cut.tool], assessment = assess(None, states.get(cut.tool), cut, judgement)
        found.append(assessment.health)
    return found


def alerts(observations, besides=None):
    cuts, raised, before = as_cuts(observations), [], {}
    for cut, health in zip(cuts, healths(cuts), strict=True):
        raised += [(cut.number, kind) for kind in health.faults if kind not in before and kind != besides]
        before = health.faults
    return raised


def observed(observations, first_cuts=5):
    """What a filter is given."""
    cuts, state, found = as_cuts(observations), None, []
    names = tuple(dict.fromkeys(name for cut in cuts for name in cut.names))
    for cut, judgement in zip(cuts, judged(cuts), strict=True):
        state, observation = observe(state, names, cut, judgement, first_cuts)
        found.append(observation)
    return found


class Shop:
    """A part program whose operations differ in load, length and mix of channels."""

    def __init__(self, operations, seed=0, noise=0.02):
        self.draws, self.noise = np.random.default_rng(seed), noise
        self.gains = np.exp(self.draws.uniform(-1.4, 1.1, (operations, 1))) * self.draws.uniform(
            0.8, 1.2, (operations, 4)
        )
        self.lengths_s = np.exp(self.draws.uniform(0.7, 4.4, operations))

    def cuts(self, order, growth=1.0, gain=lambda number: 1.0, named=False, **fields):
        """The levels rise evenly by `growth` over these cuts. `order` gives each one's operation."""
        made = []
        for number, operation in enumerate(order, 1):
            levels = self.gains[operation] * gain(number) * (1 + growth * number / len(order))
            levels = levels * np.exp(self.noise * self.draws.standard_normal(4))
            features = {f"F{axis}__std": level for axis, level in zip("xyzw", levels, strict=True)}
            cutting_s = self.lengths_s[operation] * self.draws.uniform(0.99, 1.01)
            name = f"op{operation}" if named else None
            made.append(cut_of(number, features, cutting_s=cutting_s, operation=name, **fields))
        return made
