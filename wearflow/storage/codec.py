"""The one codec between typed values (models and state) and versioned plain data.

Plain data is numbers, text, bytes, None, lists, tuples, dicts and NumPy arrays. It names no class of ours,
so code can move without stranding what users have stored.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Generic, TypeVar, get_origin

import cattrs
import numpy as np
from pydantic import BaseModel

from wearflow.errors import InputError
from wearflow.storage.migrations import VERSION, Kind, Plain, migrate

T = TypeVar("T")


@lru_cache(maxsize=256)
def shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """One tuple for all cuts with these names, in memory and in a snapshot."""
    return names


def _is_array(hint: Any) -> bool:
    alias = get_origin(hint) or hint
    return np.ndarray in (
        alias,
        get_origin(getattr(alias, "__value__", None)),
    )  # NumPy 2.5 has it as an alias


def _array(value: Any, _hint: Any) -> Any:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"an array is expected, not {type(value).__name__}")
    return value.copy()


_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook_func(_is_array, _array)
# A copy, as Bytewax pickles a snapshot later, when a kernel may have written to its buffer again.
_converter.register_unstructure_hook_func(_is_array, np.ndarray.copy)
_converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))
_converter.register_unstructure_hook(datetime, datetime.isoformat)
_converter.register_structure_hook(BaseModel, lambda fields, model: model.model_validate(fields))
_converter.register_unstructure_hook(BaseModel, lambda model: model.model_dump(mode="json"))
# Cuts share one tuple of feature names. Left as it is, it is pickled once and shared again when read.
_converter.register_unstructure_hook_func(lambda hint: hint == tuple[str, ...], lambda names: names)
_converter.register_structure_hook_func(
    lambda hint: hint == tuple[str, ...],
    lambda names, _: shared(
        _converter.structure(names, tuple[Any, ...]) if type(names) is not tuple else names
    ),
)


def plain(value: Any) -> Any:
    """A part of a stored value, as `Format.encode` gives it within the whole."""
    return _converter.unstructure(value)


@dataclass(frozen=True)
class Format(Generic[T]):
    """One kind of stored value: its type today, and the name under which its migrations stand."""

    kind: Kind
    hint: type[T]
    sealed: tuple[str, ...] = ()
    """Dotted paths of the fields that are large and seldom change, or only in some of their items."""

    def encode(self, value: T) -> Plain:
        """Plain data that nothing done to `value` afterwards can change."""
        return {"version": VERSION, "value": _converter.unstructure(value, self.hint)}

    def decode(self, stored: Plain) -> T:
        """Opens what this release or any earlier one stored."""
        self.require_known(stored)
        return _converter.structure(migrate(self.kind, stored), self.hint)

    def require_known(self, stored: Plain) -> None:
        if stored["version"] > VERSION:
            raise InputError(
                f"this {self.kind.replace('_', ' ')} has format version {stored['version']}, and "
                f"this wearflow reads up to version {VERSION}; upgrade wearflow"
            )
