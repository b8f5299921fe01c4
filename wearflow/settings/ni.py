"""The inputs of a National Instruments device: voltages, IEPE accelerometers, currents and bridges."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from wearflow.records.base import Name
from wearflow.records.samples import MAX_CHANNELS, MAX_RATE_HZ
from wearflow.settings.section import Section

Terminal = Literal["default", "differential", "rse", "nrse", "pseudo_differential"]


class _Input(Section):
    name: Name
    physical: str
    """Such as `Dev1/ai0`."""


class VoltageInput(_Input):
    kind: Literal["voltage"] = "voltage"
    range_v: float = Field(gt=0)
    """It has no default, because the driver's ±5 V would clip a ±10 V amplifier."""
    units_per_v: float = 1.0
    terminal: Terminal = "default"


class IepeInput(_Input):
    """An accelerometer that the module powers. It is read in g."""

    kind: Literal["iepe"]
    sensitivity_mv_per_g: float = Field(gt=0)
    range_g: float = Field(gt=0)
    excitation_ma: float = Field(2.0, gt=0, le=20)
    terminal: Terminal = "default"


class CurrentInput(_Input):
    kind: Literal["current"]
    range_ma: float = Field(20.0, gt=0)
    zero_ma: float = Field(0.0, ge=0)
    """The current that means nothing: 4 for a loop of 4 to 20 mA."""
    units_per_ma: float = 1.0
    shunt_ohm: float | None = Field(None, gt=0)
    """Of your own resistor, across an input that measures voltage."""
    terminal: Terminal = "default"


class BridgeInput(_Input):
    """Strain gauges or a load cell, which the module excites."""

    kind: Literal["bridge"]
    range_mv_per_v: float = Field(gt=0)
    units_per_mv_per_v: float = 1.0
    bridge: Literal["full", "half", "quarter"] = "full"
    excitation_v: float = Field(2.5, gt=0, le=10)
    resistance_ohm: float = Field(350.0, gt=0)


def _voltage_unless_told(given: Any) -> Any:
    return {"kind": "voltage", **given} if isinstance(given, dict) else given


NiChannel = Annotated[
    VoltageInput | IepeInput | CurrentInput | BridgeInput,
    Field(discriminator="kind"),
    BeforeValidator(_voltage_unless_told),
]


class NiDaq(Section):
    driver: Literal["nidaqmx"]
    sample_rate_hz: float = Field(ge=0.01, le=MAX_RATE_HZ)
    channels: tuple[NiChannel, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
