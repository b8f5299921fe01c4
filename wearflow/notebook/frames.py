"""A DataFrame that knows how to draw itself."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd
from pandas.plotting import PlotAccessor

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Result(pd.DataFrame):
    """A DataFrame whose `plot()` draws what it holds, also after rows are picked.

    With any argument but `ax`, or without the columns that it draws, `plot` is that of pandas.
    """

    _metadata: ClassVar[list[str]] = ["_behind"]
    _behind: Any = None
    """What the picture needs besides the rows. Pandas hands it on to a selection."""
    _drawn_columns: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def _of(cls, table: pd.DataFrame, behind: Any = None) -> Self:
        result = cls(table)
        result._behind = behind
        return result

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    @property
    def plot(self) -> "_Plot":
        return _Plot(self)

    def _can_draw(self) -> bool:
        return set(self._drawn_columns) <= set(self.columns)

    def _draw(self, ax: "Axes | None") -> "Axes":
        raise NotImplementedError


class _Plot(PlotAccessor):
    _parent: Result

    def __call__(self, *args: Any, **options: Any) -> Any:
        if args or options.keys() - {"ax"} or not self._parent._can_draw():
            return super().__call__(*args, **options)
        return self._parent._draw(options.get("ax"))


def figure_for(ax: "Axes | None", width_in: float = 9.0, height_in: float = 4.0) -> "Figure":
    """A new figure that a notebook shows, for a picture of several charts."""
    from matplotlib import pyplot

    if ax is not None:
        raise TypeError("this picture has several charts and makes its own figure; leave out ax")
    return pyplot.figure(figsize=(width_in, height_in), layout="constrained")


def axes_for(ax: "Axes | None", height_in: float = 4.0) -> "Axes":
    return ax or figure_for(None, 7.0, height_in).add_subplot()
