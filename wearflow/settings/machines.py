"""The `[machines.NAME]` tables: each machine's DAQ, cameras and control."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from wearflow.records.base import Conditions, Name
from wearflow.records.frames import Kind
from wearflow.records.roles import Role
from wearflow.records.samples import MAX_RATE_HZ
from wearflow.settings.control import ControlItems
from wearflow.settings.ni import NiDaq
from wearflow.settings.opcua import OpcUaControl
from wearflow.settings.section import FilePath, Section

RateHz = Annotated[float, Field(ge=0.01, le=MAX_RATE_HZ)]


class Simulated(Section):
    driver: Literal["simulator"]


class Plugin(Section):
    driver: Literal["python"]
    factory: str = Field(pattern=r"^.+:[A-Za-z_]\w*$")
    """`module:Class`, where the module may lie beside the settings file."""
    options: dict[str, Any] = Field({}, repr=False)
    home: FilePath = Field(".", validate_default=True)


class RecordedDaq(Section):
    """One file played at real speed, or a folder watched for new ones."""

    driver: Literal["recording", "folder"]
    path: FilePath
    sample_rate_hz: RateHz | None = None
    channels: tuple[str, ...] = ()
    """Only these; all if empty."""
    encoding: str | None = None
    header_row: int | None = Field(None, ge=0)
    time_column: str | None = None
    """This and the two above are as the options of `wearflow features`."""


class _Camera(Section):
    kind: Kind | None = None
    pixel_size_um: float | None = Field(None, gt=0, le=100_000)
    every_s: float | None = Field(None, ge=0.1)
    on_tool_change: bool = True
    settle_s: float = Field(2.0, ge=0)
    """From a tool change to its photo."""


class SimulatedCamera(_Camera):
    driver: Literal["simulator"]


class GenicamCamera(_Camera):
    driver: Literal["genicam"]
    producer: FilePath
    """The vendor's GenTL `.cti` file."""
    serial_number: str | None = None
    nodes: dict[str, bool | int | float | str] = {}
    """GenICam features to set, such as `ExposureTime`."""


class OpenCvCamera(_Camera):
    driver: Literal["opencv"]
    device: Annotated[int, Field(ge=0)] | SecretStr
    """A USB camera's number, or a stream's address, which may hold a password."""


class FolderCamera(_Camera):
    driver: Literal["folder"]
    path: FilePath


class MTConnect(ControlItems):
    """Each item is a data item's id or name. One that is not given is found by its type."""

    driver: Literal["mtconnect"]
    url: SecretStr
    device: str | None = None


DaqSettings = Annotated[Simulated | Plugin | NiDaq | RecordedDaq, Field(discriminator="driver")]
CameraSettings = Annotated[
    SimulatedCamera | GenicamCamera | OpenCvCamera | FolderCamera, Field(discriminator="driver")
]
ControlSettings = Annotated[Simulated | MTConnect | OpcUaControl, Field(discriminator="driver")]


class Machine(Section):
    daq: DaqSettings | None = None
    cameras: tuple[CameraSettings, ...] = ()
    control: ControlSettings | None = None
    gate: str | None = None
    """The DAQ channel that is high while the tool cuts."""
    tool_number: str | None = None
    """The DAQ channel that carries the control's tool number."""
    tool_type: Name | None = None
    tool_types: dict[str, Name] = {}
    """By the control's tool number; `tool_type` serves the rest."""
    shared_asset_ids: bool | None = None
    """Whether the control's asset ids mean the same tool in every machine. By default, their form tells."""
    flutes: int | None = Field(None, ge=1, le=200)
    roles: dict[Name, Role] = {}
    """By channel, in place of the guess from its name and unit."""
    conditions: Conditions = {}
    """Fixed ones. The control's speed and feed override them."""
    measure_at_machine: bool = False
    """`acquire` measures the DAQ's cuts and watches their bands, and sends only cuts and alarms.

    The raw samples are then kept nowhere. These settings need the flow's `own_features` and `tool_types`.
    """
    simulated_life_cuts: int = Field(60, ge=2, le=10_000)
    simulated_program: Literal["bracket", "housing"] | None = None
    """The simulator runs this part program, with a machinist who measures and changes its tools."""
    simulated_head_start_minutes: float = Field(0, ge=0, le=120)
    """At its first start, a simulated machine has been cutting for this long."""

    @model_validator(mode="after")
    def _one_source_of_tools(self) -> Self:
        if self.control and self.tool_number:
            raise ValueError("tools come from the control or from a tool_number channel; leave one out")
        return self
