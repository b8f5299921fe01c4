"""Writing a machine's signals to the nodes that the settings name."""

from typing import Any

from connectors.opcua.library import Node, ua
from connectors.opcua.session import Session
from wearflow.settings.outputs import NUMBERS, OpcUaOutput, Signal, whole_number

_Type = ua.VariantType
_SIGNED_BITS = {_Type.SByte: 7, _Type.Int16: 15, _Type.Int32: 31, _Type.Int64: 63}
_UNSIGNED_BITS = {_Type.Byte: 8, _Type.UInt16: 16, _Type.UInt32: 32, _Type.UInt64: 64}
_REAL = (_Type.Float, _Type.Double)


class OpcUaWriter:
    """Making one connects, and refuses a node that cannot take its signal. It writes nothing yet."""

    def __init__(self, settings: OpcUaOutput) -> None:
        self._places, self._session = settings.places, Session(settings)
        try:
            self._nodes = {signal: self._session.node(place) for signal, place in self._places.items()}
            self._types = {signal: self._type_of(signal, node) for signal, node in self._nodes.items()}
        except BaseException:
            self.close()
            raise

    def read(self, signal: Signal) -> Any:
        """None for a node that has had no value yet."""
        [value] = self._session.call(self._session.client.read_values([self._nodes[signal]]))
        return value

    def write(self, signal: Signal, value: float) -> None:
        kind = self._types[signal]
        # A value alone: many controls refuse a write that carries a timestamp.
        data = ua.DataValue(ua.Variant(_fitted(signal, value, kind), kind))
        self._session.call(self._nodes[signal].write_value(data), self._places[signal])

    def close(self) -> None:
        self._session.close()

    def _type_of(self, signal: Signal, node: Node) -> ua.VariantType:
        session, about = self._session, f"{signal} at {self._places[signal]}"
        held = session.call(node.read_data_value(raise_on_bad_status=False), about).Value
        # By its value, as a node may be declared to hold any number.
        kind = held.VariantType if held else _Type.Null
        if kind == _Type.Null:
            kind = session.call(node.read_data_type_as_variant_type(), about)
        fitting = [*_REAL, *_SIGNED_BITS] + ([] if signal in NUMBERS else [_Type.Boolean, *_UNSIGNED_BITS])
        if kind not in fitting or (held and held.is_array):
            wanted = (
                "one signed number, as -1 means unknown" if signal in NUMBERS else "one Boolean or number"
            )
            holds = f"a list of {kind.name}" if held and held.is_array else kind.name
            raise session.fault(f"the node holds {holds}, and must hold {wanted}", about)
        if ua.AccessLevel.CurrentWrite not in session.call(node.get_user_access_level(), about):
            raise session.fault("this login may not write the node", about)
        return kind


def _fitted(signal: Signal, value: float, kind: ua.VariantType) -> bool | int | float:
    """In the node's own type, which is the only one that servers take."""
    if kind in _REAL:
        return float(value)
    if signal == "heartbeat":
        value %= 2 ** (_SIGNED_BITS | _UNSIGNED_BITS).get(kind, 1)
    if kind == _Type.Boolean:
        return bool(value)
    return whole_number(signal, value, 2 ** (_SIGNED_BITS | _UNSIGNED_BITS)[kind] - 1)
