"""`wearflow.evaluate`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from wearflow.evaluation.rivals import Regressor, by_name
from wearflow.force.own_functions import Given
from wearflow.notebook.datasets import AnyPath
from wearflow.notebook.frames import Result, axes_for
from wearflow.notebook.models import Kind, listed, marked_photos, measured_tools
from wearflow.plots.tables import table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger("wearflow")


class Scores(Result):
    """A row for each method and split. `plot()` draws the methods' scores in the first split."""

    _drawn_columns = ("method", "split")

    @property
    def details(self) -> dict[str, pd.DataFrame]:
        """The other lines of `evaluate --json` by their kind, such as "life" or "classes"."""
        return self._behind or {}

    def _can_draw(self) -> bool:
        return super()._can_draw() and not self.empty and ("rmse_um" in self or "f" in self)

    def _draw(self, ax: "Axes | None") -> "Axes":
        from wearflow.plots.scores import draw_scores

        first = self[self["split"] == self["split"].iloc[0]]
        draw_scores(ax := axes_for(ax, 1.0 + 0.3 * len(first)), first)
        return ax


def evaluate(
    data: AnyPath | pd.DataFrame,
    kind: Kind = "force",
    methods: str | Sequence[str] = (),
    *,
    regressors: Regressor | Sequence[Regressor] | Mapping[str, Regressor] | None = None,
    wear: pd.DataFrame | None = None,
    conditions: pd.DataFrame | None = None,
    features: Sequence[str] | None = None,
    own_features: Given = (),
    limit_um: float | None = None,
    sweeps: bool = False,
    wear_label: str | Sequence[str] = (),
    encoding: str | None = None,
) -> Scores:
    """Scores the methods beside the naive baseline, on tools left out, as `wearflow evaluate` does.

    Args:
        data: A dataset's folder, or a DataFrame of cuts, as for `train`.
        kind: "force" for cutting signals; "insert" or "microtool" for photos.
        methods: Score only these, such as "default". By default, the papers' methods are scored too.
        regressors: Scikit-learn regressors or pipelines to score as well, by name or in a list. A copy is
            fitted for each trial, to a DataFrame of the features, the cut's number and its conditions.
        wear: As for `train`.
        conditions: As for `train`.
        features: The columns for the paper's methods.
        own_features: As for `wearflow.features`.
        limit_um: The wear to which remaining life is scored. By default, one that most tools reach.
        sweeps: Also score the paper's methods as their settings vary, which takes long.
        wear_label: As for `train`.
        encoding: Of text files that are not UTF-8.

    Returns:
        A row for each method and split, with `rmse_um` and `coverage`, or with `f` for photos. `.details` has
        further tables, such as "life".

    Example:
        scores = wearflow.evaluate("my_tools", methods="default", regressors={"ridge": Ridge()})
        scores.plot()
    """
    if kind == "force":
        from wearflow.evaluation import force, force_lines

        tools = measured_tools(data, wear, conditions, encoding, own_features, wear_label)
        scored = force.evaluate(
            tools.histories, listed(features), listed(methods), sweeps, None, limit_um, by_name(regressors)
        )
        for suspect in scored.suspects:
            log.warning("%s", suspect)
        return _scores("score", force_lines.evaluation_lines(scored))
    from wearflow.evaluation import insert_paper, photo_lines, photos

    for_force: dict[str, Any] = {
        "regressors": regressors,
        "wear": wear,
        "conditions": conditions,
        "features": features,
    }
    for_force |= {"own_features": own_features or None, "limit_um": limit_um, "sweeps": sweeps or None}
    examples = marked_photos(data, kind, encoding, wear_label, **for_force)
    paper = insert_paper.paper_setting(examples, kind, listed(methods), log.warning)
    lines = photo_lines.evaluation_lines(photos.evaluate(examples, kind, listed(methods)))
    return _scores("masks", [*lines, *(photo_lines.paper_score_lines(paper) if paper else ())])


def _scores(main_kind: str, lines: Iterable[dict[str, Any]]) -> Scores:
    by_kind: dict[str, list[dict[str, Any]]] = {}
    for line in lines:
        by_kind.setdefault(line.pop("kind"), []).append(line)
    for failure in by_kind.get("failure", ()):
        log.warning("%s could not be scored: %s", failure["method"], failure["problem"])
    tables = {kind: table_of(own) for kind, own in by_kind.items()}
    return Scores._of(tables.pop(main_kind), tables)
