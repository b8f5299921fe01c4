"""Which model and which wear limit serve which type of tool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Generic, TypeVar

from wearflow.errors import InputError
from wearflow.settings import KEEP_RETIRED_HOURS, Settings
from wearflow.storage.ledger import HORIZON
from wearflow.storage.modelfile import read_model

T = TypeVar("T")

UNIDENTIFIED = "unidentified"
"""The type of whatever cuts while nobody has said which tool it is. No model or limit serves it."""


@dataclass(frozen=True)
class ByToolType(Generic[T]):
    fallback: T | None = None
    by_type: Mapping[str, T] = field(default_factory=dict)

    def pick(self, tool_type: str | None) -> T | None:
        return None if tool_type == UNIDENTIFIED else self.by_type.get(tool_type or "", self.fallback)


@dataclass(frozen=True)
class LifeRules:
    limits_um: ByToolType[float] = field(default_factory=ByToolType)
    keep_retired: timedelta = timedelta(hours=KEEP_RETIRED_HOURS)
    horizon: float = HORIZON


def life_rules(settings: Settings) -> LifeRules:
    by_type = {name: kind.limit_um for name, kind in settings.tool_types.items() if kind.limit_um}
    return LifeRules(ByToolType(settings.limit_um, by_type), timedelta(hours=settings.keep_retired_hours))


def load_models(settings: Settings, kind: str, load: Callable[[Path], T]) -> ByToolType[T]:
    """The models of one kind that the settings name."""

    def only(paths: Sequence[Path]) -> T | None:
        of_kind = [path for path in dict.fromkeys(paths) if read_model(path).kind == kind]
        if len(of_kind) > 1:
            raise InputError(
                f"{of_kind[0]} and {of_kind[1]} are both {kind} models; keep one, "
                "or give each its own tool type in wearflow.toml"
            )
        return load(of_kind[0]) if of_kind else None

    by_type = {name: only(tool_type.models) for name, tool_type in settings.tool_types.items()}
    return ByToolType(only(settings.models), {name: m for name, m in by_type.items() if m is not None})
