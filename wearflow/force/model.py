"""A trained force model of any method: train it, step it, save it, load it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from wearflow.errors import InputError
from wearflow.force.paper_features import paper_features
from wearflow.hmm import default, paper
from wearflow.hmm.interface import Estimate, FilterState, Observation, ToolHistory
from wearflow.modelfile import ModelFile, load_as, write_model

DEFAULT_METHOD = "default"


@dataclass(frozen=True)
class ForceModel:
    method: str
    hmm: default.DefaultModel | paper.PaperModel

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self.hmm.feature_names)

    @cached_property
    def id(self) -> str:
        return self.to_file().id

    def to_file(self) -> ModelFile:
        description, arrays = self.hmm.to_parts()
        return ModelFile("force", {"method": self.method, "hmm": description}, arrays)

    @classmethod
    def from_file(cls, file: ModelFile) -> "ForceModel":
        method = file.description["method"]
        family = default.DefaultModel if method == DEFAULT_METHOD else paper.PaperModel
        return cls(method, family.from_parts(file.description["hmm"], file.arrays))


def train(
    histories: Sequence[ToolHistory],
    method: str = DEFAULT_METHOD,
    features: Sequence[str] | None = None,
    **hyperparameters: Any,
) -> ForceModel:
    """The paper's methods use all of `features`; the default chooses among them."""
    if not histories:
        raise InputError("there are no tools to train on")
    names = histories[0].feature_names
    if method == DEFAULT_METHOD:
        return ForceModel(method, default.train(histories, features and _known(names, features)))
    return ForceModel(
        method, paper.train(histories, method, paper_columns(names, features), **hyperparameters)
    )


def step(
    model: ForceModel, state: FilterState | None, observation: Observation
) -> tuple[FilterState, Estimate]:
    """The one pure step behind live use, replay and evaluation. A new tool's state is `None`."""
    return model.hmm.step(state, observation)


def paper_columns(names: Sequence[str], features: Sequence[str] | None) -> tuple[str, ...]:
    """What the paper's methods see: `features`, else the paper's 13, else amplitudes, else everything."""
    if features:
        return _known(names, features)
    try:
        return paper_features(names)
    except InputError:
        return tuple(name for name in names if name.endswith(("__std", "__rms"))) or tuple(names)


def _known(names: Sequence[str], features: Sequence[str]) -> tuple[str, ...]:
    if unknown := [name for name in features if name not in names]:
        raise InputError(
            f"the dataset has no feature {', '.join(map(repr, unknown))}; "
            f"its {len(names)} features are named like {', '.join(map(repr, names[:3]))}"
        )
    return tuple(dict.fromkeys(features))


def save(model: ForceModel, path: Path) -> None:
    write_model(path, model.to_file())


def load(path: Path) -> ForceModel:
    return load_as(path, ["force"], ForceModel.from_file)
