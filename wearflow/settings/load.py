"""The top of the settings, and reading them."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from wearflow.errors import InputError, explain
from wearflow.records.base import Name
from wearflow.settings.machines import Machine
from wearflow.settings.notify import Notify
from wearflow.settings.outputs import MachineOutputs, check_no_place_is_shared
from wearflow.settings.section import HOME, FilePath, Section

DEFAULT_FILE = Path("wearflow.toml")
KEEP_RETIRED_HOURS = 24.0


def _flat_text(table: Any) -> Any:
    """TOML reads `sasl.username = …` as nested tables, and librdkafka wants flat names with text values."""
    if not isinstance(table, dict):
        return table
    flat = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat.update({f"{name}.{inner}": text for inner, text in _flat_text(value).items()})
        else:
            flat[name] = str(value).lower() if isinstance(value, int | float) else value
    return flat


_Paths = Annotated[
    tuple[FilePath, ...],
    NoDecode,
    BeforeValidator(lambda v: v.split(os.pathsep) if isinstance(v, str) else v),
]


class KafkaSettings(Section):
    bootstrap_servers: str = "127.0.0.1:9092"
    topic_prefix: str = Field("wearflow", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    partitions: int = Field(4, ge=1, le=1000)
    """Of each topic that wearflow creates."""
    keep_samples_hours: float = Field(24, ge=0.1, le=100_000)
    """It holds for a log too, unless its size limit comes first."""
    properties: Annotated[dict[str, SecretStr], BeforeValidator(_flat_text)] = {}
    """Passed to every client, for TLS and SASL. Any may be a secret, so none is ever printed."""


class ToolType(Section):
    models: _Paths = ()
    limit_um: float | None = Field(None, gt=0, le=10_000)
    life_minutes: float | None = Field(None, gt=0, le=1e6)
    """The minutes of cutting after which the shop changes such a tool."""
    life_parts: int | None = Field(None, ge=1, le=10**9)
    sensitivity: Literal["low", "normal", "high"] = "normal"
    """How far a signal must leave its reference to raise `breakage`."""
    wear_warning_share: float = Field(0.8, gt=0, lt=1)
    """Of the limit or the life, at which `wear_warning` is raised."""
    load_warning_growth: float | None = Field(None, gt=0, le=100)
    """0.6 raises `load_growth` at 60% above the tool's first cuts, and puts the tool in `warning`."""
    price: float | None = Field(None, ge=0, le=1e9)
    """Of one such tool, in `currency`. With it, the savings are also given in money."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="WEARFLOW_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    log: FilePath | None = None
    """The file that holds the topics, on a disk of this computer. Without it they are on Kafka."""
    log_limit_mb: float = Field(50_000, ge=200, le=1e8)
    """The most that the log takes of its disk. Samples and photos that have been read keep to 5% of it."""
    kafka: KafkaSettings = KafkaSettings()
    models: _Paths = ()
    """At most one of each kind. They serve every tool whose type names none."""
    limit_um: float | None = Field(None, gt=0, le=10_000)
    """For tools whose type sets none. Without it: the wear at which the model's training tools came out."""
    keep_retired_hours: float = Field(KEEP_RETIRED_HOURS, gt=0, le=100_000)
    """A retired tool takes late cuts until none has come for this long, and entries for at least 30 days."""
    own_features: tuple[str, ...] = ()
    """Functions that measure features of your own, as module:function. The force flow imports them."""
    learn: bool = True
    """Whether each tool type's model is fitted again as its tools are retired and measured."""
    currency: str = Field("", max_length=12, pattern=r"^[^\x00-\x1f\x7f]*$")
    """Shown beside money, such as `EUR`."""
    shift_hours: float = Field(8, gt=0, le=168)
    """How far ahead the dashboard lists the tools that fall due."""
    tool_types: dict[str, ToolType] = {}
    machines: dict[Name, Machine] = {}
    outputs: Annotated[dict[Name, MachineOutputs], AfterValidator(check_no_place_is_shared)] = {}
    """By machine."""
    notify: tuple[Notify, ...] = ()
    state: FilePath = Path("state")
    """Where `run` keeps each flow's place in the topics, and what it knows of each machine and tool."""
    snapshot_interval_s: int = Field(5, ge=1, le=30)
    """After a crash, this much work is done again."""
    metrics_port: int | None = Field(None, ge=1, le=65_000)
    metrics_host: str = "127.0.0.1"
    spool: FilePath = Path("spool")
    """Where `acquire` keeps what the topics have not taken yet, and which tool is in each machine."""
    spool_limit_mb: float = Field(4096, ge=1)

    @model_validator(mode="after")
    def _tool_types_exist(self) -> Self:
        for name, machine in self.machines.items():
            if unknown := {machine.tool_type, *machine.tool_types.values()} - {None, *self.tool_types}:
                raise ValueError(
                    f"machines.{name} names the tool type {unknown.pop()}, which tool_types lacks"
                )
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings  # the file arrives as arguments, and variables override it


def load_settings(path: Path | None = None) -> Settings:
    """Reads `path`, else the file named by `WEARFLOW_CONFIG`, else `wearflow.toml` here if there is one."""
    named = path or os.environ.get("WEARFLOW_CONFIG")
    path = Path(named) if named else DEFAULT_FILE
    home = HOME.set(path.parent)
    try:
        values = tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
        return Settings(**values)
    except (OSError, ValueError) as error:
        cause = explain(error).replace("Extra inputs are not permitted", "there is no such setting")
        raise InputError(f"{path} or WEARFLOW_* variables: {cause}") from None
    finally:
        HOME.reset(home)
