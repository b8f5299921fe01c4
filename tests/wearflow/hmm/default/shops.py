"""Simulated shops whose tools, sensors and readings differ in the ways that real ones do."""

from dataclasses import dataclass, replace

import numpy as np

from wearflow.force.model import step
from wearflow.force.recorded import relative_history
from wearflow.hmm.interface import ToolHistory


@dataclass(frozen=True)
class Shop:
    tools: int = 5
    cuts: int = 100
    """A typical life. Tools are run until they are about worn out."""
    readings: int | None = None
    """A tool, unevenly spaced and the last at its end. None reads every cut."""
    rate_spread: float = 0.3
    signal: float = 1.0
    """How much the four telling features grow over a life."""
    noise: float = 0.04
    gain_spread: float = 0.05
    wander: float = 0.02
    """How far each feature drifts over a life, for no reason."""
    feed_spread: float = 0.0
    same_length: bool = False

    def histories(self, seed, count=None):
        """Each tool as the shop records it, and its true wear at every cut."""
        rng = np.random.default_rng(seed)
        shape = rng.uniform([0.1, 0.0, 2.0, 0.7], [0.35, 0.4, 5.0, 1.6])
        return [self._tool(f"t{i}", shape, rng) for i in range(count or self.tools)]

    def _tool(self, name, shape, rng):
        run_in, late, steepness, bend = shape
        feed = np.exp(self.feed_spread * rng.uniform(-1, 1))
        life = self.cuts * np.exp(self.rate_spread * rng.normal()) / feed**2
        count = self.cuts if self.same_length else max(round(life * rng.uniform(0.85, 1.1)), 3)
        cuts = np.arange(1, count + 1)
        u = cuts / life
        end = np.minimum(u, 1) ** steepness + 2 * np.maximum(u - 1, 0)
        wear = 250 * (
            run_in * rng.uniform(0.7, 1.3) * -np.expm1(-u / 0.04) + (1 - run_in - late) * u + late * end
        )
        growth = np.r_[1.0, 0.7, 0.4, -0.2, np.zeros(16)] * self.signal * np.exp(0.1 * rng.normal(size=20))
        values = 1 + growth * (wear[:, None] / 250) ** bend
        values *= np.exp(self.wander * rng.normal(size=(count, 20)).cumsum(axis=0) / np.sqrt(count))
        values *= np.exp(self.noise * rng.normal(size=(count, 20)) + self.gain_spread * rng.normal(size=20))
        values *= feed * np.geomspace(0.01, 1000, 20)
        read = cuts - 1
        if self.readings:
            read = np.unique(np.r_[rng.integers(0, count, self.readings - 1), count - 1])
        readings = wear[read] + 5 * rng.normal(size=len(read))
        conditions = {"feed": 0.1 * feed, "rpm": 8000.0} if self.feed_spread else {}
        names = tuple(f"s{i}" for i in range(20))
        return ToolHistory(name, cuts, names, values, cuts[read], readings[:, None], conditions), wear


@dataclass(frozen=True)
class MixedShop:
    """Two materials, feeds and depths: lives of about 5 to 25 cuts, and wear to 1.5 mm."""

    tools: int = 16

    def histories(self, seed, count):
        rng = np.random.default_rng(seed)
        return [self._tool(i, rng) for i in range(count)]

    def _tool(self, i, rng):
        hard, feed, depth = i % 2, (0.25, 0.5)[i // 2 % 2], (0.75, 1.5)[i // 4 % 2]
        life = 23 * 0.4**hard * (0.25 / feed * 0.75 / depth) ** 0.4
        tool, wear = Shop(cuts=life, rate_spread=0.12)._tool(f"t{i}", (0.15, 0.3, 3.0, 1.0), rng)
        size, load = 4 + 2 * hard, (feed * depth) ** 0.7 * (1 + 0.3 * hard)
        conditions = {"material": 1.0 + hard, "feed": feed, "depth": depth}
        tool = replace(tool, features=load * tool.features, readings_um=size * tool.readings_um)
        return replace(tool, conditions=conditions), size * wear


def seen(model, history):
    """The tool's cuts as live use gives them to this model."""
    return list(relative_history(history, model.reference_cuts).observations())


def followed(model, observations):
    """Rows of wear, low and high, in µm, then whether it is out of range, and only counting."""
    state, rows = None, []
    for observation in observations:
        state, said = step(model, state, observation)
        rows.append((said.wear_um, said.wear_low_um, said.wear_high_um, said.out_of_range, said.counting))
    return np.reshape(rows, (-1, 5))


def estimates(model, history):
    """Rows of wear, low and high, in µm."""
    return followed(model, seen(model, history))[:, :3]


def counted(training, cuts):
    """The baseline: the training tools' mean wear at each cut number, with a new tool unworn."""
    curves = [(np.r_[0, h.reading_cuts], np.r_[0, h.worst_um]) for h in training if len(h.reading_cuts)]
    return np.mean([np.interp(cuts, *curve) for curve in curves], axis=0)


def rmse(estimated, true):
    return float(np.sqrt(np.mean((estimated - true) ** 2)))


def with_readings(history, count):
    """Only `count` of the readings, evenly spaced, with the last."""
    kept = np.unique(np.ceil(np.arange(1, count + 1) / count * len(history.reading_cuts)).astype(int) - 1)
    kept = kept[kept >= 0]
    return replace(history, reading_cuts=history.reading_cuts[kept], readings_um=history.readings_um[kept])
