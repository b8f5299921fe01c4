"""A trained force model of any method: train it, step it, save it, load it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from wearflow.errors import InputError
from wearflow.force.features.paper import paper_features
from wearflow.force.outlook import AHEAD_LIVES, TypicalLife, typical_life
from wearflow.force.own_functions import OwnFunctions
from wearflow.force.readings import screen_readings
from wearflow.force.recorded import as_recorded, relative_history, setup_of
from wearflow.force.setup import SignalSetup
from wearflow.hmm import default, paper
from wearflow.hmm.interface import Estimate, Observation, ToolHistory
from wearflow.records.outlook import Outlook
from wearflow.settings.catalogue import ByToolType
from wearflow.storage.codec import Format
from wearflow.storage.modelfile import load_model, pack, write_model

DEFAULT_METHOD = "default"
PAPER_REFERENCE_CUTS = 2

FilterState = default.DefaultState | paper.PaperState
"""What a model keeps of one tool. It is of bounded size, and the codec stores it."""


@dataclass(frozen=True)
class ForceModel:
    method: str
    hmm: default.DefaultModel | paper.PaperModel
    life: TypicalLife
    setup: SignalSetup = field(default_factory=SignalSetup)
    """How the training signals were measured. It is unknown for a model of version 1."""
    converted_id: str | None = None
    """The id that the model had in the release that trained it, if that stored it in an earlier form."""
    own_features: tuple[str, ...] = ()
    """The user's functions behind features that it reads, as module:function. Never import them from here."""

    def __post_init__(self) -> None:
        if self.method != (self.hmm.method if isinstance(self.hmm, paper.PaperModel) else DEFAULT_METHOD):
            raise ValueError("its filter is not of the method that it names")

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self.hmm.feature_names)

    @property
    def reference_cuts(self) -> int:
        """How many of a tool's first cuts make its reference. The paper's methods read no reference."""
        return self.hmm.reference_cuts if isinstance(self.hmm, default.DefaultModel) else PAPER_REFERENCE_CUTS

    @cached_property
    def id(self) -> str:
        return self.converted_id or pack("force", FORMAT, self).id

    def save(self, path: str | Path) -> None:
        save(self, Path(path))


FORMAT = Format("force_model", ForceModel)


def train(
    histories: Sequence[ToolHistory],
    method: str = DEFAULT_METHOD,
    features: Sequence[str] | None = None,
    **hyperparameters: Any,
) -> ForceModel:
    """The paper's methods use all of `features`; the default chooses among them.

    Readings that cannot be right are left out; `screen_readings` names them.
    """
    if not histories:
        raise InputError("there are no tools to train on")
    histories, _ = screen_readings([as_recorded(history) for history in histories])
    names = histories[0].feature_names
    first_cuts = default.reference_cuts(histories) if method == DEFAULT_METHOD else PAPER_REFERENCE_CUTS
    relative = [relative_history(history, first_cuts) for history in histories]
    hmm = (
        default.train(relative, features and _known(names, features), **hyperparameters)
        if method == DEFAULT_METHOD
        else paper.train(relative, method, paper_columns(names, features), **hyperparameters)
    )
    return ForceModel(method, hmm, typical_life(histories), setup_of(histories))


def step(
    model: ForceModel, state: FilterState | None, observation: Observation
) -> tuple[FilterState, Estimate]:
    """The one pure step behind live use, replay and evaluation. A new tool's state is `None`."""
    if isinstance(model.hmm, default.DefaultModel):
        return model.hmm.step(state if isinstance(state, default.DefaultState) else None, observation)
    return model.hmm.step(state if isinstance(state, paper.PaperState) else None, observation)


def outlook(model: ForceModel, state: FilterState, observation: Observation) -> Outlook:
    """How the tool is expected to wear on. `state` is the one that `step` returned for `observation`."""
    ahead_cuts = AHEAD_LIVES * model.life.life_cuts
    if isinstance(model.hmm, default.DefaultModel) and isinstance(state, default.DefaultState):
        growth_um = model.hmm.growth_um(state, ahead_cuts)
    else:
        growth_um = model.life.growth_um(observation.cut, ahead_cuts)
    # Rounded, since an outlook travels with every cut.
    return Outlook(
        life_cuts=model.life.life_cuts,
        limit_um=model.life.limit_um,
        ahead_cuts=tuple(ahead_cuts.round(3).tolist()),
        growth_um=tuple(growth_um.round(3).tolist()),
    )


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


def require_own_features(models: ByToolType[ForceModel], own: OwnFunctions) -> None:
    own.require(reference for model in models.every() for reference in model.own_features)


def save(model: ForceModel, path: Path) -> None:
    write_model(path, pack("force", FORMAT, model))


def load(path: Path) -> ForceModel:
    return load_model(path, ["force"], FORMAT)


def to_bytes(model: ForceModel) -> bytes:
    return pack("force", FORMAT, model).to_bytes()


def from_bytes(content: bytes, name: str) -> ForceModel:
    return load_model(name, ["force"], FORMAT, content)
