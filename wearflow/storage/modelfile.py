"""A model on disk: a zip of one JSON description and `.npy` arrays. Loading runs no code from it."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError, explain
from wearflow.storage.codec import Format
from wearflow.storage.migrations import VERSION, Plain

T = TypeVar("T")

MAX_UNPACKED_BYTES = 1_000_000_000
_DESCRIPTION = "wearflow.json"
_ARRAY = "$array"
"""In the description, `{"$array": name}` stands where the member `name.npy` belongs."""
_BAD_CONTENT = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class ModelFile:
    """The contents of a model's file, not yet checked against the model's type."""

    kind: str
    """`force`, `insert` or `microtool`."""
    description: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    version: int = VERSION

    def to_bytes(self) -> bytes:
        """The same model always gives the same bytes."""
        header = {"format_version": self.version, "kind": self.kind, "description": self.description}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(header, indent=1))
            for name, array in sorted(self.arrays.items()):
                member = io.BytesIO()
                np.save(member, array, allow_pickle=False)
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED)
        return packed.getvalue()

    @property
    def id(self) -> str:
        """Follows from the contents, so results and state can be matched to the model that made them."""
        digest = hashlib.sha256(json.dumps([self.kind, self.description], sort_keys=True).encode())
        for name, array in sorted(self.arrays.items()):  # not the zip's bytes, which differ between systems
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()[:16]


def pack(kind: str, format: Format[T], model: T) -> ModelFile:
    """A model as the contents of its file, for `write_model` or for its `id`."""
    arrays: dict[str, NDArray[Any]] = {}

    def described(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = value
            return {_ARRAY: name}
        if isinstance(value, dict):
            return {key: described(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [described(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    stored = format.encode(model)
    return ModelFile(kind, described(stored["value"]), arrays, stored["version"])


def unpack(file: ModelFile, format: Format[T]) -> T:
    """The model that a file of any version holds. A model's type checks itself in `__post_init__`."""

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            if _ARRAY in value:
                return file.arrays[value[_ARRAY]]
            return {key: filled(item) for key, item in value.items()}
        return [filled(item) for item in value] if isinstance(value, list) else value

    stored: Plain = (
        {"kind": file.kind, "description": file.description, "arrays": file.arrays, "id": file.id}
        if file.version == 1
        else {"value": filled(file.description)}
    )
    return format.decode({"version": file.version, **stored})


def write_model(path: Path, model: ModelFile) -> None:
    """Replaces `path` in one step, so that a failure leaves the old model whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(model.to_bytes())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)  # nobody asked for the draft
        raise
    finally:
        draft.unlink(missing_ok=True)


def read_model(path: Path | str, content: bytes | None = None) -> ModelFile:
    """With `content`, the path only names it in errors."""
    try:
        with zipfile.ZipFile(path if content is None else io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path}: the model unpacks to more than {MAX_UNPACKED_BYTES} bytes")
            header = json.loads(archive.read(_DESCRIPTION))
            if header["format_version"] not in range(1, VERSION + 1):
                raise InputError(
                    f"{path}: the model has format version {header['format_version']!r:.20}, and this "
                    f"wearflow reads up to version {VERSION}; upgrade wearflow"
                )
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name != _DESCRIPTION
            }
            return ModelFile(
                str(header["kind"]), dict(header["description"]), arrays, int(header["format_version"])
            )
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such model file; `wearflow train` makes one") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError, *_BAD_CONTENT) as error:
        raise InputError(f"{path}: not a wearflow model, or a damaged one ({error})") from None


def load_model(path: Path | str, kinds: Sequence[str], format: Format[T], content: bytes | None = None) -> T:
    """Opens a model of one of these kinds, or says why it cannot."""
    file = read_model(path, content)
    if file.kind not in kinds:
        raise InputError(f"{path}: this model's kind is {file.kind}, and {' or '.join(kinds)} is needed here")
    try:
        return unpack(file, format)
    except _BAD_CONTENT as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else explain(error)
        raise InputError(f"{path}: the model is damaged ({cause})") from None
