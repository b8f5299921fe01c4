"""The `[outputs.MACHINE]` tables: where a machine's control is told about the tool in its spindle."""

import re
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from wearflow.settings.opcua import NodeId, OpcUaServer
from wearflow.settings.section import Section

Signal = Literal["broken", "due", "valid", "heartbeat", "wear_um", "parts_left", "tool_number"]
SIGNALS: tuple[Signal, ...] = get_args(Signal)
NUMBERS: tuple[Signal, ...] = ("wear_um", "parts_left", "tool_number")
"""These are `UNKNOWN` while unknown. The other signals fit a bit."""
UNKNOWN = -1


def whole_number(signal: Signal, value: float, most: int) -> int:
    """For a place that holds up to `most`. A tool number that does not fit would name another tool."""
    return UNKNOWN if signal == "tool_number" and value > most else min(round(value), most)


class Address(NamedTuple):
    """A Modbus coil or holding register, counted from 0 as on the wire."""

    table: Literal["coil", "register"]
    number: int

    def __str__(self) -> str:
        return f"{self.table} {self.number}"


def _parsed_address(given: Any) -> Any:
    if isinstance(given, Address):
        return given
    found = re.fullmatch(r"(coil|register) +(\d{1,5})", given) if isinstance(given, str) else None
    if not found or int(found[2]) > 65_535:
        raise ValueError('write "coil 12" or "register 12", with a number from 0 to 65535')
    return found[1], int(found[2])


_Address = Annotated[Address, BeforeValidator(_parsed_address)]


class _Output(Section):
    @property
    def places(self) -> dict[Signal, Any]:
        """The node or address of each signal that is to be written."""
        return {signal: place for signal in SIGNALS if (place := getattr(self, signal)) is not None}

    @model_validator(mode="after")
    def _names_a_place(self) -> Self:
        if not self.places:
            raise ValueError(f"say where to write at least one of {', '.join(SIGNALS)}")
        return self


class OpcUaOutput(OpcUaServer, _Output):
    broken: NodeId | None = None
    due: NodeId | None = None
    valid: NodeId | None = None
    heartbeat: NodeId | None = None
    wear_um: NodeId | None = None
    parts_left: NodeId | None = None
    tool_number: NodeId | None = None

    @property
    def server(self) -> str:
        return self.url


class ModbusOutput(_Output):
    host: str = Field(min_length=1)
    port: int = Field(502, ge=1, le=65_535)
    unit: int = Field(1, ge=0, le=255)
    broken: _Address | None = None
    due: _Address | None = None
    valid: _Address | None = None
    heartbeat: _Address | None = None
    wear_um: _Address | None = None
    parts_left: _Address | None = None
    tool_number: _Address | None = None

    @property
    def server(self) -> str:
        return f"{self.host}:{self.port}, unit {self.unit}"

    @model_validator(mode="after")
    def _numbers_have_registers(self) -> Self:
        for signal, address in self.places.items():
            if signal in NUMBERS and address.table == "coil":
                raise ValueError(f"{signal} is a number, so it needs a register")
        return self


Output = OpcUaOutput | ModbusOutput


class MachineOutputs(Section):
    opcua: OpcUaOutput | None = None
    modbus: ModbusOutput | None = None

    @property
    def by_protocol(self) -> dict[str, Output]:
        given = {"OPC UA": self.opcua, "Modbus": self.modbus}
        return {protocol: output for protocol, output in given.items() if output}


def check_no_place_is_shared(outputs: dict[str, MachineOutputs]) -> dict[str, MachineOutputs]:
    """A table that was copied for a second machine would let one machine's verdict overwrite the other's."""
    users: dict[tuple[str, str], str] = {}
    for machine, given in outputs.items():
        for output in given.by_protocol.values():
            for signal, place in output.places.items():
                user = f"{signal} of {machine}"
                if (first := users.setdefault((output.server, str(place)), user)) != user:
                    raise ValueError(f"{first} and {user} both name {place} at {output.server}")
    return outputs
