"""`wearflow.features`."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from wearflow.datasets.features import PLACE_IN_RECORDING
from wearflow.force.own_functions import Given, load_functions
from wearflow.force.windows import measure_cuts
from wearflow.notebook.frames import Result, figure_for
from wearflow.plots.tables import table_of
from wearflow.recordings.options import RecordingOptions
from wearflow.recordings.overview import Overview
from wearflow.records.roles import Role

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURED = ("cutting_s", *PLACE_IN_RECORDING)

log = logging.getLogger("wearflow")


@dataclass(frozen=True)
class Recorded:
    """The recording behind a table of its cuts."""

    overview: Overview
    cut_count: int

    def draw(self, cuts: pd.DataFrame, ax: "Axes | None", alerts: pd.DataFrame | None = None) -> "Axes":
        """All of it, or the stretch around the cuts if only some are left."""
        from wearflow.plots.recording import around, draw_recording

        span_s = around(cuts, self.overview) if 0 < len(cuts) < self.cut_count else None
        return draw_recording(figure_for(ax), self.overview, cuts, alerts, span_s)[0]


class Cuts(Result):
    """A row for each cut of a recording. `plot()` draws the recording, with these cuts shaded."""

    _drawn_columns = ("tool", "cut", "start_s", "end_s")

    def _can_draw(self) -> bool:
        return self._behind is not None and super()._can_draw()

    def _draw(self, ax: "Axes | None") -> "Axes":
        return self._behind.draw(self, ax)


def features(
    recording: Any,
    rate_hz: float | None = None,
    whole: bool = False,
    *,
    rpm: float | None = None,
    flutes: int | None = None,
    gate: str | None = None,
    tool_number: str | None = None,
    channels: Sequence[str] = (),
    roles: Mapping[str, Role] | None = None,
    time_column: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    own_features: Given = (),
) -> Cuts:
    """Finds the cuts in a recording and measures each, as `wearflow features` does.

    Args:
        recording: A file's path, an array with its samples along the longer axis, or a DataFrame.
        rate_hz: Samples a second, where the recording does not say.
        whole: Take all of it as one cut.
        rpm: The spindle's speed. With `flutes`, it adds the tooth features.
        flutes: The cutter's number of teeth.
        gate: The channel that is high while the tool cuts.
        tool_number: The channel that carries the tool number.
        channels: Use only these signals.
        roles: By channel, in place of the guess: "force", "vibration", "drive" or "other".
        time_column: The name of the column of times, its place from 1, or "none".
        header_row: The line of a text file that has the names, from 1; 0 if none has.
        encoding: Of a text file that is not UTF-8.
        own_features: Functions of yours, or their names as "module:function". Each takes a dict of the
            channels' samples and the rate, and gives a number, or a dict of numbers by channel.

    Returns:
        A row for each cut: `tool`, `cut`, `cutting_s`, `start_s`, `end_s`, `missing_samples`, `truncated`,
        and a column for each feature, such as `Fx__rms`. `attrs["columns"]` says how the recording was read.

    Example:
        cuts = wearflow.features("slot.csv", rpm=6000, flutes=2)
        cuts.plot()
    """
    spindle = {"rpm": rpm, "flutes": flutes, "gate": gate, "tool_number": tool_number}
    layout = {"time_column": time_column, "header_row": header_row, "encoding": encoding}
    how = RecordingOptions.of(
        rate_hz=rate_hz, whole=whole, channels=channels, roles=roles, **spindle, **layout
    )
    own, opened, overview = load_functions(own_features), how.open(recording), Overview()
    rows, counts = [], Counter[str]()
    for cut in measure_cuts(overview.watch(how.chunks_to_measure(opened)), own):
        counts[cut.tool] += 1
        measured = {name: getattr(cut, name) for name in _MEASURED}
        rows.append({"tool": cut.tool, "cut": counts[cut.tool], **measured, **cut.features})
    if not rows:
        log.warning("%s", how.why_no_cut(opened).replace("--whole", "whole=True"))
    cuts = Cuts._of(table_of(rows, ["tool", "cut", *_MEASURED]), Recorded(overview, len(rows)))
    cuts.attrs["columns"] = opened.describe(how.lines)
    return cuts
