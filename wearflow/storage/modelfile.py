"""A model on disk: a NumPy `.npz` of arrays and one JSON description. Loading runs no code from it."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError, explain

T = TypeVar("T")

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 1_000_000_000
_DESCRIPTION = "wearflow.json"


@dataclass(frozen=True)
class ModelFile:
    kind: str
    """`force`, `insert` or `microtool`."""
    description: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def to_bytes(self) -> bytes:
        """The same model always gives the same bytes."""
        header = {"format_version": FORMAT_VERSION, "kind": self.kind, "description": self.description}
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


def write_model(path: Path, model: ModelFile) -> None:
    """Replaces `path` in one step, so that a failure leaves the old model whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(model.to_bytes())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_model(path: Path) -> ModelFile:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path}: the model unpacks to more than {MAX_UNPACKED_BYTES} bytes")
            header = json.loads(archive.read(_DESCRIPTION))
            if header["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"{path}: the model has format version {header['format_version']}, and this wearflow "
                    f"reads version {FORMAT_VERSION}; upgrade wearflow"
                )
            arrays = {
                name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name != _DESCRIPTION
            }
            return ModelFile(str(header["kind"]), dict(header["description"]), arrays)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such model file; `wearflow train` makes one") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path}: not a wearflow model, or a damaged one ({error})") from None


def load_as(path: Path, kinds: Sequence[str], build: Callable[[ModelFile], T]) -> T:
    file = read_model(path)
    if file.kind not in kinds:
        raise InputError(f"{path}: this model's kind is {file.kind}, and {' or '.join(kinds)} is needed here")
    try:
        return build(file)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the model is damaged ({explain(error)})") from None
