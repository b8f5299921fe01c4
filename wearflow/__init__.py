"""How worn each milling tool is, from its cutting signals and photos. It needs neither Bytewax nor Kafka.

    import wearflow

    cuts = wearflow.features("slot.csv")
    model = wearflow.train("my_tools")
    wearflow.replay("today", model).plot()

`features`, `train`, `load`, `replay`, `inspect` and `evaluate` give the numbers of the commands.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wearflow.errors import InputError
    from wearflow.notebook.cuts import features
    from wearflow.notebook.models import load, train
    from wearflow.notebook.photos import inspect
    from wearflow.notebook.scores import evaluate
    from wearflow.notebook.wear import replay

__all__ = ["InputError", "evaluate", "features", "inspect", "load", "replay", "train"]

# Imported on first use, so that every command starts quickly. No submodule may have one of these names, since
# importing it would put it in the function's place.
_HOMES = {
    "InputError": "errors",
    "evaluate": "notebook.scores",
    "features": "notebook.cuts",
    "inspect": "notebook.photos",
    "load": "notebook.models",
    "replay": "notebook.wear",
    "train": "notebook.models",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wearflow' has no attribute {name!r}")
    return getattr(import_module(f"wearflow.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
