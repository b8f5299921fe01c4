"""`wearflow.replay`."""

import logging
import math
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from wearflow.datasets.force import open_force_dataset
from wearflow.errors import InputError
from wearflow.force.model import ForceModel, load
from wearflow.force.own_functions import Given, load_functions
from wearflow.notebook.cuts import Recorded
from wearflow.notebook.datasets import AnyPath, as_files, dataset_folder, is_table_of_cuts
from wearflow.notebook.frames import Result, axes_for
from wearflow.plots.tables import alerts_table, lines_table
from wearflow.recordings.chunking import BULK_SAMPLES
from wearflow.recordings.options import RecordingOptions
from wearflow.recordings.overview import Overview
from wearflow.records.events import READING_ERROR_UM
from wearflow.replays.engine import ReplaySettings
from wearflow.replays.readings import ReadingsFile
from wearflow.replays.running import Replayer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger("wearflow")


@dataclass(frozen=True)
class _Replayed:
    alerts: pd.DataFrame
    recorded: Recorded | None


class Wear(Result):
    """A row for each cut of a replay. `plot()` draws each tool's wear or, with no model, its load."""

    _drawn_columns = ("tool", "cut", "wear_um", "wear_low_um", "wear_high_um", "load_growth")

    @property
    def raised(self) -> pd.DataFrame:
        """A row for each of these tools' alerts, with its `kind`, `cause`, `channels` and `time_s`."""
        if self._behind is None:
            raise InputError("a table that was joined from others has lost its alerts' causes; ask each part")
        alerts = self._behind.alerts
        return alerts[alerts["tool"].isin(self["tool"])] if "tool" in self and len(self) else alerts

    def plot_recording(self) -> "Axes":
        """Draws the recording that was replayed, with these cuts, their operations and the alerts."""
        if self._behind is None or self._behind.recorded is None:
            raise InputError("these rows come from no single recording; plot() draws their wear")
        return self._behind.recorded.draw(self, None, self.raised)

    def _draw(self, ax: "Axes | None") -> "Axes":
        from wearflow.plots.wear import draw_wear

        draw_wear(ax := axes_for(ax), self)
        return ax


def replay(
    data: Any,
    model: ForceModel | AnyPath | None = None,
    *,
    readings: AnyPath | pd.DataFrame | None = None,
    reading_error_um: float = READING_ERROR_UM,
    limit_um: float | None = None,
    life_minutes: float | None = None,
    life_parts: int | None = None,
    sensitivity: Literal["low", "normal", "high"] = "normal",
    conditions: pd.DataFrame | None = None,
    own_features: Given = (),
    encoding: str | None = None,
    **options: Any,
) -> Wear:
    """Each tool's record after every cut, as `wearflow replay` gives it.

    Args:
        data: A force dataset's folder; a DataFrame with `tool`, `cut` and the features; or one long
            recording, as a file, an array or a DataFrame.
        model: From `train` or `load`, or a model's file. With none, there are load and alerts but no wear.
        readings: Microscope readings to correct with: a file or a DataFrame with `tool`, `cut` and `vb_um`.
        reading_error_um: How good they are.
        limit_um: By default, the wear at which the model's training tools came out.
        life_minutes: With no model, the planned minutes of cutting.
        life_parts: With no model, the planned parts.
        sensitivity: How readily `breakage` is raised: "low", "normal" or "high".
        conditions: Beside a DataFrame of cuts, a table laid out as conditions.csv.
        own_features: As for `features`. A model needs those that it was trained on.
        encoding: Of text files that are not UTF-8.
        options: For a recording, those of `features`, such as `rate_hz`, `gate` and `tool_number`.

    Returns:
        A row for each cut, with the fields of `replay --json`. `.raised` has the alerts with their causes.

    Example:
        wear = wearflow.replay("today", model=wearflow.load("force.model"))
        wear.plot()
    """
    if isinstance(model, str | os.PathLike):
        model = load(Path(model))
    if model is not None and not isinstance(model, ForceModel):
        raise InputError("replay needs a force model; a model of photos is for inspect")
    if not 0 < reading_error_um < math.inf:
        raise InputError(f"reading_error_um is {reading_error_um}; give a number above 0")
    how = RecordingOptions.of(encoding=encoding, **options)
    is_dataset = is_table_of_cuts(data) or (isinstance(data, str | os.PathLike) and Path(data).is_dir())
    if stray := list(options) if is_dataset else ["conditions"] * (conditions is not None):
        raise InputError(
            f"{stray[0]} is not for {'a dataset' if is_dataset else 'a recording'}; leave it out"
        )

    with ExitStack() as files:
        read, dataset = None, None
        if isinstance(readings, pd.DataFrame):
            read = ReadingsFile(
                files.enter_context(as_files(readings=readings)) / "readings.csv", reading_error_um
            )
        elif readings is not None:
            read = ReadingsFile(Path(readings), reading_error_um, encoding)
        if is_dataset:
            folder = files.enter_context(dataset_folder(data, conditions=conditions, measured=False))
            dataset = open_force_dataset(folder, None if is_table_of_cuts(data) else encoding)
        own = load_functions(own_features, dataset.setup.own_features if dataset else ())
        settings = ReplaySettings.of(
            model,
            own,
            limit_um=limit_um,
            life_minutes=life_minutes,
            life_parts=life_parts,
            sensitivity=sensitivity,
        )
        if dataset:
            tools = list(Replayer(settings, read).dataset(dataset))
            return Wear._of(lines_table(tools), _Replayed(alerts_table(tools), None))
        recording, overview = how.open(data), Overview()
        tools = Replayer(settings, read).machine(overview.watch(how.chunks(recording, size=BULK_SAMPLES)))
    if not tools:
        log.warning("%s", how.why_no_cut(recording).replace("--whole", "whole=True"))
    lines = lines_table(tools)
    wear = Wear._of(lines, _Replayed(alerts_table(tools), Recorded(overview, len(lines))))
    wear.attrs["columns"] = recording.describe(how.lines)
    return wear
