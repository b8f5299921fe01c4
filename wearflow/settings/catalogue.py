"""Which model and which wear limit serve which type of tool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Generic, TypeVar

from wearflow.errors import InputError
from wearflow.settings import KEEP_RETIRED_HOURS, Settings
from wearflow.settings.load import ToolType
from wearflow.storage.ledger import HORIZON
from wearflow.storage.modelfile import read_model

T = TypeVar("T")

UNIDENTIFIED = "unidentified"
"""The type of whatever cuts while nobody has said which tool it is. No model or limit serves it."""

_DEFAULT_TYPE = ToolType()
_MARGINS = {"low": 1.4, "normal": 1.0, "high": 0.75}

KEEP_READINGS = timedelta(days=30)
"""A retired tool takes readings for at least this long, as worn tools often wait for the microscope."""


def unidentified_tool(machine: str) -> str:
    """The name that a machine's cuts go to while nobody has said which tool is in it."""
    return f"{machine[:180]} (tool unknown)"


@dataclass
class ByToolType(Generic[T]):
    """A value for each type of tool. As models are learned, `by_type` is replaced, never changed."""

    fallback: T | None = None
    by_type: Mapping[str, T] = field(default_factory=dict)

    def pick(self, tool_type: str | None) -> T | None:
        return None if tool_type == UNIDENTIFIED else self.by_type.get(tool_type or "", self.fallback)

    def every(self) -> list[T]:
        """All that `pick` can give now."""
        return [one for one in (self.fallback, *self.by_type.values()) if one is not None]


@dataclass(frozen=True)
class PlannedLife:
    """The use after which the shop changes a type of tool; whichever comes first."""

    minutes: float | None = None
    parts: int | None = None


@dataclass(frozen=True)
class LifeRules:
    """All that the life flow takes from the settings."""

    limits_um: ByToolType[float] = field(default_factory=ByToolType)
    keep_retired: timedelta = timedelta(hours=KEEP_RETIRED_HOURS)
    horizon: float = HORIZON
    lives: ByToolType[PlannedLife] = field(default_factory=ByToolType)
    keep_readings: timedelta = KEEP_READINGS
    warning_shares: ByToolType[float] = field(default_factory=ByToolType)
    load_growths: ByToolType[float] = field(default_factory=ByToolType)
    """Where the user has set one, `load_growth` is a warning."""

    def warning_share(self, tool_type: str | None) -> float:
        """Of the limit or the life, at which `wear_warning` is raised."""
        return self.warning_shares.pick(tool_type) or _DEFAULT_TYPE.wear_warning_share

    @property
    def keep_record(self) -> timedelta:
        """How long a retired tool's record stays open after its last input."""
        return max(self.keep_retired, self.keep_readings)


def life_rules(settings: Settings) -> LifeRules:
    types = settings.tool_types.items()
    limits_um = {name: kind.limit_um for name, kind in types if kind.limit_um}
    lives = {name: PlannedLife(kind.life_minutes, kind.life_parts) for name, kind in types}
    return LifeRules(
        ByToolType(settings.limit_um, limits_um),
        timedelta(hours=settings.keep_retired_hours),
        lives=ByToolType(None, lives),
        warning_shares=ByToolType(None, {name: kind.wear_warning_share for name, kind in types}),
        load_growths=watch_rules(settings).load_growths,
    )


@dataclass(frozen=True)
class WatchRules:
    """How closely the force flow watches each type of tool."""

    margins: ByToolType[float] = field(default_factory=ByToolType)
    load_growths: ByToolType[float] = field(default_factory=ByToolType)

    def margin(self, tool_type: str | None) -> float:
        """Multiplies how far a signal must leave its reference."""
        return self.margins.pick(tool_type) or 1.0


def watch_rules(settings: Settings) -> WatchRules:
    types = settings.tool_types.items()
    margins = {name: _MARGINS[kind.sensitivity] for name, kind in types}
    growths = {name: kind.load_warning_growth for name, kind in types if kind.load_warning_growth}
    return WatchRules(ByToolType(None, margins), ByToolType(None, growths))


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
