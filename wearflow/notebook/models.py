"""`wearflow.train` and `wearflow.load`."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from wearflow.errors import InputError
from wearflow.force import model as force_model
from wearflow.force.from_datasets import MeasuredTools
from wearflow.force.own_functions import Given
from wearflow.notebook.datasets import AnyPath, dataset_folder
from wearflow.storage.modelfile import read_model

if TYPE_CHECKING:
    from wearflow.datasets.example import Example
    from wearflow.vision.model import ImageModel

Kind = Literal["force", "insert", "microtool"]

log = logging.getLogger("wearflow")


def train(
    data: AnyPath | pd.DataFrame,
    kind: Kind = "force",
    method: str = "default",
    *,
    wear: pd.DataFrame | None = None,
    conditions: pd.DataFrame | None = None,
    features: Sequence[str] | None = None,
    own_features: Given = (),
    wear_label: str | Sequence[str] = (),
    encoding: str | None = None,
) -> "force_model.ForceModel | ImageModel":
    """Fits a model to measured tools or to marked photos, as `wearflow train` does.

    Args:
        data: A dataset's folder, or a DataFrame with `tool`, `cut` and a column for each feature.
        kind: "force" for cutting signals; "insert" or "microtool" for photos.
        method: "default", or one of the papers'.
        wear: Beside a DataFrame, the readings: `tool`, `cut` and `vb_um`. They may stand in `data` instead.
        conditions: Beside a DataFrame, a table laid out as conditions.csv.
        features: The columns that the model may read.
        own_features: As for `wearflow.features`. The model remembers which of them it needs.
        wear_label: Of photos, the label or mask value that is wear, if there are several.
        encoding: Of text files that are not UTF-8.

    Returns:
        The model, whose `save(path)` writes the file that the commands and the flows take.

    Example:
        wearflow.train("my_tools").save("force.model")
    """
    if kind != "force":
        from wearflow.vision import model as image_model

        for_force = {"wear": wear, "conditions": conditions, "features": features}
        examples = marked_photos(
            data, kind, encoding, wear_label, **for_force, own_features=own_features or None
        )
        return image_model.train(examples, kind, method)
    tools = measured_tools(data, wear, conditions, encoding, own_features, wear_label)
    trained = tools.train(method, listed(features) or None)
    for suspect in trained.suspects:
        log.warning("%s", suspect)
    return trained.model


def load(path: AnyPath) -> "force_model.ForceModel | ImageModel":
    """Opens a model of any kind. That runs no code from the file.

    Args:
        path: A file from `wearflow train` or from a model's `save`.

    Example:
        model = wearflow.load("force.model")
    """
    if read_model(path := Path(path)).kind == "force":
        return force_model.load(path)
    from wearflow.vision import model as image_model

    return image_model.load(path)


def listed(names: str | Sequence[str] | None) -> list[str]:
    """One name stands for a list of it."""
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def measured_tools(
    data: AnyPath | pd.DataFrame,
    wear: pd.DataFrame | None,
    conditions: pd.DataFrame | None,
    encoding: str | None,
    own_features: Given,
    wear_label: object,
) -> MeasuredTools:
    if wear_label:
        raise InputError('wear_label is for photos; give kind="insert" or kind="microtool"')
    with dataset_folder(data, wear, conditions) as folder:
        return MeasuredTools.read(folder, None if isinstance(data, pd.DataFrame) else encoding, own_features)


def marked_photos(
    data: object, kind: str, encoding: str | None, wear_label: str | Sequence[str], **for_force: Any
) -> "list[Example]":
    from wearflow.datasets.images import open_image_dataset
    from wearflow.vision.model import KINDS

    if kind not in KINDS:
        raise InputError(f"there is no kind {kind!r}; choose from force, {', '.join(KINDS)}")
    if stray := [name for name, value in for_force.items() if value is not None]:
        raise InputError(f"{stray[0]} is for cutting signals, not for photos; leave it out")
    if not isinstance(data, str | os.PathLike):
        raise InputError("give the folder of the marked photos")
    return open_image_dataset(Path(data), encoding=encoding, wear_label=tuple(listed(wear_label)))
