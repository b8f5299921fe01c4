"""`wearflow.inspect`."""

import logging
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wearflow.errors import InputError
from wearflow.notebook.datasets import AnyPath
from wearflow.notebook.frames import Result, axes_for, figure_for
from wearflow.plots.look import label
from wearflow.plots.tables import table_of
from wearflow.recordings.photo import list_photos
from wearflow.vision.model import ImageModel, load
from wearflow.vision.results import FIELDS, Inspection, check_pixel_size, inspect_photo

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DRAWN = 12

log = logging.getLogger("wearflow")


@dataclass(frozen=True)
class _Inspected:
    """Enough to look at a photo again. A folder of them would not fit in memory with their pixels."""

    photos: list[Any]
    model: ImageModel
    pixel_size_um: float | None


class Inspections(Result):
    """A row for each photo. `plot()` draws the first few with their findings."""

    _drawn_columns = ("photo", "file")

    def inspection(self, photo: int) -> Inspection:
        """The photo with this number, inspected again: its `.mask` is the worn region."""
        if self._behind is None:
            raise InputError("a table that was joined from others has lost its photos; ask each part")
        return inspect_photo(self._behind.photos[photo], self._behind.model, self._behind.pixel_size_um)

    def _can_draw(self) -> bool:
        return self._behind is not None and not self.empty and super()._can_draw()

    def _draw(self, ax: "Axes | None") -> "Axes":
        shown = self[:MOST_DRAWN]
        columns = min(len(shown), 3)
        rows = math.ceil(len(shown) / columns)
        figure = figure_for(ax, 4.0 * columns, 3.0 * rows) if len(shown) > 1 else None
        charts = [figure.add_subplot(rows, columns, at + 1) for at in range(len(shown))] if figure else []
        for axes, photo, file in zip(
            charts := charts or [axes_for(ax)], shown["photo"], shown["file"], strict=True
        ):
            axes.set_axis_off()
            axes.set_title(label(file if isinstance(file, str) else f"photo {photo}", 40), fontsize="small")
            try:
                axes.imshow(self.inspection(photo).overlay()[..., ::-1])
            except InputError:
                axes.text(0.5, 0.5, "cannot be read", ha="center")
        return charts[0]


def inspect(photos: Any, model: ImageModel | AnyPath, pixel_size_um: float | None = None) -> Inspections:
    """Finds and measures the wear in photos, as `wearflow inspect` does.

    Args:
        photos: A file, a folder or an array of grey or RGB pixels, or a list of these.
        model: From `train` or `load`, or a model's file.
        pixel_size_um: Without it, widths are in pixels only.

    Returns:
        A row for each photo, with its number as `photo`, and `file`, `vb_max_um`, `wear_class` and the other
        fields of `inspect --json`. One that cannot be read or judged has a `problem`, and no numbers.

    Example:
        found = wearflow.inspect("photos", wearflow.load("microtool.model"), pixel_size_um=4)
        found.plot()
    """
    if isinstance(model, str | os.PathLike):
        model = load(Path(model))
    if not isinstance(model, ImageModel):
        raise InputError('inspect needs a model of photos; train one with kind="insert" or kind="microtool"')
    check_pixel_size(pixel_size_um)
    inspected, lines = _Inspected(_each_photo(photos), model, pixel_size_um), []
    for number, photo in enumerate(inspected.photos):
        line = {"photo": number, "file": str(photo) if isinstance(photo, Path) else None}
        try:
            lines.append(line | inspect_photo(photo, model, pixel_size_um).numbers())
        except InputError as error:
            log.warning("%s", error)
            lines.append(line | dict.fromkeys(FIELDS) | {"problem": str(error)})
    return Inspections._of(table_of(lines, ["photo", "file", *FIELDS]), inspected)


def _each_photo(photos: Any) -> list[Any]:
    """An array with four axes is a stack of photos."""
    several = photos.ndim == 4 if isinstance(photos, np.ndarray) else isinstance(photos, Iterable)
    found: list[Any] = []
    for one in photos if several and not isinstance(photos, str) else [photos]:
        found += list_photos([Path(one)]) if isinstance(one, str | os.PathLike) else [np.asarray(one)]
    return found
