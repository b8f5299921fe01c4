"""A force model from a dataset's folder, for `wearflow train force` and for `wearflow.train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wearflow.datasets.setup import read_setup
from wearflow.force import model
from wearflow.force.histories import load_histories
from wearflow.force.own_functions import Given, OwnFunctions, load_functions
from wearflow.force.readings import SuspectReading, screen_readings
from wearflow.hmm.interface import ToolHistory


@dataclass(frozen=True)
class Trained:
    """A model, the measured tools that it learned from, and the readings that it left out."""

    model: model.ForceModel
    tools: list[str]
    suspects: list[SuspectReading]


@dataclass(frozen=True)
class MeasuredTools:
    """A dataset's tools, with the user's functions that added features to them."""

    histories: list[ToolHistory]
    own: OwnFunctions

    @classmethod
    def read(
        cls,
        folder: Path,
        encoding: str | None = None,
        own_features: Given = (),
        progress: Callable[[int, int], None] | None = None,
    ) -> "MeasuredTools":
        own = load_functions(own_features, read_setup(folder).own_features)
        return cls(load_histories(folder, progress, encoding, own), own)

    def train(self, method: str, features: Sequence[str] | None) -> Trained:
        trained = model.train(self.histories, method, features)
        kept, suspects = screen_readings(self.histories)
        return Trained(
            replace(trained, own_features=self.own.behind(trained.feature_names)),
            [history.tool for history in kept if len(history.reading_cuts)],
            list(suspects),
        )
