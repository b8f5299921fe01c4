"""The force flow's steps and the learner in one loop, with made-up tools or a dataset's."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from wearflow.datasets.measured import open_measured_dataset
from wearflow.force.histories import _measured_cuts
from wearflow.force.machine_history import MachineHistory
from wearflow.force.own_functions import NONE
from wearflow.force.tracking import ToolTracker
from wearflow.hmm.interface import ToolHistory
from wearflow.learning.describing import TypeSetup
from wearflow.learning.kept import KeptModels, model_in
from wearflow.learning.review import Review
from wearflow.learning.store import Store
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.events import ToolEvent
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import ByToolType

TYPE = "ball6"


@dataclass(frozen=True)
class Life:
    """A tool's cuts, and its true wear after some of them."""

    name: str
    cuts: list
    wear_um: dict

    @property
    def three(self):
        """The readings that the shop takes: after a third of the life, two thirds, and at its end."""
        known = sorted(self.wear_um)
        return {
            cut: self.wear_um[cut]
            for cut in (known[max(round(len(known) * k / 3), 1) - 1] for k in (1, 2, 3) if known)
        }

    def history(self, readings=None):
        readings = self.three if readings is None else readings
        names = tuple(self.cuts[0].features)
        features = np.array([[cut.features.get(name, np.nan) for name in names] for cut in self.cuts])
        numbers, read_um = np.array([cut.cut for cut in self.cuts]), np.reshape([*readings.values()], (-1, 1))
        return ToolHistory(self.name, numbers, names, features, np.array([*readings], np.int64), read_um)


def follows_wear(wear_um, rng):
    return 100 + wear_um[:, None] * [0.5, 0.3] + rng.normal(0, 0.7, (len(wear_um), 2))


def made_up(name, cuts, signals=follows_wear, seed=0, final_um=200.0):
    """It is worn to `final_um` after so many cuts."""
    wear_um = final_um * (0.1 + 0.9 * np.arange(1, cuts + 1) / cuts)
    rows = signals(wear_um, np.random.default_rng([seed, cuts]))
    stamp = {"machine": "m", "tool": name, "stream": name, "time": EARLIEST_TIME, "cutting_s": 30.0}
    measured = [
        MeasuredCut(**stamp, cut=n, first_sample=n, features={f"f{i}__std": x for i, x in enumerate(row)})
        for n, row in enumerate(rows.tolist(), 1)
    ]
    return Life(name, measured, dict(enumerate(wear_um.tolist(), 1)))


LIVES = [made_up(f"t{n}", cuts) for n, cuts in enumerate((18, 36, 26, 42, 21, 31, 39))]


def lives_of(folder):
    dataset, readings = open_measured_dataset(folder, None)
    return [
        Life(
            tool,
            list(_measured_cuts(dataset, tool, NONE)),
            {cut: float(np.nanmax(flutes)) for cut, flutes in readings.get(tool, {}).items() if cut},
        )
        for tool in dataset.tools
    ]


class Shop:
    """`told` is the type's latest record, `sent` all that went to `models`, and `cuts` the final records."""

    def __init__(self, store=None, **setup):
        self.store, self.kept = store or Store(), KeptModels(all_files=True)
        self.setup, self.now = TypeSetup(**{"name": TYPE, **setup}), EARLIEST_TIME
        self.models, self.sent, self.cuts = ByToolType(), [], defaultdict(dict)
        self._machines = defaultdict(lambda: MachineHistory(self.models))
        self._trackers = defaultdict(lambda: ToolTracker(self.models))

    def tick(self):
        self.now += timedelta(minutes=1)
        return self.now

    def cut(self, cuts):
        for cut in cuts:
            machine, tracker = self._machines[cut.machine], self._trackers[cut.tool]
            machine.push(cut.model_copy(update={"time": self.tick(), "tool_type": self.setup.name or None}))
            for judged in machine.settle():
                tracker.push(judged)
            self.store.take(records := tracker.settle())
            self.cuts[cut.tool] |= {record.cut: record for record in records}

    def enter(self, kind, tool, **fields):
        event = ToolEvent(kind=kind, tool=tool, time=self.tick(), entered=self.now, **fields)
        self.store.take([event])
        return event

    def review(self):
        *_, self.told = Review(self.store, self.kept, self.setup, self.tick).run(self.sent.append)
        model = model_in(self.kept.in_force(self.setup.name))
        self.models.by_type = {self.setup.name: model} if model else {}
        return self.told

    def play(self, *lives, reason=False, each_reading=False):
        """With a `reason`, None too, each is retired."""
        for life in lives:
            for cut in life.cuts:
                self.cut([cut])
                if cut.cut in life.three:
                    self.enter("reading", life.name, vb_um=life.three[cut.cut])
                    if each_reading:
                        self.review()
            if reason is not False:
                self.enter("retired", life.name, reason=reason)
        return self.review()


def unmeasured(life):
    return replace(life, wear_um={})
