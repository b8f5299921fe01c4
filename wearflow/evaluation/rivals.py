"""What our methods are scored beside: the two counters, and a researcher's own regressors."""

from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.evaluation.force_scores import Curve
from wearflow.force.own_functions import import_named
from wearflow.hmm.arrays import Floats
from wearflow.hmm.interface import ToolHistory


class Regressor(Protocol):
    """A scikit-learn regressor or pipeline, or anything else with these two methods."""

    def fit(self, X: Any, y: Any) -> Any: ...

    def predict(self, X: Any) -> Any: ...


def by_name(given: Any) -> dict[str, Regressor]:
    """One regressor, a list of them, or a mapping that names them already.

    Each may be given as `module:name`, of an object, or of a class or function that makes one.
    """
    if isinstance(given, Mapping):
        return {name: _made(one) for name, one in given.items()}
    named: dict[str, Regressor] = {}
    for one in [] if given is None else given if isinstance(given, list | tuple) else [given]:
        name = (
            one.rpartition(":")[2] if isinstance(one, str) else getattr(one, "__name__", type(one).__name__)
        )
        if name in named:
            raise InputError(f"two regressors are named {name}; give each a name of its own")
        named[name] = _made(one)
    return named


def _made(given: Any) -> Regressor:
    found = import_named(given) if isinstance(given, str) else given
    if not isinstance(found, type | FunctionType):
        return found
    try:
        return found()
    except TypeError as error:
        raise InputError(f"{found.__name__}() makes no regressor: {error}") from error


def count_cuts(training: Sequence[ToolHistory], cuts: NDArray[np.int64]) -> Floats:
    """The counter: the training tools' mean wear at these cut numbers.

    A tool's wear runs straight from 0 at cut 0 through its readings, and stays at the last of them.
    """
    return np.mean([_line_um(tool, cuts) for tool in training if len(tool.reading_cuts)], axis=0)


def count_minutes(training: Sequence[ToolHistory], tool: ToolHistory) -> Floats:
    """The same at each of `tool`'s cuts, by cutting time. Every measured tool must be `timed`."""
    lines, (_, at_s) = [], _clock(tool)
    for other in training:
        if len(other.reading_cuts):
            cuts, seconds = _clock(other)
            # Readings after its last recorded cut are reached at its mean time a cut.
            later = np.maximum(at_s[1:] - seconds[-1], 0.0) * cuts[-1] / seconds[-1]
            lines.append(_line_um(other, np.interp(at_s[1:], seconds, cuts) + later))
    return np.mean(lines, axis=0)


def timed(tool: ToolHistory) -> bool:
    return any(cut.cutting_s for cut in tool.observations())


def regress(name: str, regressor: Regressor, training: Sequence[ToolHistory], tool: ToolHistory) -> Curve:
    """Fits a copy of `regressor` to the training tools' readings, and gives its wear at `tool`'s cuts.

    A row is a cut, with a column for each feature, then `cut`, `used_minutes` if timed, and the conditions.
    A gap holds the tool's last value, or else the training cuts' median, so no row knows a later cut.
    """
    # Imported here, since only a researcher's evaluation needs them.
    import pandas as pd
    from sklearn.base import clone

    def table(history: ToolHistory) -> pd.DataFrame:
        own: dict[str, Any] = {"cut": history.cuts}
        if timed(history):
            own["used_minutes"] = _clock(history)[1][1:] / 60
        conditions = pd.DataFrame([dict(cut.conditions) for cut in history.observations()])
        features = pd.DataFrame(history.features, columns=list(history.feature_names))
        joined = pd.concat([features, pd.DataFrame(own), conditions], axis=1)
        return joined.loc[:, ~joined.columns.duplicated()].ffill()

    rows, wear_um = [], []
    for history in training:
        latest = np.searchsorted(history.cuts, history.reading_cuts, side="right") - 1
        rows.append(table(history).iloc[latest[latest >= 0]])
        wear_um.append(history.worst_um[latest >= 0])
    known = pd.concat([part for part in rows if len(part)], ignore_index=True).dropna(axis=1, how="all")
    usual = known.median()
    try:
        fitted = clone(regressor, safe=False)
        fitted.fit(known.fillna(usual), np.concatenate(wear_um))
        said_um = np.asarray(fitted.predict(table(tool).reindex(columns=known.columns).fillna(usual)), float)
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{name} failed: {error}") from error
    if said_um.size != len(tool.cuts) or not np.isfinite(said_um).all():
        raise InputError(f"{name} did not give one finite wear for each cut")
    return Curve(tool.cuts, said_um.ravel())


def _line_um(tool: ToolHistory, cuts: NDArray[Any]) -> Floats:
    start = [0] if tool.reading_cuts[0] > 0 else []
    return np.interp(cuts, np.r_[start, tool.reading_cuts], np.r_[start, tool.worst_um])


def _clock(tool: ToolHistory) -> tuple[Floats, Floats]:
    """Cut numbers from 0, and the cutting time by then. A cut with no time, or no record, takes the mean."""
    own_s = np.array([cut.cutting_s for cut in tool.observations()], np.float64)
    usual_s, skipped = np.nanmean(own_s), np.diff(tool.cuts, prepend=0) - 1
    seconds = np.cumsum(np.where(own_s == own_s, own_s, usual_s) + skipped * usual_s)
    return np.r_[0.0, tool.cuts], np.r_[0.0, seconds]
